// SPDX-License-Identifier: Apache-2.0
// variables.c - where the variables with a fixed address are declared.
#include "base/sort.h"
#include "object/dwarf/entry.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"

static tp_error *collect(const tp_dwarf_unit *unit, tp_dwarf_variable_vec *out)
{
    tp_cursor c = tp_dwarf_unit_cursor(unit, unit->header.root);
    while (tp_cursor_left(&c)) {
        tp_dwarf_variable variable = {.unit = unit->home->offset, .entry = tp_dwarf_unit_position(unit, &c)};
        const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
        if (shape && tp_abbreviation_has(shape, TP_AT_LOCATION)) {
            tp_dwarf_entry entry;
            tp_dwarf_read_entry(unit, &c, shape, &entry);
            if (!c.failed && tp_dwarf_address(unit, &entry, TP_AT_LOCATION, &variable.address))
                TP_TRY_ALLOC(tp_vec_push(out, variable));
        } else if (shape) {
            tp_dwarf_skip_entry(unit, &c, shape, false);
        }
    }
    return c.failed ? tp_dwarf_malformed("an entry cannot be read") : NULL;
}

// NULL for a damaged unit.
static tp_error *open_body(const tp_context *context, tp_dwarf *dwarf, uint64_t offset, tp_dwarf_unit **out)
{
    TP_TRY(tp_dwarf_unit_at(&dwarf->main, offset, NULL, out));
    return *out ? tp_dwarf_unit_body(context, *out, out) : NULL;
}

static tp_error *list_variables(const tp_context *context, tp_dwarf *dwarf)
{
    tp_dwarf_variable_vec *all = &dwarf->variables;
    all->count = 0;
    TP_TRY(tp_dwarf_list_units(&dwarf->main));
    for (size_t i = 0; i < dwarf->main.unit_offsets.count; i++) {
        tp_dwarf_unit *unit;
        TP_TRY(tp_check_cancelled(context));
        TP_TRY(open_body(context, dwarf, dwarf->main.unit_offsets.items[i], &unit));
        if (unit)
            TP_TRY(tp_dwarf_unit_note_damage(unit, collect(unit, all)));
    }
    TP_TRY_ALLOC(tp_sort_by_key(all->items, all->count, sizeof *all->items));
    return NULL;
}

static tp_error *describe(tp_dwarf_unit *unit, uint64_t offset, tp_source_frame *frame)
{
    tp_dwarf_entry entry;
    tp_dwarf_declaration declaration;
    if (!tp_dwarf_entry_at(unit, offset, &entry))
        return NULL;
    TP_TRY(tp_dwarf_declaration_of(unit, &entry, &declaration));
    if (!declaration.file_unit || !declaration.line)
        return NULL;
    frame->line = declaration.line;
    return tp_dwarf_unit_path(declaration.file_unit, declaration.file, &frame->file);
}

tp_error *tp_dwarf_find_variable(const tp_context *context, tp_dwarf *dwarf, uint64_t address, tp_source_frame *frame)
{
    TP_TRY(tp_dwarf_load(context, dwarf, NULL, 0));
    if (tp_dwarf_once_begin(&dwarf->variables_listed))
        TP_TRY(tp_dwarf_once_end(&dwarf->variables_listed, list_variables(context, dwarf)));
    const tp_dwarf_variable_vec *all = &dwarf->variables;
    size_t at = address ? tp_count_keys_up_to(all->items, all->count, sizeof *all->items, address - 1) : 0;
    if (at < all->count && all->items[at].address == address) {
        tp_dwarf_unit *unit;
        TP_TRY(open_body(context, dwarf, all->items[at].unit, &unit));
        if (unit)
            TP_TRY(tp_dwarf_unit_note_damage(unit, describe(unit, all->items[at].entry, frame)));
    }
    tp_dwarf_warn(context, dwarf);
    return NULL;
}
