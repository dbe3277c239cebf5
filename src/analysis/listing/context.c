// SPDX-License-Identifier: Apache-2.0
// context.c - -context: narrows a listing to the lines or instructions that have a cost, and those around them.
#include "analysis/listing/steps.h"
#include "base/sort.h"

static int64_t reach_of(const tp_listing *listing)
{
    return TP_MIN(listing->options.context, INT32_MAX);
}

tp_error *tp_listing_add_rows_in_context(const tp_listing *listing, tp_routine *routine, tp_listed_line_vec *rows)
{
    const tp_listed_line *lines = listing->lines.items + routine->lines.first, *next_record = lines;
    size_t count = routine->lines.count, first_row = rows->count;
    bool has_text = routine->source && routine->source->path;
    int64_t length = has_text ? (int64_t)routine->source->line_count : 0, next = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t center = lines[i].number;
        if (lines[i].counter == TP_NONE)
            continue;
        int64_t reach = center >= 1 && center <= length ? reach_of(listing) : 0;
        int64_t last = reach ? TP_MIN(center + reach, length) : center;
        for (next = TP_MAX(next, reach ? TP_MAX(center - reach, 1) : center); next <= last; next++) {
            while (next_record + 1 < lines + count && next_record->number < next)
                next_record++;
            tp_listed_line row =
                next_record->number == next ? *next_record : (tp_listed_line){.number = next, .counter = TP_NONE};
            row.outside = !next || (has_text && next > length);
            TP_TRY_ALLOC(tp_vec_push(rows, row));
        }
    }
    TP_TRY_ALLOC(rows->count < TP_NONE);
    routine->has_shown_range = lines[count - 1].number > 0;
    routine->lines = (tp_index_range){(uint32_t)first_row, (uint32_t)(rows->count - first_row)};
    return NULL;
}

// Shows what follows an instruction with a cost, walking in one direction. A split-off part is no neighbour.
static void show_neighbours(const tp_listing *listing, tp_listed_instruction *items, size_t count, bool backwards)
{
    int64_t left = 0;
    for (size_t step = 0; step < count; step++, left--) {
        tp_listed_instruction *at = &items[backwards ? count - 1 - step : step];
        if (step && !(backwards ? tp_instruction_follows(at, at + 1) : tp_instruction_follows(at - 1, at)))
            left = 0;
        if (tp_listing_has_cost(listing, at->counter, false))
            left = reach_of(listing) + 1;
        at->is_hidden &= left <= 0;
    }
}

void tp_listing_hide_instructions_out_of_context(tp_listing *listing, tp_index_range run)
{
    tp_listed_instruction *items = listing->instructions.items + run.first;
    for (size_t i = 0; i < run.count; i++)
        items[i].is_hidden = true;
    show_neighbours(listing, items, run.count, false);
    show_neighbours(listing, items, run.count, true);
}
