// SPDX-License-Identifier: Apache-2.0
// steps.h - the steps that build a listing. Private to this folder.
#pragma once

#include "analysis/listing.h"
#include "analysis/pattern.h"

// listing.c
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

// builds.c
TP_MUST_USE tp_error *tp_listing_compare_builds(tp_listing *listing);
// Whether the location has samples of a base that is another build.
bool tp_listing_is_other_build(const tp_listing *listing, uint32_t location);

// base_lines.c. Sets `new_lines` of the base's functions in `entries`, where both builds' sources are found.
TP_MUST_USE tp_error *tp_listing_align_base_lines(tp_listing *listing);

// find_code.c
TP_MUST_USE tp_error *tp_listing_translate(tp_listing *listing, uint32_t location, tp_placement *out);
// Gives each location that needs code a function or a problem.
TP_MUST_USE tp_error *tp_listing_find_code(tp_listing *listing);
// Whether the argument is a number, and so perhaps an address.
bool tp_listing_address(const tp_listing *listing, uint64_t *address);
// Sets `at_argument` of the functions that hold the address: at run time, or if none does, in the placed binaries.
TP_MUST_USE tp_error *tp_listing_flag_address(tp_listing *listing, uint64_t address);

// bundled_code.c
// NULL unless the location came from a bundle.
const tp_bundle_site *tp_listing_site(const tp_listing *listing, uint32_t location);
// Gives the location the function of its site, which has one.
TP_MUST_USE tp_error *tp_listing_place_in_bundle(tp_listing *listing, uint32_t location, const tp_bundle_site *site);
// Of the functions from bundles that locations were placed in, the one that holds the address; or TP_NONE.
uint32_t tp_listing_bundled_function_at(const tp_listing *listing, uint32_t binary, uint64_t address);
// Gives an instruction of the excerpt its frames.
void tp_listing_take_frames(const tp_excerpt *excerpt, tp_listed_instruction *instruction);

// parts.c
TP_MUST_USE tp_error *tp_listing_find_parts(tp_listing *listing, tp_listed_binary *binary);
// The function that holds an address, added if it is new; TP_NONE if no symbol does.
TP_MUST_USE tp_error *tp_listing_function_at(tp_listing *listing, uint32_t binary, uint64_t address,
                                             uint32_t *function);
// The function's run of its binary's `parts`.
tp_index_range tp_listing_parts_of(const tp_listing *listing, const tp_code_function *function);
// Replaces the contents of `names` with the name of the function's symbol, and then those of its aliases.
TP_MUST_USE tp_error *tp_listing_list_names(const tp_listing *listing, uint32_t function, tp_text_vec *names);
// The name of the function that a part such as "f.cold" was split from; any other name as it is.
tp_str tp_name_of_whole(tp_str name);

// decoding.c. Decodes the functions to disassemble, and links their locations to instructions and to
// `routine_counters`, which has one for each function, or is NULL.
TP_MUST_USE tp_error *tp_listing_decode(tp_listing *listing, const uint32_t *routine_counters);
// A location's lines as frames.
TP_MUST_USE tp_error *tp_listing_frames_of(tp_listing *listing, uint32_t location, tp_listed_instruction *instruction);

// source_lines.c
TP_MUST_USE tp_error *tp_listing_open_sources(tp_listing *listing);
// A recorded path after -trim_path.
TP_MUST_USE tp_error *tp_listing_shown_path(tp_listing *listing, const char *recorded, const char **shown);
// Sets the routine's `source` from its name, file, function and location. The file must have `last_line`.
TP_MUST_USE tp_error *tp_listing_find_source(tp_listing *listing, tp_routine *routine, int64_t last_line);
// The file of one of an instruction's frames. *out is NULL if none is looked for.
TP_MUST_USE tp_error *tp_listing_find_call_source(tp_listing *listing, const tp_listed_instruction *instruction,
                                                  const tp_source_frame *frame, const tp_source_file **out);

// context.c
// Appends the rows to show of a routine, and turns its `lines` into their range.
TP_MUST_USE tp_error *tp_listing_add_rows_in_context(const tp_listing *listing, tp_routine *routine,
                                                     tp_listed_line_vec *rows);
void tp_listing_hide_instructions_out_of_context(tp_listing *listing, tp_index_range run);

// The steps for each kind of listing.
TP_MUST_USE tp_error *tp_listing_gather_code(tp_listing *listing);         // code_routines.c
TP_MUST_USE tp_error *tp_listing_gather_source(tp_listing *listing);       // source_routines.c
TP_MUST_USE tp_error *tp_listing_attach_instructions(tp_listing *listing); // line_instructions.c
TP_MUST_USE tp_error *tp_listing_fill_lines(tp_listing *listing);          // source_lines.c

static inline tp_pattern tp_listing_pattern(const tp_listing *listing)
{
    return (tp_pattern){"argument", listing->identities.regexp, listing->view.query.literal};
}
