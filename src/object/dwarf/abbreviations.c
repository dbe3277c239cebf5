// SPDX-License-Identifier: Apache-2.0
// abbreviations.c - compiles .debug_abbrev.
#include "object/dwarf/abbreviations.h"

#include "base/sort.h"

enum {
    MOST_ATTRIBUTES = UINT8_MAX,
    USUAL_SHAPES = 128,
    GNU_DISCRIMINATOR = 0x2136, // an attribute that <dwarf.h> lacks
};

static tp_dwarf_attribute attribute_of(uint64_t code)
{
    static const uint8_t standard[] = {
        [DW_AT_sibling] = TP_AT_SIBLING,
        [DW_AT_location] = TP_AT_LOCATION,
        [DW_AT_name] = TP_AT_NAME,
        [DW_AT_stmt_list] = TP_AT_LINE_TABLE,
        [DW_AT_low_pc] = TP_AT_LOW_PC,
        [DW_AT_high_pc] = TP_AT_HIGH_PC,
        [DW_AT_comp_dir] = TP_AT_FOLDER,
        [DW_AT_abstract_origin] = TP_AT_ORIGIN,
        [DW_AT_decl_file] = TP_AT_DECL_FILE,
        [DW_AT_decl_line] = TP_AT_DECL_LINE,
        [DW_AT_specification] = TP_AT_SPECIFICATION,
        [DW_AT_ranges] = TP_AT_RANGES,
        [DW_AT_call_column] = TP_AT_CALL_COLUMN,
        [DW_AT_call_file] = TP_AT_CALL_FILE,
        [DW_AT_call_line] = TP_AT_CALL_LINE,
        [DW_AT_linkage_name] = TP_AT_LINKAGE_NAME,
        [DW_AT_str_offsets_base] = TP_AT_STR_OFFSETS_BASE,
        [DW_AT_addr_base] = TP_AT_ADDR_BASE,
        [DW_AT_rnglists_base] = TP_AT_RANGES_BASE,
        [DW_AT_dwo_name] = TP_AT_DWO_NAME,
    };
    if (code < TP_COUNT_OF(standard))
        return standard[code];
    switch (code) {
    case DW_AT_MIPS_linkage_name:
        return TP_AT_LINKAGE_NAME;
    case DW_AT_GNU_dwo_name:
        return TP_AT_DWO_NAME;
    case DW_AT_GNU_dwo_id:
        return TP_AT_DWO_ID;
    case DW_AT_GNU_ranges_base:
        return TP_AT_RANGES_BASE;
    case DW_AT_GNU_addr_base:
        return TP_AT_ADDR_BASE;
    case GNU_DISCRIMINATOR:
        return TP_AT_DISCRIMINATOR;
    default:
        return TP_AT_IGNORED;
    }
}

// Writes at most MOST_ATTRIBUTES steps. An unknown form spoils only the entries that use it.
static void compile_attributes(tp_cursor *cursor, tp_dwarf_encoding encoding, tp_abbreviation *shape,
                               tp_attribute_step *steps)
{
    tp_cursor c = *cursor;
    unsigned skip = 0, size = 0, step_count = 0, attributes = 0;
    unsigned unwanted = shape->tag == DW_TAG_variable ? TP_AT_IGNORED : TP_AT_LOCATION;
    bool ends_with_sibling = false;
    for (unsigned count = 0;; count++) {
        uint64_t name = tp_cursor_varint(&c), code = tp_cursor_varint(&c);
        if (!(name | code))
            break;
        if (count == MOST_ATTRIBUTES) {
            tp_cursor_fail(&c);
            break;
        }
        tp_dwarf_form form = tp_dwarf_form_of(encoding, code);
        unsigned attribute = attribute_of(name);
        unsigned width = form.layout <= TP_LAYOUT_LARGEST_FIXED ? form.layout : TP_SIZE_VARIES;
        attribute = attribute == unwanted ? TP_AT_IGNORED : attribute;
        steps[step_count] = (tp_attribute_step){.skip = skip, .attribute = attribute, .form = form};
        if (form.layout == TP_LAYOUT_IMPLICIT) {
            steps[step_count].implicit = (uint32_t)tp_cursor_sleb(&c);
            width = 0;
        }
        size += width;
        attributes |= 1U << attribute;
        ends_with_sibling = (attribute == TP_AT_SIBLING) & (code == DW_FORM_ref4);
        // The step is always written and then kept or not, since a branch here could not be predicted.
        bool is_skipped = (attribute == TP_AT_IGNORED) & (skip + width <= UINT8_MAX);
        step_count += !is_skipped;
        skip = (skip + width) * is_skipped;
    }
    shape->attributes = attributes;
    shape->size = TP_MIN(size, TP_SIZE_VARIES);
    shape->step_count = step_count;
    shape->final_skip = skip;
    shape->ends_with_sibling = ends_with_sibling;
    *cursor = c;
}

// With the cursor after the code. It adds nothing if the cursor fails.
static tp_error *add_shape(tp_cursor *c, tp_dwarf_encoding encoding, uint64_t code, tp_abbreviations *table)
{
    uint64_t tag = tp_cursor_varint(c);
    tp_abbreviation shape = {.first_step = table->steps.count, .tag = tag <= UINT16_MAX ? tag : 0};
    shape.has_children = tp_cursor_u8(c) != DW_CHILDREN_no;
    TP_TRY_ALLOC(tp_vec_reserve(&table->steps, MOST_ATTRIBUTES));
    compile_attributes(c, encoding, &shape, table->steps.items + table->steps.count);
    if (c->failed)
        return NULL;
    if (code == table->shapes.count + 1 && table->in_order == table->shapes.count)
        table->in_order++;
    else
        TP_TRY_ALLOC(tp_map_put(&table->other_codes, code, table->shapes.count));
    TP_TRY_ALLOC(tp_vec_push(&table->shapes, shape));
    table->steps.count += shape.step_count;
    return NULL;
}

// Gives back a vector's spare room. A binary may have thousands of small tables.
static void *trim(void *items, size_t count, size_t *capacity, size_t size)
{
    void *smaller = realloc(items, (count + 1) * size);
    *capacity = count;
    return smaller ? smaller : items;
}

static tp_error *compile(tp_cursor *c, tp_dwarf_encoding encoding, tp_abbreviations *table)
{
    TP_TRY_ALLOC(tp_vec_reserve(&table->shapes, USUAL_SHAPES) &&
                 tp_vec_reserve(&table->steps, 4 * USUAL_SHAPES + MOST_ATTRIBUTES));
    for (uint64_t code; table->steps.count < INT32_MAX && (code = tp_cursor_varint(c));)
        TP_TRY(add_shape(c, encoding, code, table));
    table->shapes.items =
        trim(table->shapes.items, table->shapes.count, &table->shapes.capacity, sizeof *table->shapes.items);
    table->steps.items =
        trim(table->steps.items, table->steps.count, &table->steps.capacity, sizeof *table->steps.items);
    return NULL;
}

void tp_abbreviations_release(void *record)
{
    tp_abbreviations *table = record;
    tp_vec_free(&table->shapes);
    tp_vec_free(&table->steps);
    tp_map_free(&table->other_codes);
    table->in_order = 0;
}

tp_error *tp_abbreviations_at(tp_dwarf_file *file, uint64_t offset, tp_dwarf_encoding encoding,
                              const tp_abbreviations **out)
{
    tp_bytes section = file->sections[TP_DEBUG_ABBREV];
    offset = TP_MIN(offset, section.size);
    uint64_t key = offset << 8 | encoding.address_size << 2 | (encoding.offset_size == 8) << 1 | (encoding.version > 2);
    tp_abbreviations *table = tp_dwarf_cache_get(file, &file->abbreviations, key, sizeof *table);
    TP_TRY_ALLOC(table);
    *out = table;
    if (!tp_dwarf_once_begin(&table->compiled))
        return NULL;

    tp_cursor c = tp_dwarf_cursor(file, TP_DEBUG_ABBREV, offset);
    size_t available = tp_cursor_left(&c);
    tp_error *error = tp_dwarf_cache_spend(&file->abbreviations, section, 0) ? compile(&c, encoding, table) : NULL;
    tp_dwarf_cache_spend(&file->abbreviations, section, available - tp_cursor_left(&c));
    if (error)
        tp_abbreviations_release(table);
    return tp_dwarf_once_end(&table->compiled, error);
}

tp_error *tp_abbreviations_pick(tp_cursor *cursor, tp_dwarf_encoding encoding, uint64_t wanted, tp_abbreviations *table)
{
    tp_cursor c = *cursor;
    uint64_t code;
    while ((code = tp_cursor_varint(&c)) && code != wanted) {
        tp_cursor_varint(&c); // the tag
        tp_cursor_u8(&c);     // whether it has children
        for (uint64_t name = 1, form = 1; name | form;) {
            name = tp_cursor_varint(&c);
            form = tp_cursor_varint(&c);
            if (form == DW_FORM_implicit_const)
                tp_cursor_varint(&c);
        }
    }
    *cursor = c;
    table->shapes.count = table->steps.count = table->in_order = 0;
    tp_map_free(&table->other_codes);
    table->other_codes = (tp_map){0};
    return code ? add_shape(cursor, encoding, code, table) : NULL;
}
