// SPDX-License-Identifier: Apache-2.0
// dwarf.h - functions, inlined calls and lines from DWARF 2 to 5, with .dwo, .dwp and dwz files.
//
// Nothing is read until an address needs it, and then once. A batch of sorted addresses takes these steps:
//
//   1. load.c inflates the sections in parallel; head.c inflates only the start of .debug_info if that will do.
//   2. unit_spans.c finds each address's unit: by .debug_aranges, and for the rest by the first entry of every unit.
//      batch.c then shares the units among threads.
//   3. unit.c opens a unit, and split.c finds a skeleton's entries in a .dwp or .dwo file.
//   4. function_entries.c lists the unit's functions, function_spans.c finds the address's, and frames.c walks that
//      once for the inlined calls of all its addresses.
//   5. lines.c runs the unit's line program once, keeps checkpoints, and finds each row from the nearest one.
//      line_skimmer.c runs the common opcodes for it.
//
// Below these, abbreviations.c compiles the shapes of entries, and entry.c, form.c and ranges.c decode attributes.
// file.h has the state that they share. Every function but tp_dwarf_free is thread-safe, and strings live as long as
// the tp_dwarf. Damage is no error: it costs the units that it touches, and problems.c warns of the first.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "object/object.h"

typedef struct tp_dwarf tp_dwarf;

// No string is NULL: what is unknown is "" or 0.
typedef struct {
    const char *name;       // the linkage name, still mangled; the plain name if there is none
    const char *short_name; // DW_AT_name: without scope or parameters
    const char *file;       // the path, joined with its folder and the compilation directory
    const char *start_file; // the file that declares the function; set only on request
    uint64_t start_address;
    uint32_t line, column, discriminator; // in every frame but the first, those of the inlined call
    uint32_t start_line;
} tp_source_frame;

#define TP_UNKNOWN_FRAME                                           \
    {                                                              \
        .name = "", .short_name = "", .file = "", .start_file = "" \
    }

// The files beside the one that has the DWARF. Any member may be NULL.
typedef struct {
    const tp_object *supplementary; // dwz's shared file, already checked
    const tp_object *package;       // the .dwp
    const char *const *folders;     // for .dwo files, after the recorded path and the binary's folder; ended by NULL
} tp_dwarf_companions;

// Reads nothing yet, and borrows all. `binary` is the file that runs: `object`, unless that is a separate debug file.
TP_MUST_USE tp_error *tp_dwarf_new(const tp_object *object, const tp_object *binary,
                                   const tp_dwarf_companions *companions, tp_dwarf **out);
void tp_dwarf_free(tp_dwarf *dwarf); // accepts NULL

// Before the first query: leaves the compilation directory out of the paths of files.
void tp_dwarf_use_relative_paths(tp_dwarf *dwarf);

typedef struct {
    uint64_t address;
    tp_source_frame *frames; // innermost first; one without a name if only the line is known
    uint32_t frame_count;
    bool damaged; // the address's unit could not be read in full
    bool folded;  // the address's unit has the lines of several functions there
} tp_dwarf_query;

typedef struct {
    bool start_files;  // also fill tp_source_frame.start_file
    bool match_folded; // among the lines of folded functions, take those of the function that is named
} tp_dwarf_options;

// Answers queries that are sorted by address, distinct, and otherwise zeroed. Frames come from `arena`.
TP_MUST_USE tp_error *tp_dwarf_find(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_options options,
                                    tp_dwarf_query *queries, size_t count, tp_arena *arena);

// Whether the lines of functions from different places cover the address, in any unit. Reads every line table.
TP_MUST_USE tp_error *tp_dwarf_is_folded(const tp_context *context, tp_dwarf *dwarf, uint64_t address, bool *out);

// Sets `file` and `line` of the frame, if a variable starts at the address. Reads every unit.
TP_MUST_USE tp_error *tp_dwarf_find_variable(const tp_context *context, tp_dwarf *dwarf, uint64_t address,
                                             tp_source_frame *frame);

typedef struct {
    uint64_t start, end;
} tp_address_range;

typedef TP_VEC(tp_address_range) tp_address_range_vec;

typedef struct {
    const char *compilation_folder; // or ""
    const uint8_t *md5;             // the file's checksum of 16 bytes, or NULL
    const char *text;               // the embedded source, or NULL
} tp_source_info;

// What the unit that holds `address` says of `file`, which is a frame's file for that address.
TP_MUST_USE tp_error *tp_dwarf_source_info(const tp_context *context, tp_dwarf *dwarf, uint64_t address,
                                           const char *file, tp_source_info *out);

// An index of the object's .debug_info for a section store to keep. It depends on that section and .debug_abbrev alone.
TP_MUST_USE tp_error *tp_dwarf_index_functions(const tp_context *context, const tp_object *object, tp_u64_vec *out);

// What went wrong so far, for explanations.
typedef struct {
    size_t damaged_units;
    const char *first_damage;  // a description of it, or NULL
    size_t missing_files;      // .dwo and dwz files
    const char *first_missing; // that file's recorded name, or NULL
} tp_dwarf_problems;

tp_dwarf_problems tp_dwarf_problems_of(tp_dwarf *dwarf);
