// SPDX-License-Identifier: Apache-2.0
// model.h - a listing as its steps build it and its writers read it. Private to this folder.
// Records refer to each other by index, and every text is followed by a NUL.
#pragma once

#include "analysis/pattern.h"
#include "binaries/translator.h"
#include "disasm/disasm.h"
#include "report/common.h"
#include "report/listing.h"
#include "report/sources/sources.h"
#include "symbolize/resolver.h"

typedef struct {
    tp_weight flat, cum;
} tp_cost;

// The cost of a routine, a line or an instruction. A sample adds to it once.
typedef struct {
    tp_cost all, base;              // `base` is a part of `all`, and so negative
    uint32_t flat_stamp, cum_stamp; // the last samples counted
    bool dropped;                   // by -drop_negative
} tp_counter;

// Samples through a location count for a line or an instruction, and unless that is dropped, for its routine.
typedef struct {
    uint32_t next;            // of the same location, or TP_NONE
    uint32_t detail, routine; // counters, or TP_NONE
    bool takes_flat;
    bool ignores_base;
} tp_cost_link;

enum { TP_USED_BY_NEW = 1, TP_USED_BY_BASE = 2, TP_USED_AS_LEAF = 4 };

// What is known of a location.
typedef struct {
    uint8_t uses;
    bool wanted; // its code is
    uint32_t first_link;
    uint32_t function;   // in `code`, or TP_NONE
    uint64_t address;    // in that function's file
    const char *problem; // why a wanted location has no function
} tp_site;

typedef struct {
    tp_instruction code;
    uint32_t counter;              // or TP_NONE
    uint32_t location;             // one that lies in it, or TP_NONE
    const tp_source_frame *frames; // innermost first
    uint32_t frame_count;
    uint32_t function; // in `code`
} tp_listed_instruction;

// A function's machine code, with the parts that the compiler split off.
typedef struct {
    uint32_t binary;
    tp_symbol symbol;
    const char *short_name; // set with `instructions`
    bool wanted;            // it is to be decoded
    bool at_argument;       // it holds the address that the user gave
    tp_run instructions;
    const char *problem; // why it has none
} tp_code_function;

typedef struct {
    uint64_t owner; // its function's address; first, as the key of a search
    tp_symbol symbol;
} tp_code_part;

typedef struct {
    const tp_binary *file;
    tp_code code;
    TP_VEC(tp_code_part) parts;
    tp_map function_at;   // from the address of its symbol
    tp_map owner_of_part; // from a part's address to its place in `parts`
    bool of_base;         // only the base has samples in it, and that is another build
    bool has_new_samples;
    bool unproven; // no build id ties it to names that came with the profile
} tp_listed_binary;

// An instruction under a line, which is that of frames[depth].
typedef struct {
    uint32_t routine;
    int64_t line;
    uint32_t instruction, depth;
} tp_line_instruction;

typedef struct {
    uint32_t routine;
    int64_t number, base_number;
    int64_t first_shown; // where a listing of its function starts
    uint32_t counter;    // or TP_NONE
    tp_run instructions; // in `placed`
    bool outside;        // of the part of the file that pprof shows
} tp_listed_line;

enum { TP_MARGIN_LINES = 5 }; // shown around those that matter

typedef enum { TP_SIDE_ALL, TP_SIDE_NEW, TP_SIDE_BASE, TP_SIDE_BOTH = TP_SIDE_NEW | TP_SIDE_BASE } tp_listed_side;

typedef TP_VEC(const char *) tp_text_vec;

typedef struct {
    const char *name;
    uint32_t counter;
    tp_listed_side side;
    tp_text_vec notes;

    // Of source.
    const char *file;
    uint32_t function, location; // in the profile: examples, of the new build if it has any
    const tp_source_file *source;
    tp_run lines;
    bool has_stretch; // of lines for pprof to show: not all samples lie before the start line
    bool unaligned;   // a start line is missing, so the two builds' lines go by their numbers

    // Of machine code.
    const char *title; // the form of the name that the pattern matched
    tp_text_vec aliases;
    uint32_t code;
} tp_routine;

// Where a function of the profile is listed.
typedef struct {
    uint32_t routine; // or TP_NONE
    int64_t shift;    // added to its lines, to align them with the new build's
    int64_t start_line;
} tp_function_entry;

typedef struct {
    const tp_report_request *request;
    const tp_context *context;
    tp_listing_options options;
    tp_view view;
    tp_scale scale;
    tp_arena arena;
    tp_strings texts;

    tp_site *sites;    // by location
    bool *other_build; // by mapping, then one for none: the base's samples there are of another build
    bool has_other_build;
    uint32_t *counterparts; // by function: for one of the base alone, the new build's, or TP_NONE
    uint8_t *function_uses;
    tp_function_entry *entries;

    TP_VEC(tp_counter) counters;
    TP_VEC(tp_cost_link) links;
    tp_translator *translator;
    TP_VEC(tp_listed_binary) binaries;
    TP_VEC(tp_code_function) code;
    TP_VEC(tp_listed_instruction) instructions;
    tp_sources *sources;

    TP_VEC(tp_routine) routines;
    tp_u32_vec shown; // routines, in their order
    size_t omitted;
    TP_VEC(tp_listed_line) lines;
    TP_VEC(tp_line_instruction) placed;
    tp_text_vec notes;
    tp_text_vec doubts; // the notes, of the listing or a routine, that -strict fails on
} tp_listing;

#define TP_AUTO_LISTING TP_CLEANUP(tp_listing_free) tp_listing

// listing.c. Free a zeroed listing whatever the outcome of building it.
TP_MUST_USE tp_error *tp_listing_build(tp_listing *listing, const tp_report_request *request,
                                       const tp_listing_options *options);
void tp_listing_free(tp_listing *listing);
TP_MUST_USE tp_error *tp_listing_warn(const tp_listing *listing); // of all notes, each once
// Adds a sentence, unless it is among the latest of `notes`.
TP_MUST_USE tp_error *tp_listing_note(tp_listing *listing, tp_text_vec *notes, const char *format, ...) TP_PRINTF(3, 4);
// A copy that lives as long as the listing; equal texts give one pointer.
TP_MUST_USE tp_error *tp_listing_intern(tp_listing *listing, tp_str text, const char **out);
// Fills `shown` from the routines with a cost in `live`, sorted and capped.
TP_MUST_USE tp_error *tp_listing_choose(tp_listing *listing, const bool *live);

// costs.c
TP_MUST_USE tp_error *tp_listing_find_uses(tp_listing *listing);
TP_MUST_USE tp_error *tp_listing_new_counter(tp_listing *listing, uint32_t *counter);
TP_MUST_USE tp_error *tp_listing_link(tp_listing *listing, uint32_t location, tp_cost_link link);
// Counts all samples anew.
TP_MUST_USE tp_error *tp_listing_count(tp_listing *listing);
// Whether there is a cost to show. With `two_sided`, sides that cancel out are one.
bool tp_listing_has_cost(const tp_listing *listing, uint32_t counter, bool two_sided);

typedef struct {
    int64_t flat, cum;
} tp_shown_cost;

// The values to print of the whole, of the new build alone, or of the base as positive numbers. TP_NONE has none.
tp_shown_cost tp_listing_cost(const tp_listing *listing, uint32_t counter, tp_listed_side side);

// builds.c
TP_MUST_USE tp_error *tp_listing_compare_builds(tp_listing *listing);
// Whether the location has samples of a base that is another build.
bool tp_listing_is_other_build(const tp_listing *listing, uint32_t location);

// placing.c
TP_MUST_USE tp_error *tp_listing_translate(tp_listing *listing, uint32_t location, tp_placement *out);
// Gives each wanted site a function or a problem.
TP_MUST_USE tp_error *tp_listing_place(tp_listing *listing);
// Whether the argument is a number, and so perhaps an address.
bool tp_listing_address(const tp_listing *listing, uint64_t *address);
// Sets `at_argument` of the functions that hold the address: at run time, or if none does, in the placed binaries.
TP_MUST_USE tp_error *tp_listing_flag_address(tp_listing *listing, uint64_t address);

// parts.c
TP_MUST_USE tp_error *tp_listing_find_parts(tp_listing *listing, tp_listed_binary *binary);
// The function that holds an address, added if it is new; TP_NONE if no symbol does.
TP_MUST_USE tp_error *tp_listing_function_at(tp_listing *listing, uint32_t binary, uint64_t address,
                                             uint32_t *function);
// The name of the function that a part such as "f.cold" was split from; any other name as it is.
tp_str tp_name_of_whole(tp_str name);

// decoding.c. Decodes the wanted functions, and links their sites to instructions and to `routine_counters`, which
// has one for each function, or is NULL.
TP_MUST_USE tp_error *tp_listing_decode(tp_listing *listing, const uint32_t *routine_counters);
// A location's lines as frames.
TP_MUST_USE tp_error *tp_listing_frames_of(tp_listing *listing, uint32_t location, tp_listed_instruction *instruction);

// The steps for each kind of listing.
TP_MUST_USE tp_error *tp_listing_gather_code(tp_listing *listing);        // code_routines.c
TP_MUST_USE tp_error *tp_listing_gather_source(tp_listing *listing);      // source_routines.c
TP_MUST_USE tp_error *tp_listing_place_instructions(tp_listing *listing); // mixing.c
TP_MUST_USE tp_error *tp_listing_lay_out_lines(tp_listing *listing);      // layout.c

static inline tp_pattern tp_listing_pattern(const tp_listing *listing)
{
    return (tp_pattern){"argument", listing->request->argument, listing->view.query.literal};
}

static inline const char *tp_listing_string(const tp_listing *listing, tp_string_id id)
{
    return tp_profile_string(&listing->view.profile, id).data;
}

// Its file is a name such as Go's "<autogenerated>", whose lines mean nothing.
static inline bool tp_routine_is_generated(const tp_routine *routine)
{
    return routine->file[0] == '<' && tp_str_ends_with(tp_str_of(routine->file), ">");
}

// Lines come from a profile unchecked; sums of these cannot overflow.
static inline int64_t tp_line_number(int64_t line)
{
    return line < 0 || line > INT32_MAX ? 0 : line;
}

static inline bool tp_instruction_follows(const tp_listed_instruction *before, const tp_listed_instruction *after)
{
    return before->function == after->function && before->code.address + before->code.size == after->code.address;
}

static inline int64_t tp_aligned_line(const tp_function_entry *entry, int64_t line)
{
    return tp_line_number(line) ? tp_line_number(line + entry->shift) : 0;
}

static inline bool tp_instruction_is_of_base(const tp_listing *listing, const tp_listed_instruction *instruction)
{
    return listing->binaries.items[listing->code.items[instruction->function].binary].of_base;
}
