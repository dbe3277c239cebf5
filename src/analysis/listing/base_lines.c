// SPDX-License-Identifier: Apache-2.0
// base_lines.c - pairs the lines of a base's function with the new build's by their text, if each has its own file.
#include "analysis/compare/alignment.h"
#include "analysis/listing/steps.h"
#include "base/sort.h"

enum { CONTEXT_LINES = 20 }; // past the last sample, to give the alignment something to hold on to

// How far a function's samples reach, and one of its locations.
typedef struct {
    int64_t last_line;
    uint32_t location;
} extent;

static void find_extents(const tp_listing *listing, extent *extents)
{
    const tp_profile *profile = &listing->view.profile;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        for (uint32_t j = 0; listing->locations[i].uses && j < location->line_count; j++) {
            const tp_line *line = &profile->lines.items[location->first_line + j];
            if (tp_line_number(line->line) > extents[line->function].last_line)
                extents[line->function] = (extent){line->line, i};
        }
    }
}

// Leaves *file NULL unless the search is sure of one that has all the function's lines.
static tp_error *find_file(tp_listing *listing, uint32_t function, extent reach, const tp_source_file **file)
{
    const tp_function *recorded = &listing->view.profile.functions.items[function];
    tp_routine routine = {
        .name = tp_listing_string(listing, recorded->name), .function = function, .location = reach.location};
    *file = NULL;
    if (!recorded->file || !tp_line_number(recorded->start_line) || recorded->start_line > reach.last_line)
        return NULL;
    TP_TRY(tp_listing_open_sources(listing));
    TP_TRY(tp_listing_shown_path(listing, tp_listing_string(listing, recorded->file), &routine.file));
    TP_TRY(tp_listing_find_source(listing, &routine, 0));
    if (routine.source->path && !routine.source->note && (uint64_t)reach.last_line <= routine.source->line_count)
        *file = routine.source;
    return NULL;
}

// `pair` has the base's function, then the new build's.
static tp_error *align_function(tp_listing *listing, const uint32_t pair[2], const extent *extents)
{
    const tp_source_file *files[2];
    int64_t starts[2], length = 0;
    for (size_t side = 0; side < 2; side++) {
        TP_TRY(find_file(listing, pair[side], extents[pair[side]], &files[side]));
        if (!files[side])
            return NULL;
        starts[side] = listing->view.profile.functions.items[pair[side]].start_line;
        length = TP_MAX(length, extents[pair[side]].last_line - starts[side] + CONTEXT_LINES);
    }
    if (length > TP_MOST_ALIGNED_LINES || strcmp(files[0]->path, files[1]->path) == 0)
        return NULL;
    tp_aligned_text texts[2];
    for (size_t side = 0; side < 2; side++) {
        size_t skipped = (size_t)starts[side] - 1, count = TP_MIN((size_t)length, files[side]->line_count - skipped);
        texts[side] = (tp_aligned_text){
            .lines = files[side]->lines + skipped, .count = count, .groups = TP_NEW(&listing->arena, uint32_t, count)};
        TP_TRY_ALLOC(texts[side].groups);
    }
    TP_TRY(tp_align_texts(texts));
    uint32_t *new_lines = TP_NEW(&listing->arena, uint32_t, texts[0].count);
    TP_TRY_ALLOC(new_lines);
    for (size_t i = 0; i < texts[0].count; i++)
        for (size_t j = 0; j < texts[1].count && !new_lines[i]; j++)
            if (texts[0].groups[i] == texts[1].groups[j])
                new_lines[i] = (uint32_t)((size_t)starts[1] + j);
    tp_function_entry *entry = &listing->entries[pair[0]];
    entry->new_lines = new_lines;
    entry->new_line_count = texts[0].count;
    listing->routines.items[entry->routine].is_aligned_by_text = true;
    return NULL;
}

tp_error *tp_listing_align_base_lines(tp_listing *listing)
{
    if (!listing->has_other_build)
        return NULL;
    const tp_function *functions = listing->view.profile.functions.items;
    size_t count = listing->view.profile.functions.count;
    extent *extents = TP_NEW(&listing->arena, extent, count);
    TP_TRY_ALLOC(extents);
    find_extents(listing, extents);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t pair[2] = {i, listing->counterparts[i]};
        TP_TRY(tp_check_cancelled(listing->context));
        if (listing->entries[i].routine != TP_NONE && pair[1] != TP_NONE &&
            functions[i].file != functions[pair[1]].file)
            TP_TRY(align_function(listing, pair, extents));
    }
    return NULL;
}
