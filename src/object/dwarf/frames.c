// SPDX-License-Identifier: Apache-2.0
// frames.c - walks a function once for all of its addresses, and enters only the inlined calls that hold one.
#include "object/dwarf/frames.h"

#include "object/dwarf/entry.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/spans.h"

static const tp_source_frame unknown_frame = TP_UNKNOWN_FRAME;

// Overwrites the entry.
static tp_error *add_scope(tp_dwarf_worker *worker, tp_dwarf_unit *unit, tp_dwarf_entry *entry, uint32_t caller,
                           size_t level)
{
    tp_dwarf_scope scope = {.caller = caller, .frame_count = 1, .level = level, .frame = unknown_frame};
    tp_source_frame *frame = &scope.frame;
    if (caller != TP_NONE) {
        scope.frame_count += worker->scopes.items[caller].frame_count;
        TP_TRY(TP_CHECK_LIMIT(worker->context, inline_depth, scope.frame_count));
        TP_TRY(tp_dwarf_unit_path(unit->home, tp_dwarf_number(entry, TP_AT_CALL_FILE, 0), &frame->file));
        frame->line = (uint32_t)tp_dwarf_number(entry, TP_AT_CALL_LINE, 0);
        frame->column = (uint32_t)tp_dwarf_number(entry, TP_AT_CALL_COLUMN, 0);
        frame->discriminator = (uint32_t)tp_dwarf_number(entry, TP_AT_DISCRIMINATOR, 0);
    }
    tp_dwarf_address(unit, entry, TP_AT_LOW_PC, &frame->start_address);

    tp_dwarf_declaration declaration;
    TP_TRY(tp_dwarf_declaration_of(unit, entry, &declaration));
    frame->short_name = declaration.name ? declaration.name : "";
    frame->name = declaration.linkage_name ? declaration.linkage_name : frame->short_name;
    frame->start_line = declaration.line;
    if (worker->options.start_files && declaration.file_unit)
        TP_TRY(tp_dwarf_unit_path(declaration.file_unit, declaration.file, &frame->start_file));
    TP_TRY_ALLOC(tp_vec_push(&worker->scopes, scope));
    return NULL;
}

// Gives the addresses in worker->ranges to the next scope. False if there are none.
static bool claim_addresses(tp_dwarf_worker *worker)
{
    const uint64_t *addresses = worker->addresses.items;
    size_t count = worker->addresses.count;
    bool claimed = false;
    for (size_t i = 0; i < worker->ranges.count; i++) {
        tp_address_range range = worker->ranges.items[i];
        size_t at = range.start ? tp_count_keys_up_to(addresses, count, sizeof *addresses, range.start - 1) : 0;
        for (; at < count && addresses[at] < range.end; at++, claimed = true)
            worker->innermost.items[at] = worker->scopes.count;
    }
    return claimed;
}

static bool is_block(const tp_abbreviation *shape)
{
    return shape->tag == DW_TAG_lexical_block || shape->tag == DW_TAG_try_block || shape->tag == DW_TAG_catch_block ||
           shape->tag == DW_TAG_with_stmt;
}

// With the cursor at the function's first child.
static tp_error *walk_inlined_calls(tp_dwarf_worker *worker, tp_dwarf_unit *unit, tp_cursor c)
{
    size_t ranges_left = tp_dwarf_most_ranges(unit);
    uint32_t scope = 0;
    for (size_t level = 1; level && tp_cursor_left(&c);) {
        const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
        if (!shape) {
            if (worker->scopes.items[scope].level == level--)
                scope = worker->scopes.items[scope].caller;
        } else if (is_block(shape)) {
            level += tp_dwarf_skip_entry(unit, &c, shape, false);
        } else if (shape->tag != DW_TAG_inlined_subroutine) {
            if (tp_dwarf_skip_entry(unit, &c, shape, true))
                tp_dwarf_skip_children(unit, &c);
        } else {
            tp_dwarf_entry entry;
            tp_dwarf_read_entry(unit, &c, shape, &entry);
            worker->ranges.count = 0;
            TP_TRY(c.failed ? NULL : tp_dwarf_ranges(unit, &entry, &worker->ranges));
            if (__builtin_sub_overflow(ranges_left, worker->ranges.count, &ranges_left))
                return tp_dwarf_malformed("too many inlined calls share their ranges");
            if (claim_addresses(worker)) {
                level += shape->has_children;
                TP_TRY(add_scope(worker, unit, &entry, scope, level));
                scope = shape->has_children ? worker->scopes.count - 1 : scope;
            } else if (shape->has_children && !tp_dwarf_jump_to_sibling(unit, &c, &entry)) {
                tp_dwarf_skip_children(unit, &c);
            }
        }
    }
    return c.failed ? tp_dwarf_malformed("an entry cannot be read") : NULL;
}

// Fills worker->scopes and worker->innermost for worker->addresses.
static tp_error *walk_function(tp_dwarf_worker *worker, tp_dwarf_unit *unit, uint64_t function)
{
    tp_cursor c = tp_dwarf_unit_cursor(unit, function);
    const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
    tp_dwarf_entry entry;
    if (shape)
        tp_dwarf_read_entry(unit, &c, shape, &entry);
    if (!shape || c.failed)
        return tp_dwarf_malformed("an entry cannot be read");
    worker->innermost.count = 0;
    TP_TRY_ALLOC(tp_vec_append(&worker->innermost, NULL, worker->addresses.count));
    TP_TRY(add_scope(worker, unit, &entry, TP_NONE, 1));
    return shape->has_children ? walk_inlined_calls(worker, unit, c) : NULL;
}

static uint32_t distance(uint32_t a, uint32_t b)
{
    return a > b ? a - b : b - a;
}

// Of folded functions' sequences, the one that opens nearest to where the function is declared.
static const tp_line_sequence *match_folded(const tp_line_table *table, const tp_line_sequence *sequences, size_t count,
                                            uint32_t start_line, bool *differ)
{
    const tp_line_sequence *best = sequences;
    for (size_t i = 1; i < count; i++) {
        const tp_line_row *opening = tp_line_table_opening(table, &sequences[i]);
        const tp_line_row *rival = tp_line_table_opening(table, best);
        *differ |= opening->line != rival->line || opening->file != rival->file;
        if (distance(opening->line, start_line) < distance(rival->line, start_line))
            best = &sequences[i];
    }
    return best;
}

static tp_error *find_line(const tp_dwarf_worker *worker, tp_dwarf_unit *home, tp_dwarf_query *query,
                           tp_source_frame *place)
{
    const tp_line_sequence *sequence = NULL;
    size_t count = home->lines ? tp_line_table_sequences(home->lines, query->address, &sequence) : 0;
    if (!count)
        return NULL;
    if (count > 1 && worker->options.match_folded && worker->scopes.count)
        sequence = match_folded(home->lines, sequence, count, worker->scopes.items[0].frame.start_line, &query->folded);
    tp_line_row row = tp_line_table_row(home->lines, sequence, query->address);
    TP_TRY(tp_dwarf_unit_path(home, row.file, &place->file));
    if (*place->file) {
        place->line = row.line;
        place->column = row.column;
        place->discriminator = row.discriminator;
    }
    return NULL;
}

// `scope` is TP_NONE outside every function.
static tp_error *answer(tp_dwarf_worker *worker, tp_dwarf_unit *home, uint32_t scope, tp_dwarf_query *query)
{
    tp_source_frame line = unknown_frame;
    TP_TRY(find_line(worker, home, query, &line));
    query->damaged = home->damaged;
    if (scope == TP_NONE && !*line.file)
        return NULL;
    query->frame_count = scope == TP_NONE ? 1 : worker->scopes.items[scope].frame_count;
    TP_TRY_ALLOC(query->frames = tp_arena_alloc_raw(&worker->arena, query->frame_count, sizeof *query->frames));
    query->frames[0] = line;

    const tp_source_frame *place = &line;
    for (tp_source_frame *frame = query->frames; scope != TP_NONE; frame++) {
        const tp_dwarf_scope *from = &worker->scopes.items[scope];
        *frame = from->frame;
        frame->file = place->file;
        frame->line = place->line;
        frame->column = place->column;
        frame->discriminator = place->discriminator;
        place = &from->frame;
        scope = from->caller;
    }
    return NULL;
}

// Puts the first query's address in worker->addresses, with those after it that are in the same function.
static tp_error *take_run(tp_dwarf_worker *worker, tp_dwarf_unit *body, tp_dwarf_query *const *queries, size_t count,
                          uint64_t *function)
{
    worker->addresses.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t found;
        TP_TRY(tp_dwarf_function_at(body, queries[i]->address, &found));
        if (i > 0 && found != *function)
            break;
        *function = found;
        TP_TRY_ALLOC(tp_vec_push(&worker->addresses, queries[i]->address));
    }
    return NULL;
}

tp_error *tp_dwarf_find_in_unit(tp_dwarf_worker *worker, tp_dwarf_unit *unit, tp_dwarf_query *const *queries,
                                size_t count)
{
    tp_dwarf_unit *body;
    TP_TRY(tp_dwarf_unit_body(worker->context, unit, &body));
    TP_TRY(tp_dwarf_unit_find_lines(unit));
    for (size_t done = 0; done < count; done += worker->addresses.count) {
        uint64_t function = TP_NO_OFFSET;
        TP_TRY(take_run(worker, body, queries + done, count - done, &function));
        worker->scopes.count = 0;
        tp_error *error = function == TP_NO_OFFSET ? NULL : walk_function(worker, body, function);
        if (error)
            worker->scopes.count = 0;
        TP_TRY(tp_dwarf_unit_note_damage(body, error));
        for (size_t i = 0; i < worker->addresses.count; i++)
            TP_TRY(
                answer(worker, unit, worker->scopes.count ? worker->innermost.items[i] : TP_NONE, queries[done + i]));
    }
    return NULL;
}

void tp_dwarf_worker_finish(tp_dwarf_worker *worker, tp_arena *arena)
{
    tp_arena_adopt(arena, &worker->arena);
    tp_vec_free(&worker->scopes);
    tp_vec_free(&worker->addresses);
    tp_vec_free(&worker->innermost);
    tp_vec_free(&worker->ranges);
}
