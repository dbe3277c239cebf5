// SPDX-License-Identifier: Apache-2.0
// form.h - how the value of an attribute is stored, and what it means.
#pragma once

#include <dwarf.h>

#include "base/cursor.h"

typedef struct {
    uint8_t version, address_size, offset_size;
} tp_dwarf_encoding;

// A layout up to TP_LAYOUT_LARGEST_FIXED is a size in bytes.
enum {
    TP_LAYOUT_LARGEST_FIXED = 16,
    TP_LAYOUT_ULEB,
    TP_LAYOUT_SLEB,
    TP_LAYOUT_STRING,
    TP_LAYOUT_BLOCK1,
    TP_LAYOUT_BLOCK2,
    TP_LAYOUT_BLOCK4,
    TP_LAYOUT_BLOCK,
    TP_LAYOUT_ULEB_AND_4, // an index into .debug_addr, and an offset from that address
    TP_LAYOUT_IMPLICIT,   // the value is in the abbreviation
    TP_LAYOUT_INDIRECT,   // the form is in the entry
    TP_LAYOUT_UNKNOWN,
    TP_LAYOUT_ADDRESS, // tp_dwarf_form_of turns these two into sizes
    TP_LAYOUT_OFFSET,
};

typedef enum {
    TP_VALUE_OTHER,
    TP_VALUE_NUMBER, // also an offset in a section
    TP_VALUE_ADDRESS,
    TP_VALUE_ADDRESS_INDEX,
    TP_VALUE_ADDRESS_INDEX_AND_OFFSET,
    TP_VALUE_RANGES_INDEX,
    TP_VALUE_BLOCK,
    TP_VALUE_STRING,
    TP_VALUE_STRING_OFFSET,
    TP_VALUE_STRING_INDEX,
    TP_VALUE_LINE_STRING,
    TP_VALUE_SUPPLEMENTARY_STRING,
    TP_VALUE_UNIT_REFERENCE,
    TP_VALUE_SECTION_REFERENCE,
    TP_VALUE_SUPPLEMENTARY_REFERENCE,
} tp_dwarf_meaning;

typedef struct {
    uint8_t layout, meaning;
} tp_dwarf_form;

typedef struct {
    union {
        uint64_t number;
        const uint8_t *data; // of a block or a string
    };
    union {
        uint32_t size;   // of a block
        uint32_t offset; // from an indexed address
    };
    uint8_t meaning;
} tp_dwarf_value;

extern const tp_dwarf_form tp_dwarf_standard_forms[DW_FORM_addrx4 + 1];
tp_dwarf_form tp_dwarf_vendor_form(uint64_t code);

static inline tp_dwarf_form tp_dwarf_form_of(tp_dwarf_encoding encoding, uint64_t code)
{
    tp_dwarf_form form = code <= DW_FORM_addrx4 ? tp_dwarf_standard_forms[code] : tp_dwarf_vendor_form(code);
    bool is_address = (form.layout == TP_LAYOUT_ADDRESS) | ((code == DW_FORM_ref_addr) & (encoding.version == 2));
    form.layout = form.layout == TP_LAYOUT_OFFSET ? encoding.offset_size : form.layout;
    form.layout = is_address ? encoding.address_size : form.layout;
    return form;
}

static inline uint64_t tp_dwarf_read_u24(tp_cursor *c)
{
    uint64_t first = tp_cursor_u8(c), rest = tp_cursor_u16(c);
    return c->big_endian ? first << 16 | rest : rest << 8 | first;
}

static inline void tp_dwarf_read_block(tp_cursor *c, uint64_t size, tp_dwarf_value *out)
{
    out->data = c->pos;
    out->size = tp_cursor_skip(c, size) ? (uint32_t)size : 0;
}

// Fails the cursor on an indirect or unknown form.
__attribute__((always_inline)) static inline void tp_dwarf_read_value(tp_cursor *c, tp_dwarf_form form,
                                                                      uint32_t implicit, tp_dwarf_value *out)
{
    out->meaning = form.meaning;
    switch (form.layout) {
    case 0:
        out->number = 1; // a flag that is true by being there
        break;
    case 1:
        out->number = tp_cursor_u8(c);
        break;
    case 2:
        out->number = tp_cursor_u16(c);
        break;
    case 3:
        out->number = tp_dwarf_read_u24(c);
        break;
    case 4:
        out->number = tp_cursor_u32(c);
        break;
    case 8:
        out->number = tp_cursor_u64(c);
        break;
    case 16:
        tp_dwarf_read_block(c, 16, out);
        break;
    case TP_LAYOUT_ULEB:
        out->number = tp_cursor_varint(c);
        break;
    case TP_LAYOUT_SLEB:
        out->number = (uint64_t)tp_cursor_sleb(c);
        break;
    case TP_LAYOUT_STRING:
        out->data = (const uint8_t *)tp_cursor_string(c).data;
        break;
    case TP_LAYOUT_BLOCK1:
        tp_dwarf_read_block(c, tp_cursor_u8(c), out);
        break;
    case TP_LAYOUT_BLOCK2:
        tp_dwarf_read_block(c, tp_cursor_u16(c), out);
        break;
    case TP_LAYOUT_BLOCK4:
        tp_dwarf_read_block(c, tp_cursor_u32(c), out);
        break;
    case TP_LAYOUT_BLOCK:
        tp_dwarf_read_block(c, tp_cursor_varint(c), out);
        break;
    case TP_LAYOUT_ULEB_AND_4:
        out->number = tp_cursor_varint(c);
        out->offset = tp_cursor_u32(c);
        break;
    case TP_LAYOUT_IMPLICIT:
        out->number = implicit;
        break;
    default:
        *out = (tp_dwarf_value){0};
        tp_cursor_fail(c);
    }
}
