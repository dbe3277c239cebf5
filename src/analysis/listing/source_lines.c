// SPDX-License-Identifier: Apache-2.0
// source_lines.c - finds each routine's source, and turns its lines with costs or instructions into the rows to show.
#include <inttypes.h>

#include "analysis/listing/steps.h"
#include "base/path.h"
#include "base/sort.h"
#include "sources/trim.h"

enum { LONGEST_GAP = 40 }; // of -weblist: more lines without code than this are not of the function

static tp_error *ask_debug_information(tp_listing *listing, const tp_binary *binary, uint64_t address,
                                       tp_source_request *request)
{
    if (!binary || !binary->object)
        return NULL;
    request->build_id = binary->object->build_id;
    // Go's compiler records none of this, and inflating its debug sections takes time.
    if (tp_str_ends_with(tp_str_of(request->recorded), ".go"))
        return NULL;
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(binary, listing->context, &resolver));
    tp_dwarf *dwarf = tp_resolver_dwarf(resolver);
    return dwarf ? tp_dwarf_source_info(listing->context, dwarf, address, request->recorded, &request->debug) : NULL;
}

tp_error *tp_listing_open_sources(tp_listing *listing)
{
    if (listing->sources)
        return NULL;
    tp_source_options options = {.source_path = listing->view.query.source_path,
                                 .trim_path = listing->view.query.trim_path,
                                 .binaries = listing->request.binaries,
                                 .profile = &listing->view.profile,
                                 .has_base = listing->view.selection.base != TP_BASE_NONE,
                                 .confined = listing->options.confined,
                                 .only_files = listing->options.kind == TP_LISTING_BUNDLE};
    return tp_sources_new(listing->context, options, &listing->sources);
}

tp_error *tp_listing_shown_path(tp_listing *listing, const char *recorded, const char **shown)
{
    const tp_query *query = &listing->view.query;
    tp_str trimmed = tp_trim_source_path(tp_str_of(recorded), query->trim_path, query->source_path);
    TP_AUTO_BUFFER path = {0};
    if (trimmed.size)
        tp_put_shortest_path(&path, trimmed);
    TP_TRY(tp_buffer_finish(&path));
    return tp_listing_intern(listing, tp_buffer_str(&path), shown);
}

tp_error *tp_listing_find_source(tp_listing *listing, tp_routine *routine, int64_t last_line)
{
    const tp_profile *profile = &listing->view.profile;
    const tp_function *function = &profile->functions.items[routine->function];
    uint32_t mapping = profile->locations.items[routine->location].mapping;
    tp_source_request request = {
        .recorded = tp_listing_string(listing, function->file),
        .shown = routine->file,
        .function = routine->name,
        .start_line = tp_line_number(function->start_line),
        .last_line = last_line,
        .build_id = tp_listing_string(listing, mapping == TP_NONE ? 0 : profile->mappings.items[mapping].build_id)};
    if ((routine->source = tp_sources_known(listing->sources, request.recorded)))
        return NULL;
    const tp_bundle_site *site = tp_listing_site(listing, routine->location);
    request.bundle = site ? site->bundle : NULL;
    tp_placement placement;
    TP_TRY(tp_listing_translate(listing, routine->location, &placement));
    if (placement.binary)
        TP_TRY(ask_debug_information(listing, tp_binaries_get(listing->request.binaries, placement.binary),
                                     placement.address, &request));
    return tp_sources_find(listing->sources, &request, &routine->source);
}

static tp_error *note_source(tp_listing *listing, tp_routine *routine, const tp_source_file *source)
{
    if (!source->note)
        return NULL;
    size_t known = routine->notes.count;
    TP_TRY(tp_listing_note(listing, &routine->notes, "%s", source->note));
    if (source->path && routine->notes.count > known)
        TP_TRY_ALLOC(tp_vec_push(&listing->doubts, routine->notes.items[known]));
    return NULL;
}

static bool is_named_by_profile(const tp_listing *listing, const char *file)
{
    const tp_strings *strings = &listing->request.profile->strings;
    return tp_strings_find(strings, tp_str_of(file)) != TP_NONE ||
           tp_strings_find(strings, tp_source_key(file)) != TP_NONE;
}

tp_error *tp_listing_find_call_source(tp_listing *listing, const tp_listed_instruction *instruction,
                                      const tp_source_frame *frame, const tp_source_file **out)
{
    const tp_query *query = &listing->view.query;
    tp_str file = tp_str_of(frame->file);
    *out = tp_sources_known(listing->sources, frame->file);
    const tp_code_function *function = &listing->code.items[instruction->function];
    bool takes_any = !listing->options.confined || listing->options.kind == TP_LISTING_BUNDLE || function->bundle;
    if (*out || !file.size || (!takes_any && !is_named_by_profile(listing, frame->file)))
        return NULL;
    tp_source_request request = {.recorded = frame->file,
                                 .function = *frame->short_name ? frame->short_name : frame->name,
                                 .start_line = frame->start_line,
                                 .last_line = frame->line,
                                 .build_id = "",
                                 .bundle = function->bundle};
    TP_TRY(tp_listing_intern(listing, tp_trim_source_path(file, query->trim_path, query->source_path), &request.shown));
    const tp_binary *binary = listing->binaries.items[function->binary].file;
    TP_TRY(ask_debug_information(listing, binary, instruction->code.address, &request));
    return tp_sources_find(listing->sources, &request, out);
}

// Writers look these up by path. One that is missing costs little, so only doubts are told.
static tp_error *find_call_sources(tp_listing *listing)
{
    for (size_t i = 0; i < listing->line_instructions.count; i++) {
        tp_line_instruction placed = listing->line_instructions.items[i];
        const tp_listed_instruction *instruction = &listing->instructions.items[placed.instruction];
        TP_TRY(tp_check_cancelled(listing->context));
        for (uint32_t depth = 0; depth < placed.depth && !tp_instruction_is_of_base(listing, instruction); depth++) {
            const tp_source_file *source;
            TP_TRY(tp_listing_find_call_source(listing, instruction, &instruction->frames[depth], &source));
            if (source && source->path)
                TP_TRY(note_source(listing, &listing->routines.items[placed.routine], source));
        }
    }
    return NULL;
}

static int compare_lines(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_listed_line *x = a, *y = b;
    int order = x->routine != y->routine ? TP_COMPARE(x->routine, y->routine) : TP_COMPARE(x->number, y->number);
    return order ? order : TP_COMPARE(x->counter, y->counter);
}

// Leaves one record for each line that has a cost or instructions, and gives each routine its run of them.
static tp_error *merge_lines(tp_listing *listing)
{
    for (uint32_t i = 0; i < listing->line_instructions.count; i++) {
        const tp_line_instruction *placed = &listing->line_instructions.items[i];
        if (!i || placed->routine != placed[-1].routine || placed->line != placed[-1].line)
            TP_TRY_ALLOC(tp_vec_push(&listing->lines, (tp_listed_line){.routine = placed->routine,
                                                                       .number = placed->line,
                                                                       .first_shown = placed->line,
                                                                       .counter = TP_NONE,
                                                                       .instructions = {i}}));
        listing->lines.items[listing->lines.count - 1].instructions.count++;
    }
    tp_listed_line *lines = listing->lines.items;
    tp_sort(lines, listing->lines.count, sizeof *lines, compare_lines, NULL);
    uint32_t kept = 0;
    for (size_t i = 0; i < listing->lines.count; i++) {
        if (kept && lines[kept - 1].routine == lines[i].routine && lines[kept - 1].number == lines[i].number) {
            lines[kept - 1].instructions = lines[i].instructions;
            continue;
        }
        tp_index_range *run = &listing->routines.items[lines[i].routine].lines;
        *run = (tp_index_range){run->count ? run->first : kept, run->count + 1};
        lines[kept++] = lines[i];
    }
    listing->lines.count = kept;
    return NULL;
}

static tp_error *add_plain_rows(tp_listed_line_vec *rows, int64_t first, int64_t last)
{
    for (int64_t number = first; number <= last; number++)
        TP_TRY_ALLOC(tp_vec_push(rows, (tp_listed_line){.number = number, .counter = TP_NONE}));
    return NULL;
}

// pprof: the text runs from the function's start line, or else from a margin before its first sample, to a margin past
// its last.
static tp_error *add_rows(const tp_listing *listing, tp_routine *routine, tp_listed_line_vec *rows)
{
    const tp_listed_line *lines = listing->lines.items + routine->lines.first;
    size_t count = routine->lines.count;
    bool with_code = listing->options.kind == TP_LISTING_SOURCE_AND_CODE;
    int64_t first = INT64_MAX, length = routine->source ? (int64_t)routine->source->line_count : 0;
    for (size_t i = 0; i < count; i++)
        if (lines[i].number || !with_code)
            first = TP_MIN(first, TP_MAX(lines[i].first_shown, 1));
    int64_t next = first;
    routine->has_shown_range = first <= lines[count - 1].number + TP_MARGIN_LINES;
    bool has_text = routine->source && routine->source->path;
    routine->lines.first = (uint32_t)rows->count;
    for (size_t i = 0; i < count; i++) {
        tp_listed_line line = lines[i];
        if (with_code && line.number - next > LONGEST_GAP) {
            TP_TRY(add_plain_rows(rows, next, TP_MIN(next + TP_MARGIN_LINES - 1, length)));
            next = line.number - TP_MARGIN_LINES;
        }
        TP_TRY(add_plain_rows(rows, next, TP_MIN(line.number - 1, length)));
        line.outside =
            has_text ? line.number < first || line.number > length : !line.number || !routine->has_shown_range;
        TP_TRY_ALLOC(tp_vec_push(rows, line));
        next = TP_MAX(next, line.number + 1);
    }
    TP_TRY(add_plain_rows(rows, next, TP_MIN(lines[count - 1].number + TP_MARGIN_LINES, length)));
    TP_TRY_ALLOC(rows->count < TP_NONE);
    routine->lines.count = (uint32_t)rows->count - routine->lines.first;
    return NULL;
}

// The files at hand are the new build's, so they do not have the lines of what only the base has.
static bool is_file_of_new_build(const tp_listing *listing, const tp_map *new_files, const tp_routine *routine)
{
    return tp_map_get(new_files, listing->view.profile.functions.items[routine->function].file) != TP_NONE;
}

static tp_error *note_side(tp_listing *listing, tp_routine *routine)
{
    if (routine->side == TP_SIDE_BOTH && routine->is_aligned_by_text)
        return tp_listing_note(listing, &routine->notes,
                               "the base is another build: its lines are set beside the new ones by their text, and "
                               "those that are gone at line 0");
    if (routine->side == TP_SIDE_BOTH && routine->unaligned)
        return tp_listing_note(listing, &routine->notes,
                               "the base is another build, and no start lines tell how far "
                               "the function has moved: its lines are set beside the new ones by their numbers");
    if (routine->side == TP_SIDE_BOTH)
        return tp_listing_note(
            listing, &routine->notes,
            "the base is another build: its lines are set beside the new ones by their offset in the function");
    if (routine->side == TP_SIDE_BASE)
        return tp_listing_note(listing, &routine->notes,
                               "%s has samples only in the base, which is another build with its own lines",
                               routine->name);
    return NULL;
}

static tp_error *fill_routine(tp_listing *listing, const tp_map *new_files, tp_routine *routine,
                              tp_listed_line_vec *rows)
{
    int64_t last_line = listing->lines.items[routine->lines.first + routine->lines.count - 1].number;
    TP_TRY(note_side(listing, routine));
    if (routine->file[0] && !(routine->side == TP_SIDE_BASE && is_file_of_new_build(listing, new_files, routine))) {
        TP_TRY(tp_listing_find_source(listing, routine, routine->side == TP_SIDE_BOTH ? 0 : last_line));
        if (!tp_routine_is_generated(routine))
            TP_TRY(note_source(listing, routine, routine->source));
        if (routine->source->path && routine->side != TP_SIDE_BOTH &&
            (uint64_t)last_line > routine->source->line_count) {
            TP_TRY(tp_listing_note(listing, &routine->notes,
                                   "%s ends at line %zu, but %s goes on to line %" PRId64 ", so the file has changed",
                                   routine->source->path, routine->source->line_count, routine->name, last_line));
            TP_TRY_ALLOC(tp_vec_push(&listing->doubts, routine->notes.items[routine->notes.count - 1]));
        }
    }
    return (listing->options.has_context ? tp_listing_add_rows_in_context : add_rows)(listing, routine, rows);
}

tp_error *tp_listing_fill_lines(tp_listing *listing)
{
    const tp_profile *profile = &listing->view.profile;
    TP_TRY(tp_listing_open_sources(listing));
    TP_TRY(merge_lines(listing));
    TP_AUTO_FREE tp_map new_files = {0};
    for (size_t i = 0; listing->has_other_build && i < profile->functions.count; i++)
        if (listing->function_uses[i] & TP_USED_BY_NEW)
            TP_TRY_ALLOC(tp_map_put(&new_files, profile->functions.items[i].file, 0));
    TP_AUTO_FREE tp_listed_line_vec rows = {0};
    for (size_t i = 0; i < listing->shown.count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        TP_TRY(fill_routine(listing, &new_files, &listing->routines.items[listing->shown.items[i]], &rows));
    }
    listing->lines.count = 0;
    TP_TRY_ALLOC(tp_vec_append(&listing->lines, rows.items, rows.count));
    return find_call_sources(listing);
}
