// SPDX-License-Identifier: Apache-2.0
// variables.c - where the variables with a fixed address are declared.
#include "base/sort.h"
#include "object/dwarf/entry.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"

// Whether the location is an address, perhaps with an offset, and nothing else.
static bool read_fixed_address(const tp_dwarf_unit *unit, const tp_dwarf_value *location, uint64_t *address)
{
    if (location->meaning != TP_VALUE_BLOCK)
        return false;
    tp_cursor c = tp_cursor_of((tp_bytes){location->data, location->size}, unit->file->big_endian);
    uint8_t operation = tp_cursor_u8(&c);
    if (operation == DW_OP_addr)
        *address = tp_cursor_uint(&c, unit->header.encoding.address_size);
    else if ((operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index) ||
             !tp_dwarf_indexed_address(unit, tp_cursor_varint(&c), address))
        return false;
    if (tp_cursor_left(&c)) {
        if (tp_cursor_u8(&c) != DW_OP_plus_uconst)
            return false;
        *address += tp_cursor_varint(&c);
    }
    return !c.failed && !tp_cursor_left(&c);
}

static tp_error *collect(const tp_dwarf_unit *unit, tp_dwarf_variable_vec *out)
{
    tp_cursor c = tp_dwarf_unit_cursor(unit, unit->header.root);
    while (tp_cursor_left(&c)) {
        tp_dwarf_variable variable = {.unit = unit->home->offset, .entry = tp_dwarf_unit_position(unit, &c)};
        const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
        if (shape && tp_abbreviation_has(shape, TP_AT_LOCATION)) {
            tp_dwarf_entry entry;
            tp_dwarf_read_entry(unit, &c, shape, &entry);
            if (!c.failed && read_fixed_address(unit, &entry.values[TP_AT_LOCATION], &variable.address))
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
