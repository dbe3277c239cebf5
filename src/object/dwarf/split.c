// SPDX-License-Identifier: Apache-2.0
// split.c - finds the entries of a skeleton unit, in a .dwp package or a .dwo file.
#include "base/buffer.h"
#include "base/path.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/unit.h"

void tp_dwarf_unit_close_split(tp_dwarf_unit *unit)
{
    if (unit->split_file)
        tp_dwarf_file_release(unit->split_file);
    free(unit->split_file);
    tp_object_close(unit->split_object);
    unit->split = NULL;
    unit->split_file = NULL;
    unit->split_object = NULL;
}

static tp_error *new_split_file(tp_dwarf_unit *skeleton, const tp_object *object)
{
    if (skeleton->split_file)
        tp_dwarf_file_release(skeleton->split_file);
    else
        TP_TRY_ALLOC(skeleton->split_file = malloc(sizeof *skeleton->split_file));
    tp_dwarf_file_init(skeleton->split_file, skeleton->file->dwarf, object);
    return NULL;
}

// Sets skeleton->split if its split file has a unit with its id.
static tp_error *pick_unit(tp_dwarf_unit *skeleton)
{
    tp_dwarf_file *file = skeleton->split_file;
    TP_TRY(tp_dwarf_list_units(file));
    for (size_t i = 0; i < file->unit_offsets.count && !skeleton->split; i++) {
        tp_dwarf_unit *unit;
        TP_TRY(tp_dwarf_unit_at(file, file->unit_offsets.items[i], skeleton, &unit));
        if (unit && unit->header.type != DW_UT_split_type && unit->header.dwo_id == skeleton->header.dwo_id)
            skeleton->split = unit;
    }
    return NULL;
}

// .debug_cu_index: a hash table from ids to rows, and for each row the unit's part of each section.
typedef struct {
    uint32_t version, columns, rows, slots;
    tp_cursor ids, row_numbers, kinds, offsets, sizes;
} package_index;

static bool read_index(const tp_dwarf *dwarf, package_index *index)
{
    tp_cursor c = tp_cursor_of(dwarf->package_index, dwarf->package.big_endian), standard = c;
    index->version = tp_cursor_u32(&c) == 2 ? 2 : tp_cursor_u16(&standard);
    index->columns = tp_cursor_u32(&c);
    index->rows = tp_cursor_u32(&c);
    index->slots = tp_cursor_u32(&c);
    if (index->columns > UINT8_MAX || (index->slots & (index->slots - 1)))
        return false;
    index->ids = tp_cursor_take(&c, 8 * (uint64_t)index->slots);
    index->row_numbers = tp_cursor_take(&c, 4 * (uint64_t)index->slots);
    index->kinds = tp_cursor_take(&c, 4 * (uint64_t)index->columns);
    index->offsets = tp_cursor_take(&c, 4 * (uint64_t)index->columns * index->rows);
    index->sizes = tp_cursor_take(&c, 4 * (uint64_t)index->columns * index->rows);
    return !c.failed && (index->version == 2 || index->version == 5);
}

static uint64_t item_at(tp_cursor array, uint64_t index, unsigned size)
{
    tp_cursor_skip(&array, index * size);
    return tp_cursor_uint(&array, size);
}

// From 1; 0 if the id is absent.
static uint64_t find_row(const package_index *index, uint64_t id)
{
    uint64_t mask = index->slots - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;
    for (uint32_t tries = 0; tries < index->slots; tries++, slot = (slot + stride) & mask) {
        uint64_t row = item_at(index->row_numbers, slot, 4);
        if (!row || item_at(index->ids, slot, 8) == id)
            return row <= index->rows ? row : 0;
    }
    return 0;
}

static tp_debug_section section_of_column(const package_index *index, uint64_t column)
{
    switch (item_at(index->kinds, column, 4)) {
    case DW_SECT_INFO:
        return TP_DEBUG_INFO;
    case DW_SECT_ABBREV:
        return TP_DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return TP_DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return index->version == 5 ? TP_DEBUG_RNGLISTS : TP_DEBUG_COUNT;
    default:
        return TP_DEBUG_COUNT;
    }
}

// The index has only the lower 32 bits of an offset. In a larger section, the right place is the one where a table of
// the stated size starts.
static tp_bytes find_contribution(const tp_dwarf_file *package, tp_debug_section kind, uint64_t offset, uint64_t size)
{
    const uint64_t wrap = (uint64_t)1 << 32;
    for (uint64_t place = offset + wrap; place < package->sections[kind].size; place += wrap) {
        tp_cursor c = tp_dwarf_cursor(package, kind, place), table = tp_cursor_take(&c, size);
        uint8_t offset_size;
        tp_dwarf_take_table(&table, &offset_size);
        if (!table.failed && !tp_cursor_left(&table))
            offset = place;
    }
    tp_cursor c = tp_dwarf_cursor(package, kind, offset), contribution = tp_cursor_take(&c, size);
    return tp_cursor_rest(&contribution);
}

static tp_error *find_in_package(tp_dwarf_unit *skeleton)
{
    const tp_dwarf_file *package = &skeleton->file->dwarf->package;
    package_index index;
    if (!read_index(package->dwarf, &index))
        return tp_dwarf_note_damage(package, TP_DEBUG_INFO, TP_WHOLE_SECTION,
                                    tp_dwarf_malformed(".debug_cu_index cannot be read"));
    uint64_t row = find_row(&index, skeleton->header.dwo_id);
    if (!row)
        return NULL;
    TP_TRY(new_split_file(skeleton, package->object));
    tp_bytes *sections = skeleton->split_file->sections;
    sections[TP_DEBUG_STR] = package->sections[TP_DEBUG_STR];
    for (uint64_t column = 0; column < index.columns; column++) {
        tp_debug_section kind = section_of_column(&index, column);
        if (kind == TP_DEBUG_COUNT)
            continue;
        uint64_t cell = (row - 1) * index.columns + column;
        sections[kind] =
            find_contribution(package, kind, item_at(index.offsets, cell, 4), item_at(index.sizes, cell, 4));
    }
    return pick_unit(skeleton);
}

static tp_error *try_file(const tp_context *context, tp_dwarf_unit *skeleton, tp_str folder, tp_str name)
{
    if (skeleton->split)
        return NULL;
    TP_AUTO_BUFFER path = {0};
    if (folder.size && !tp_str_starts_with(name, "/"))
        tp_printf(&path, "%.*s/", TP_STR_ARGS(folder));
    tp_put(&path, name);
    const char *text = tp_buffer_cstring(&path);
    TP_TRY(tp_buffer_finish(&path));

    tp_dwarf_unit_close_split(skeleton);
    tp_error *error = tp_object_open(context, text, NULL, &skeleton->split_object);
    if (error)
        return tp_error_keep_fatal(error);
    // GCC gives each type unit a section of its own, under the same name.
    const tp_object *object = skeleton->split_object;
    for (size_t i = object->section_count; i-- > 0 && !skeleton->split;) {
        if (strcmp(object->sections[i].name, ".debug_info.dwo") != 0)
            continue;
        TP_TRY(new_split_file(skeleton, object));
        TP_TRY(tp_dwarf_file_load_split(context, skeleton->split_file, &object->sections[i]));
        TP_TRY(pick_unit(skeleton));
    }
    return NULL;
}

static tp_error *try_folder(const tp_context *context, tp_dwarf_unit *skeleton, tp_str folder)
{
    tp_str name = tp_str_of(skeleton->dwo_name), base = tp_path_base(name);
    if (!tp_str_starts_with(name, "/") && base.size < name.size)
        TP_TRY(try_file(context, skeleton, folder, name));
    return try_file(context, skeleton, folder, base);
}

static tp_error *find_split(const tp_context *context, tp_dwarf_unit *skeleton)
{
    tp_dwarf *dwarf = skeleton->file->dwarf;
    if (dwarf->package.object)
        TP_TRY(find_in_package(skeleton));
    TP_TRY(try_file(context, skeleton, tp_str_of(skeleton->folder), tp_str_of(skeleton->dwo_name)));
    TP_TRY(try_folder(context, skeleton, tp_path_folder(tp_str_of(dwarf->binary->path))));
    if (dwarf->main.object != dwarf->binary)
        TP_TRY(try_folder(context, skeleton, tp_path_folder(tp_str_of(dwarf->main.object->path))));
    for (const char *const *folder = dwarf->folders; folder && *folder; folder++)
        TP_TRY(try_folder(context, skeleton, tp_str_of(*folder)));
    if (!skeleton->split) {
        tp_dwarf_unit_close_split(skeleton);
        tp_dwarf_note_missing(dwarf, skeleton->dwo_name);
        skeleton->damaged = true;
    }
    return NULL;
}

tp_error *tp_dwarf_unit_body(const tp_context *context, tp_dwarf_unit *unit, tp_dwarf_unit **out)
{
    if (*unit->dwo_name && tp_dwarf_once_begin(&unit->split_found))
        TP_TRY(tp_dwarf_once_end(&unit->split_found, find_split(context, unit)));
    *out = unit->split ? unit->split : unit;
    return NULL;
}
