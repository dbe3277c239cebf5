// SPDX-License-Identifier: Apache-2.0
// internal.h - what the readers of the object formats share. Not for other folders.
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "object/function_bounds.h"
#include "object/go_table.h"
#include "object/symbols.h"

typedef struct {
    pthread_mutex_t lock;
    bool ready;
    tp_blob blob;
} tp_section_contents;

typedef struct {
    uint64_t address;
    const tp_section *section;
} tp_section_start;

// A table of symbols as the file holds it.
typedef struct {
    tp_bytes entries;
    tp_bytes strings; // empty, or ending in NUL
} tp_raw_symbols;

enum { TP_COFF_SYMBOL_SIZE = 18 };

struct tp_object_state {
    tp_object object;
    tp_blob file;
    tp_arena arena; // grows only while the object is being opened

    tp_section_start *starts; // of the loaded sections, sorted
    size_t start_count;
    tp_section_contents *contents; // one for each section

    tp_bytes dynamic;           // ELF: the dynamic array
    tp_raw_symbols raw_symbols; // Mach-O and PE
    tp_bytes function_starts;   // Mach-O: LC_FUNCTION_STARTS; PE: the exception table
    tp_bytes exports;           // PE: the export directory

    pthread_mutex_t symbols_lock;
    tp_symbols *symbols[2]; // by rule
    const tp_object *image; // of a debug file: its binary, or NULL
    pthread_mutex_t bounds_lock;
    tp_function_bounds *bounds;
    pthread_mutex_t go_lock;
    bool go_searched;
    tp_go_table *go_table;
};

// Each fills the object from its `bytes`.
bool tp_elf_has_magic(tp_bytes start);
TP_MUST_USE tp_error *tp_elf_parse(tp_object *object);
bool tp_macho_has_magic(tp_bytes start);
TP_MUST_USE tp_error *tp_macho_parse(tp_object *object, const tp_slice_choice *choice);
bool tp_pe_has_magic(tp_bytes start);
TP_MUST_USE tp_error *tp_pe_parse(tp_object *object);

// Sets a section's `stored` bytes from its offset, or marks it and the object as cut short.
void tp_section_locate(tp_object *object, tp_section *section, uint64_t file_size);
// Turns a .zdebug_ section into the compressed .debug_ section that it stands for.
TP_MUST_USE tp_error *tp_section_unwrap_zdebug(tp_object *object, tp_section *section);
// Lets the section store, if there is one, keep what was inflated.
void tp_object_offer_sections(const tp_object *object);
// Sets *out to the bytes in lower-case hex, in the object's arena.
TP_MUST_USE tp_error *tp_object_hex(tp_object *object, tp_bytes bytes, const char **out);

// Go's linker writes the id at the start of the code, except in ELF, which has a note.
TP_MUST_USE tp_error *tp_object_read_go_build_id(tp_object *object);

void tp_function_bounds_free(tp_function_bounds *bounds);
void tp_go_table_free(tp_go_table *table);

// `size` bytes at `offset`, or none if they are not all there.
static inline tp_bytes tp_bytes_part(tp_bytes bytes, uint64_t offset, uint64_t size)
{
    bool inside = size > 0 && offset <= bytes.size && size <= bytes.size - offset;
    return inside ? (tp_bytes){bytes.data + offset, (size_t)size} : (tp_bytes){0};
}

// Everything from `offset` on.
static inline tp_bytes tp_bytes_from(tp_bytes bytes, uint64_t offset)
{
    return tp_bytes_part(bytes, offset, bytes.size - offset);
}

// Drops what follows the last NUL, so that every offset into the rest is a C string.
static inline tp_bytes tp_string_table(tp_bytes bytes)
{
    while (bytes.size > 0 && bytes.data[bytes.size - 1] != 0)
        bytes.size--;
    return bytes;
}

static inline const char *tp_string_at(tp_bytes string_table, uint64_t offset)
{
    return offset < string_table.size ? (const char *)string_table.data + offset : "";
}

// The end of a range, or the last address if it would wrap.
static inline uint64_t tp_range_end(uint64_t start, uint64_t size)
{
    return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

// NULL if the index is past the table.
static inline const tp_section *tp_section_by_index(const tp_object *object, uint64_t index)
{
    return index < object->section_count ? &object->sections[index] : NULL;
}

static inline tp_cursor tp_object_cursor(const tp_object *object, tp_bytes bytes)
{
    return tp_cursor_of(bytes, object->big_endian);
}
