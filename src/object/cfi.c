// SPDX-License-Identifier: Apache-2.0
// cfi.c - finds the entry of .eh_frame or .debug_frame that covers an address.
#include "object/cfi.h"

#include "base/sort.h"

// DW_EH_PE_*: the low half of a pointer encoding gives its form, the high half what it is relative to.
enum {
    FORM_WORD = 0x0,
    FORM_ULEB = 0x1,
    FORM_U16 = 0x2,
    FORM_U32 = 0x3,
    FORM_U64 = 0x4,
    FORM_SLEB = 0x9,
    FORM_S16 = 0xa,
    FORM_S32 = 0xb,
    FORM_S64 = 0xc,
    FORM_MASK = 0xf,
    RELATIVE_TO_ITSELF = 0x10,
    RELATIVE_TO_HEADER = 0x30,
    MAX_AUGMENTATION = 16,
    SEARCH_ROW_SIZE = 8,
};

static uint64_t read_form(tp_cursor *c, uint8_t encoding, unsigned word_size)
{
    switch (encoding & FORM_MASK) {
    case FORM_WORD:
        return tp_cursor_uint(c, word_size);
    case FORM_ULEB:
        return tp_cursor_varint(c);
    case FORM_U16:
        return tp_cursor_u16(c);
    case FORM_U32:
        return tp_cursor_u32(c);
    case FORM_U64:
    case FORM_S64:
        return tp_cursor_u64(c);
    case FORM_SLEB:
        return (uint64_t)tp_cursor_sleb(c);
    case FORM_S16:
        return (uint64_t)(int16_t)tp_cursor_u16(c);
    case FORM_S32:
        return (uint64_t)(int32_t)tp_cursor_u32(c);
    default:
        tp_cursor_fail(c);
        return 0;
    }
}

// `here` is the address of the pointer itself.
static uint64_t read_pointer(tp_cursor *c, uint8_t encoding, unsigned word_size, uint64_t here)
{
    uint64_t value = read_form(c, encoding, word_size);
    if ((encoding & ~FORM_MASK) == RELATIVE_TO_ITSELF)
        value += here;
    else if (encoding & ~FORM_MASK)
        tp_cursor_fail(c);
    return word_size == 4 ? (uint32_t)value : value;
}

uint64_t tp_cfi_read_address(const tp_cfi *cfi, const tp_cfi_entry *entry, tp_cursor *cursor)
{
    uint64_t here = cfi->address + (uint64_t)(cursor->pos - cfi->bytes.data);
    return read_pointer(cursor, entry->pointer_encoding, entry->address_size, here);
}

typedef struct {
    tp_cursor body;
    bool is_common;
    uint64_t common_offset; // of its common entry, if it is none itself
} record;

// Splits off the record at the cursor.
static record take_record(const tp_cfi *cfi, tp_cursor *c)
{
    uint64_t length = tp_cursor_u32(c);
    bool is_long = length == UINT32_MAX;
    record r = {.body = tp_cursor_take(c, is_long ? tp_cursor_u64(c) : length)};
    if (cfi->kind == TP_EH_FRAME) {
        uint64_t here = (uint64_t)(r.body.pos - cfi->bytes.data), distance = tp_cursor_u32(&r.body);
        r.is_common = distance == 0;
        r.common_offset = here - distance;
    } else {
        r.common_offset = tp_cursor_uint(&r.body, is_long ? 8 : 4);
        r.is_common = r.common_offset == (is_long ? UINT64_MAX : UINT32_MAX);
    }
    return r;
}

static bool read_augmentation(tp_str letters, tp_cursor *c, tp_cfi_entry *entry)
{
    entry->has_augmentation_data = tp_str_eat(&letters, "z");
    tp_cursor data = tp_cursor_take(c, entry->has_augmentation_data ? tp_cursor_varint(c) : 0);
    for (size_t i = 0; i < letters.size; i++) {
        switch (letters.data[i]) {
        case 'R':
            entry->pointer_encoding = tp_cursor_u8(&data);
            break;
        case 'P': // the personality routine
            read_form(&data, tp_cursor_u8(&data), entry->address_size);
            break;
        case 'L': // the encoding of the language's own data
            tp_cursor_u8(&data);
            break;
        case 'S':
            entry->is_signal_frame = true;
            break;
        case 'B': // AArch64: the key that signs return addresses
        case 'G': // AArch64: tagged stack memory
            break;
        default:
            return false;
        }
    }
    return !data.failed;
}

static bool read_common_entry(const tp_cfi *cfi, uint64_t offset, tp_cfi_entry *entry)
{
    tp_cursor section = tp_cursor_at(cfi->bytes, offset, cfi->big_endian);
    record common = take_record(cfi, &section);
    tp_cursor *c = &common.body;
    uint8_t version = tp_cursor_u8(c);
    if (!common.is_common || (version != 1 && version != 3 && version != 4))
        return false;

    // Every entry reads this again, so the search for the end of the letters is kept short.
    tp_cursor head = *c;
    head = tp_cursor_take(&head, TP_MIN(tp_cursor_left(c), MAX_AUGMENTATION));
    tp_str letters = tp_cursor_string(&head);
    tp_cursor_skip(c, letters.size + 1);

    *entry = (tp_cfi_entry){.address_size = version == 4 ? tp_cursor_u8(c) : cfi->word_size};
    uint8_t segment_size = version == 4 ? tp_cursor_u8(c) : 0;
    entry->code_alignment = tp_cursor_varint(c);
    entry->data_alignment = (uint64_t)tp_cursor_sleb(c);
    uint64_t return_column = version == 1 ? tp_cursor_u8(c) : tp_cursor_varint(c);
    entry->return_column = (uint8_t)TP_MIN(return_column, UINT8_MAX);
    if (head.failed || segment_size || !read_augmentation(letters, c, entry))
        return false;
    entry->initial_instructions = *c;
    return !c->failed;
}

static bool read_entry(const tp_cfi *cfi, record r, tp_cfi_entry *entry)
{
    tp_cursor *c = &r.body;
    if (c->failed || r.is_common || !read_common_entry(cfi, r.common_offset, entry))
        return false;
    entry->start = tp_cfi_read_address(cfi, entry, c);
    entry->size = read_form(c, entry->pointer_encoding, entry->address_size);
    if (entry->has_augmentation_data)
        tp_cursor_skip(c, tp_cursor_varint(c));
    entry->instructions = *c;
    return !c->failed;
}

tp_error *tp_cfi_build_index(tp_cfi *cfi)
{
    tp_cursor c = tp_cursor_of(cfi->bytes, cfi->big_endian);
    while (tp_cursor_left(&c)) {
        size_t offset = (size_t)(c.pos - cfi->bytes.data);
        tp_cfi_entry entry;
        // The linker leaves the entries of discarded functions at address 0.
        if (read_entry(cfi, take_record(cfi, &c), &entry) && entry.start && entry.size)
            TP_TRY_ALLOC(tp_vec_push(&cfi->index, (tp_cfi_index_entry){entry.start, offset}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(cfi->index.items, cfi->index.count, sizeof *cfi->index.items));
    return NULL;
}

// Takes the search table of .eh_frame_hdr, if it has the form that every linker writes.
static void read_header(tp_cfi *cfi, tp_bytes header, uint64_t address)
{
    tp_cursor c = tp_cursor_of(header, cfi->big_endian);
    uint8_t version = tp_cursor_u8(&c), start_encoding = tp_cursor_u8(&c);
    uint8_t count_encoding = tp_cursor_u8(&c), table_encoding = tp_cursor_u8(&c);
    uint64_t start = read_pointer(&c, start_encoding, cfi->word_size, address + 4);
    uint64_t count = read_form(&c, count_encoding, cfi->word_size);
    if (c.failed || version != 1 || table_encoding != (RELATIVE_TO_HEADER | FORM_S32) ||
        count > tp_cursor_left(&c) / SEARCH_ROW_SIZE)
        return;
    cfi->search_table = (tp_bytes){c.pos, count * SEARCH_ROW_SIZE};
    cfi->search_base = address;
    if (!cfi->bytes.size)
        cfi->address = start;
}

tp_error *tp_cfi_open(const tp_context *context, const tp_object *object, tp_cfi_kind kind, tp_cfi *out)
{
    *out = (tp_cfi){.kind = kind, .word_size = object->word_size, .big_endian = object->big_endian};
    const tp_section *section = tp_object_section(object, kind == TP_EH_FRAME ? ".eh_frame" : ".debug_frame");
    tp_error *error = tp_object_read(context, object, section, &out->bytes);
    if (error) {
        out->bytes = (tp_bytes){0};
        return tp_error_keep_fatal(error);
    }
    out->address = section ? section->address : 0;

    if (kind == TP_EH_FRAME && object->eh_frame_header)
        read_header(out, tp_object_bytes_at(object, object->eh_frame_header), object->eh_frame_header);
    if (!out->search_table.size)
        return tp_cfi_build_index(out);
    if (!out->bytes.size)
        out->bytes = tp_object_bytes_at(object, out->address);
    return NULL;
}

void tp_cfi_free(tp_cfi *cfi)
{
    tp_vec_free(&cfi->index);
}

// Each row of the search table has two words: the start of a function, and the address of its entry.
static uint64_t search_word(const tp_cfi *cfi, size_t row, size_t word)
{
    tp_cursor c = tp_cursor_at(cfi->search_table, row * SEARCH_ROW_SIZE + word * 4, cfi->big_endian);
    return cfi->search_base + read_form(&c, FORM_S32, 0);
}

static size_t count_entries_up_to(const tp_cfi *cfi, uint64_t address)
{
    if (!cfi->search_table.size)
        return tp_count_keys_up_to(cfi->index.items, cfi->index.count, sizeof *cfi->index.items, address);
    size_t low = 0, high = cfi->search_table.size / SEARCH_ROW_SIZE;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (search_word(cfi, middle, 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tp_cfi_find_entry(const tp_cfi *cfi, uint64_t address, tp_cfi_entry *out)
{
    size_t count = count_entries_up_to(cfi, address);
    if (!count)
        return false;
    uint64_t offset =
        cfi->search_table.size ? search_word(cfi, count - 1, 1) - cfi->address : cfi->index.items[count - 1].offset;
    tp_cursor c = tp_cursor_at(cfi->bytes, offset, cfi->big_endian);
    return !c.failed && read_entry(cfi, take_record(cfi, &c), out) && address - out->start < out->size;
}

uint64_t tp_cfi_next_start(const tp_cfi *cfi, uint64_t address)
{
    size_t next = count_entries_up_to(cfi, address);
    if (cfi->search_table.size)
        return next < cfi->search_table.size / SEARCH_ROW_SIZE ? search_word(cfi, next, 0) : UINT64_MAX;
    return next < cfi->index.count ? cfi->index.items[next].start : UINT64_MAX;
}
