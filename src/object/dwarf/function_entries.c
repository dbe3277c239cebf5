// SPDX-License-Identifier: Apache-2.0
// function_entries.c - walks a unit for its functions, or takes them from the index that an earlier run stored.
//
// The index is a sorted list of marks: an offset in .debug_info, and below it the kind of what is there. It depends on
// .debug_info and .debug_abbrev alone, and saves a quarter of the time for many addresses in a large C++ program.
#include "object/dwarf/function_entries.h"

#include "base/sort.h"
#include "object/dwarf/entry.h"
#include "object/dwarf/problems.h"

// A change to these or to the walk needs a new TP_SECTION_INDEX_VERSION.
typedef enum { SOUND_UNIT, QUICKLY_FOUND, THOROUGHLY_FOUND } mark_kind;
enum { KIND_BITS = 2 };

static uint64_t mark_of(uint64_t offset, mark_kind kind)
{
    return offset << KIND_BITS | kind;
}

static bool is_namespace(const tp_abbreviation *shape)
{
    return shape->tag == DW_TAG_namespace || shape->tag == DW_TAG_module;
}

// Assemblers align a unit's end, and Zig leaves room there to grow. But zeros in place of all entries are damage.
static bool may_end_unit(tp_bytes rest, size_t entry_count)
{
    enum { LONGEST_ALIGNMENT = 16 };
    return rest.size <= LONGEST_ALIGNMENT || (entry_count > 1 && tp_dwarf_is_padding(rest));
}

// Unless `thorough`, it jumps over the children of types and functions wherever the compiler lets it.
static tp_error *walk(const tp_dwarf_unit *unit, bool thorough, tp_u64_vec *out)
{
    tp_cursor c = tp_dwarf_unit_cursor(unit, unit->header.root);
    size_t entry_count = 0;
    for (size_t depth = 0; tp_cursor_left(&c);) {
        uint64_t offset = tp_dwarf_unit_position(unit, &c);
        const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
        if (!shape) {
            depth--;
        } else {
            entry_count++;
            if (shape->tag == DW_TAG_subprogram && tp_abbreviation_has_code(shape))
                TP_TRY_ALLOC(tp_vec_push(out, offset));
            depth += tp_dwarf_skip_entry(unit, &c, shape, !thorough && depth && !is_namespace(shape));
        }
        if (!depth)
            break;
    }
    if (c.failed || !may_end_unit(tp_cursor_rest(&c), entry_count))
        return tp_dwarf_malformed("an entry cannot be read");
    return NULL;
}

static uint64_t mark_at(tp_bytes index, size_t at)
{
    uint64_t mark;
    memcpy(&mark, index.data + at * sizeof mark, sizeof mark);
    return mark;
}

tp_error *tp_dwarf_function_entries(const tp_dwarf_unit *unit, bool thorough, tp_u64_vec *out)
{
    // A unit in the head is read while another thread may be loading the whole section, and the index with it.
    uint64_t unit_end = unit->offset + unit->header.bytes.size;
    if (unit_end <= unit->file->info_head.bytes.size)
        return walk(unit, thorough, out);
    tp_bytes index = unit->file->function_index;
    size_t count = index.size / sizeof(uint64_t);
    size_t at = tp_count_keys_up_to(index.data, count, sizeof(uint64_t), mark_of(unit->offset, SOUND_UNIT));
    if (!at || mark_at(index, at - 1) != mark_of(unit->offset, SOUND_UNIT))
        return walk(unit, thorough, out);
    for (uint64_t end = mark_of(unit_end, SOUND_UNIT), mark; at < count && (mark = mark_at(index, at)) < end; at++)
        if (mark == mark_of(mark >> KIND_BITS, thorough ? THOROUGHLY_FOUND : QUICKLY_FOUND))
            TP_TRY_ALLOC(tp_vec_push(out, (mark >> KIND_BITS) - unit->offset));
    return NULL;
}

static tp_error *mark_functions(const tp_dwarf_unit *unit, mark_kind kind, tp_u64_vec *marks)
{
    size_t first = marks->count;
    TP_TRY(walk(unit, kind == THOROUGHLY_FOUND, marks));
    for (size_t i = first; i < marks->count; i++)
        marks->items[i] = mark_of(unit->offset + marks->items[i], kind);
    return NULL;
}

static tp_error *mark_unit(const tp_dwarf_unit *unit, tp_u64_vec *marks)
{
    TP_TRY_ALLOC(tp_vec_push(marks, mark_of(unit->offset, SOUND_UNIT)));
    TP_TRY(mark_functions(unit, QUICKLY_FOUND, marks));
    return mark_functions(unit, THOROUGHLY_FOUND, marks);
}

static void free_dwarf(tp_dwarf **dwarf)
{
    tp_dwarf_free(*dwarf);
}

// A file with any damage gets no index: its units could overlap, and each run must come upon the damage to report it.
tp_error *tp_dwarf_index_functions(const tp_context *context, const tp_object *object, tp_u64_vec *out)
{
    TP_CLEANUP(free_dwarf) tp_dwarf *dwarf = NULL;
    TP_TRY(tp_dwarf_new(object, object, &(tp_dwarf_companions){0}, &dwarf));
    TP_TRY(tp_dwarf_load(context, dwarf, NULL, 0));
    TP_TRY(tp_dwarf_list_units(&dwarf->main));
    for (size_t i = 0; i < dwarf->main.unit_offsets.count; i++) {
        tp_dwarf_unit *unit;
        TP_TRY(tp_dwarf_unit_at(&dwarf->main, dwarf->main.unit_offsets.items[i], NULL, &unit));
        if (unit)
            TP_TRY(mark_unit(unit, out));
    }
    if (tp_dwarf_problems_of(dwarf).damaged_units)
        return tp_dwarf_malformed("a unit is damaged");
    TP_TRY_ALLOC(tp_sort_by_key(out->items, out->count, sizeof *out->items));
    return NULL;
}
