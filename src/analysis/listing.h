// SPDX-License-Identifier: Apache-2.0
// listing.h - the cost of each source line and instruction in the functions that a pattern matches.
//
// A listing is a list of routines. A routine is a function's lines in one source file (-list, -weblist), or a symbol's
// instructions (-disasm). tp_listing_build runs these steps, each a file in listing/:
//
//   1. costs.c notes which locations the view's samples use, and on which side of a comparison.
//   2. builds.c finds out whether the base is another build. If so, it pairs the two builds' functions.
//   3. source_routines.c or code_routines.c picks the routines. Each routine, line and instruction gets a counter,
//      and each location a chain of links to its counters. costs.c then adds every sample to each counter once.
//      base_lines.c tells which row each line of another build belongs in.
//   4. For instructions, find_code.c finds a location's binary and symbol, parts.c adds the symbol's split-off parts,
//      and decoding.c disassembles them. line_instructions.c puts each instruction under its source lines.
//   5. source_lines.c finds each routine's source file, and adds the lines without a cost that are shown too.
//      Under -context, context.c chooses those lines, and the instructions to show.
//
// For a location that came from a bundle, bundled_code.c stands in for the binary. bundling.c runs these steps for all
// locations, to collect a bundle.
//
// What is missing (a source file, a binary) is no error: it becomes a note on the routine or the listing.
// Records refer to each other by index, and every text is followed by a NUL. report/listing/ prints a listing.
#pragma once

#include "analysis/graph.h"
#include "analysis/identity.h"
#include "binaries/translator.h"
#include "disasm/disasm.h"
#include "sources/sources.h"
#include "symbolize/resolver.h"

typedef enum {
    TP_LISTING_SOURCE,          // "list": lines
    TP_LISTING_DISASSEMBLY,     // "disasm": instructions
    TP_LISTING_SOURCE_AND_CODE, // "weblist": lines with their instructions and inlined calls
    TP_LISTING_BUNDLE,          // what all of those would read: see tp_listing_collect_bundle
} tp_listing_kind;

typedef struct {
    tp_listing_kind kind;
    size_t max_routines;  // keeps the hottest routines and puts them first; 0 keeps all, in order of name
    bool confined;        // as in tp_source_options; also, only source files that the profile names are read
    bool obeys_noinlines; // pprof: otherwise only -list does
    bool has_context;     // shows only the rows that have a cost, and `context` rows around each
    int64_t context;
} tp_listing_options;

// What to list. All that it points to must outlive the listing.
typedef struct {
    const tp_context *context;
    const tp_profile *profile;
    tp_binaries *binaries; // may be NULL
    const tp_query *query;
    const char *argument; // a pattern of functions, or an address
    const char *tools;    // -tools, or ""
} tp_listing_request;

typedef struct {
    tp_weight flat, cum;
} tp_cost;

// The cost of a routine, a line or an instruction. A sample adds to it once.
typedef struct {
    tp_cost all, base;              // `base` is a part of `all`, and so negative
    uint32_t flat_stamp, cum_stamp; // the last sample that was added to each sum
    bool dropped;                   // -drop_negative leaves this cost out
} tp_counter;

// Samples through a location count for a line or an instruction, and unless that is dropped, for its routine.
typedef struct {
    uint32_t next;            // the next link of the same location, or TP_NONE
    uint32_t detail, routine; // the counters of the line or instruction, and of the routine; or TP_NONE
    bool takes_flat;          // a sample that ends at the location is flat cost here
    bool ignores_base;        // the base's part of a sample is not added
} tp_cost_link;

enum { TP_USED_BY_NEW = 1, TP_USED_BY_BASE = 2, TP_USED_AS_LEAF = 4 };

// What is known of a location.
typedef struct {
    uint8_t uses;        // TP_USED_ flags
    bool needs_code;     // the listing must find the location's machine code
    uint32_t first_link; // in `links`, or TP_NONE
    uint32_t function;   // in `code`, or TP_NONE
    uint64_t address;    // in that function's file
    const char *problem; // why no function was found for a location that needs code
} tp_listed_location;

typedef struct {
    tp_instruction code;
    uint32_t counter;              // or TP_NONE
    uint32_t location;             // a location that lies in this instruction, or TP_NONE
    const tp_source_frame *frames; // innermost first
    uint32_t frame_count;
    uint32_t function; // in `code`
    bool is_hidden;    // by -context
} tp_listed_instruction;

// A function's machine code, with the parts that the compiler split off.
typedef struct {
    uint32_t binary;
    tp_symbol symbol;
    const char *short_name; // set with `instructions`
    bool disassemble;       // the report shows this function's instructions
    bool at_argument;       // the function holds the address that the user gave
    tp_index_range instructions;
    const char *problem; // why the function has no instructions
    // Both are NULL unless the code is from a bundle. `symbol` then has only its address and name.
    const tp_bundled_function *bundled;
    const tp_bundle *bundle;
} tp_code_function;

typedef struct {
    uint64_t owner; // the address of the function that this is a part of; first, as the key of a search
    tp_symbol symbol;
} tp_code_part;

typedef struct {
    const tp_binary *file; // NULL if all its code is from bundles
    const char *path;
    const char *identity; // as a bundle has it; empty for a file without a build id
    tp_code code;
    TP_VEC(tp_code_part) parts;
    tp_map function_at;   // from the address of a symbol to its function in `code`
    tp_map owner_of_part; // from a part's address to its place in `parts`
    bool of_base;         // only the base has samples in this binary, and the base is another build
    bool has_new_samples;
    bool unproven; // no build id ties this binary to the names that came with the profile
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
    int64_t first_shown;         // where a listing of its function starts
    uint32_t counter;            // or TP_NONE
    tp_index_range instructions; // in `line_instructions`
    bool outside;                // the line lies outside the part of the file that pprof shows
    bool joins_base_lines;       // several of the base's lines share the row, so it has no `base_number`
} tp_listed_line;

typedef TP_VEC(tp_listed_line) tp_listed_line_vec;

enum { TP_MARGIN_LINES = 5 }; // lines shown around those that have a cost

typedef enum { TP_SIDE_ALL, TP_SIDE_NEW, TP_SIDE_BASE, TP_SIDE_BOTH = TP_SIDE_NEW | TP_SIDE_BASE } tp_listed_side;

typedef TP_VEC(const char *) tp_text_vec;

typedef struct {
    const char *name;
    uint32_t counter;
    uint32_t function; // one of its functions in the profile; TP_NONE for instructions that have none
    tp_listed_side side;
    tp_text_vec notes;

    // For a routine of source lines.
    const char *file;
    uint32_t location; // one of its locations; of the new build if it has any
    const tp_source_file *source;
    tp_index_range lines;
    bool has_shown_range; // pprof shows some lines, since not all samples lie before the start line
    bool unaligned;       // a start line is missing, so the two builds' lines go by their numbers
    bool is_aligned_by_text;

    // For a routine of instructions.
    const char *title; // the form of the name that the pattern matched
    tp_text_vec aliases;
    uint32_t code; // in the listing's `code`, or TP_NONE
} tp_routine;

// Where a function of the profile is listed.
typedef struct {
    uint32_t routine; // or TP_NONE
    int64_t shift;    // added to the function's lines, to align them with the new build's
    int64_t start_line;
    // If the two builds' texts were aligned: the new build's line for each from the function's start, or 0 for none.
    const uint32_t *new_lines;
    size_t new_line_count;
} tp_function_entry;

typedef struct {
    tp_listing_request request;
    const tp_context *context;
    tp_listing_options options;
    tp_view view;
    tp_identities identities; // of the argument; they pick whole functions
    tp_arena arena;
    tp_strings texts;

    tp_listed_location *locations; // parallel to the view's locations
    bool *other_build;             // by mapping, then one for none: the base's samples there are of another build
    bool has_other_build;
    uint32_t *counterparts;     // by function: for one of the base alone, the new build's, or TP_NONE
    uint8_t *function_uses;     // by function: TP_USED_ flags
    tp_function_entry *entries; // by function

    TP_VEC(tp_counter) counters;
    TP_VEC(tp_cost_link) links;
    tp_translator *translator;
    TP_VEC(tp_listed_binary) binaries;
    tp_map binary_of_identity; // by the address of the identity in `texts`
    TP_VEC(tp_code_function) code;
    TP_VEC(tp_listed_instruction) instructions;
    tp_sources *sources;

    TP_VEC(tp_routine) routines;
    tp_u32_vec shown; // routines, in their order
    size_t omitted;   // routines past `max_routines`
    tp_listed_line_vec lines;
    TP_VEC(tp_line_instruction) line_instructions;
    tp_text_vec notes;
    tp_text_vec doubts; // the notes, of the listing or a routine, that -strict fails on
} tp_listing;

#define TP_AUTO_LISTING TP_CLEANUP(tp_listing_free) tp_listing

// Without a match the error is TP_ERR_NOT_FOUND. Free a zeroed listing whatever the outcome of building it.
TP_MUST_USE tp_error *tp_listing_build(tp_listing *listing, const tp_listing_request *request,
                                       const tp_listing_options *options);
// Collects the code and the source files of each location that has a cost in any column. Of the query, only the paths
// of sources count. The bundle borrows from the listing.
TP_MUST_USE tp_error *tp_listing_collect_bundle(tp_listing *listing, const tp_listing_request *request,
                                                tp_bundle *bundle);
void tp_listing_free(tp_listing *listing);
TP_MUST_USE tp_error *tp_listing_warn(const tp_listing *listing); // warns of each note once

typedef struct {
    int64_t flat, cum;
} tp_shown_cost;

// The values to print of the whole, of the new build alone, or of the base as positive numbers. TP_NONE has none.
tp_shown_cost tp_listing_cost(const tp_listing *listing, uint32_t counter, tp_listed_side side);

static inline const char *tp_listing_string(const tp_listing *listing, tp_string_id id)
{
    return tp_profile_string(&listing->view.profile, id).data;
}

// The routine's file is a name such as Go's "<autogenerated>", whose lines mean nothing.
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
    if (!tp_line_number(line))
        return 0;
    uint64_t offset = (uint64_t)(line + entry->shift - entry->start_line);
    return tp_line_number(offset < entry->new_line_count ? entry->new_lines[offset] : line + entry->shift);
}

static inline bool tp_instruction_is_of_base(const tp_listing *listing, const tp_listed_instruction *instruction)
{
    return listing->binaries.items[listing->code.items[instruction->function].binary].of_base;
}
