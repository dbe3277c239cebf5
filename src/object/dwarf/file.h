// SPDX-License-Identifier: Apache-2.0
// file.h - the debug sections of one file, and the state that the parts of the DWARF reader share.
#pragma once

#include <pthread.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "object/dwarf/dwarf.h"

// Guards something that is built on first use. A zeroed one is ready.
typedef struct {
    atomic_bool done;
    pthread_mutex_t lock;
} tp_dwarf_once;

// True if the caller must build it, and then call tp_dwarf_once_end.
static inline bool tp_dwarf_once_begin(tp_dwarf_once *once)
{
    if (atomic_load_explicit(&once->done, memory_order_acquire))
        return false;
    pthread_mutex_lock(&once->lock);
    if (!atomic_load_explicit(&once->done, memory_order_relaxed))
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

// Returns `error`. After an error the next caller tries again.
TP_MUST_USE static inline tp_error *tp_dwarf_once_end(tp_dwarf_once *once, tp_error *error)
{
    atomic_store_explicit(&once->done, !error, memory_order_release);
    pthread_mutex_unlock(&once->lock);
    return error;
}

typedef enum {
    TP_DEBUG_INFO,
    TP_DEBUG_STR,
    TP_DEBUG_LINE,
    TP_DEBUG_RNGLISTS,
    TP_DEBUG_RANGES,
    TP_DEBUG_ABBREV,
    TP_DEBUG_STR_OFFSETS,
    TP_DEBUG_ADDR,
    TP_DEBUG_LINE_STR,
    TP_DEBUG_ARANGES,
    TP_DEBUG_COUNT,
} tp_debug_section;

// Records by a 64-bit key, with the budget that keeps overlapping records from taking quadratic time.
typedef struct {
    tp_map ids;
    TP_VEC(void *) records;
    _Atomic uint64_t bytes_read;
} tp_dwarf_cache;

// The DWARF of a binary, of a dwz or .dwo file, or one unit's part of a .dwp.
typedef struct {
    tp_dwarf *dwarf;
    const tp_object *object; // NULL if there is no such file
    bool big_endian;
    tp_bytes sections[TP_DEBUG_COUNT]; // those of strings end in a NUL
    tp_bytes function_index;           // from tp_dwarf_index_functions in an earlier run, or empty

    // Unless this is empty, .debug_info is in `sections` only after tp_dwarf_complete_info.
    tp_blob info_head;
    tp_dwarf_once info_completed;
    tp_context completion; // the limits and threads for that

    pthread_mutex_t lock; // guards the caches and the arena; no other is taken under it
    tp_dwarf_cache units, abbreviations, line_tables;
    const struct tp_line_skimmer *skimmers; // a list
    tp_arena arena;

    tp_dwarf_once listed;
    tp_u64_vec unit_offsets;
} tp_dwarf_file;

// Addresses that belong to something at an offset: a unit, or a function's entry.
typedef struct {
    uint64_t start, end, offset;
} tp_dwarf_span;

typedef TP_VEC(tp_dwarf_span) tp_dwarf_span_vec;

typedef struct {
    tp_dwarf_once built;
    tp_dwarf_span_vec spans; // sorted
} tp_dwarf_lazy_spans;

typedef struct {
    uint64_t address, unit, entry;
} tp_dwarf_variable;

typedef TP_VEC(tp_dwarf_variable) tp_dwarf_variable_vec;

struct tp_dwarf {
    tp_dwarf_file main, supplementary, package;
    const tp_object *binary;
    const char *const *folders;
    bool relative_paths;
    uint64_t lowest_code; // a range that starts below is what a linker left of discarded code

    tp_dwarf_once loaded;
    tp_bytes package_index;
    tp_dwarf_lazy_spans declared_units, scanned_units, folded_code;
    tp_dwarf_once variables_listed;
    tp_dwarf_variable_vec variables; // sorted

    pthread_mutex_t problems_lock;
    tp_dwarf_problems problems;
    tp_map damaged; // the places that were counted
    uint64_t first_damage_at;
    bool warned_of_damage, warned_of_missing;
    tp_arena problem_texts;
};

void tp_dwarf_file_init(tp_dwarf_file *file, tp_dwarf *dwarf, const tp_object *object);
void tp_dwarf_file_release(tp_dwarf_file *file);

// Reads the sections of a .dwo file on this thread. `info` is one of its .debug_info.dwo sections.
TP_MUST_USE tp_error *tp_dwarf_file_load_split(const tp_context *context, tp_dwarf_file *file, const tp_section *info);

// Inflates the sections of the main, dwz and .dwp files, in parallel. Every query starts with it.
// The sorted queries, which may be none, tell it what else is worth doing meanwhile.
TP_MUST_USE tp_error *tp_dwarf_load(const tp_context *context, tp_dwarf *dwarf, const tp_dwarf_query *queries,
                                    size_t count);

// Whether tp_dwarf_load_head is worth trying. That needs .debug_aranges, and leaves the head empty unless the queries
// lie early in the section.
bool tp_dwarf_may_load_head(const tp_dwarf_file *file, const tp_section *info);
TP_MUST_USE tp_error *tp_dwarf_load_head(const tp_context *context, tp_dwarf_file *file, const tp_section *info,
                                         const tp_dwarf_query *queries, size_t count);

// Loads all of .debug_info, if only its head was.
TP_MUST_USE tp_error *tp_dwarf_complete_info(tp_dwarf_file *file);

// The record with the key: a new, zeroed one of `size` bytes the first time. NULL without memory.
void *tp_dwarf_cache_get(tp_dwarf_file *file, tp_dwarf_cache *cache, uint64_t key, size_t size);
bool tp_dwarf_cache_has(tp_dwarf_file *file, const tp_dwarf_cache *cache, uint64_t key);

// Counts bytes of a section as parsed. False once it has been parsed many times over.
bool tp_dwarf_cache_spend(tp_dwarf_cache *cache, tp_bytes section, size_t size);

static inline tp_cursor tp_dwarf_cursor(const tp_dwarf_file *file, tp_debug_section section, uint64_t offset)
{
    return tp_cursor_at(file->sections[section], offset, file->big_endian);
}

// The string at an offset, or NULL. It does not touch the string's page.
static inline const char *tp_dwarf_string_at(const tp_dwarf_file *file, tp_debug_section section, uint64_t offset)
{
    return offset < file->sections[section].size ? (const char *)file->sections[section].data + offset : NULL;
}

// Reads the length that starts a unit or table, and splits off what it covers.
static inline tp_cursor tp_dwarf_take_table(tp_cursor *c, uint8_t *offset_size)
{
    uint64_t length = tp_cursor_u32(c);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return tp_cursor_take(c, *offset_size == 8 ? tp_cursor_u64(c) : length);
}

static inline uint64_t tp_dwarf_largest_address(uint8_t address_size)
{
    return address_size < 8 ? ((uint64_t)1 << 8 * address_size) - 1 : UINT64_MAX;
}

// Linkers move discarded code to 0, 1, -1 or -2.
static inline bool tp_dwarf_is_discarded(const tp_dwarf *dwarf, uint64_t start, uint8_t address_size)
{
    return start < dwarf->lowest_code || start >= tp_dwarf_largest_address(address_size) - 1;
}
