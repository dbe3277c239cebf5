// SPDX-License-Identifier: Apache-2.0
// block.h - MemProf's MemInfoBlock: the statistics of all allocations from one stack.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

// In the order of the file.
typedef enum {
    TP_MIB_ALLOC_COUNT,
    TP_MIB_TOTAL_ACCESS_COUNT,
    TP_MIB_MIN_ACCESS_COUNT,
    TP_MIB_MAX_ACCESS_COUNT,
    TP_MIB_TOTAL_SIZE,
    TP_MIB_MIN_SIZE,
    TP_MIB_MAX_SIZE,
    TP_MIB_ALLOC_TIMESTAMP,
    TP_MIB_DEALLOC_TIMESTAMP,
    TP_MIB_TOTAL_LIFETIME,
    TP_MIB_MIN_LIFETIME,
    TP_MIB_MAX_LIFETIME,
    TP_MIB_ALLOC_CPU,
    TP_MIB_DEALLOC_CPU,
    TP_MIB_MIGRATED_CPU,
    TP_MIB_LIFETIME_OVERLAPS,
    TP_MIB_SAME_ALLOC_CPU,
    TP_MIB_SAME_DEALLOC_CPU,
    TP_MIB_DATA_TYPE,
    TP_MIB_TOTAL_ACCESS_DENSITY, // from version 2
    TP_MIB_MIN_ACCESS_DENSITY,
    TP_MIB_MAX_ACCESS_DENSITY,
    TP_MIB_TOTAL_LIFETIME_DENSITY,
    TP_MIB_MIN_LIFETIME_DENSITY,
    TP_MIB_MAX_LIFETIME_DENSITY,
    TP_MIB_HISTOGRAM_SIZE, // from version 4
    TP_MIB_HISTOGRAM,      // a pointer in the profiled process; always 0 here
    TP_MIB_FIELD_COUNT,
} tp_memprof_field;

typedef struct {
    uint64_t fields[TP_MIB_FIELD_COUNT];
    tp_u64_vec histogram; // owned
    uint32_t stack;
} tp_memprof_block;

size_t tp_memprof_field_count(unsigned version);
const char *tp_memprof_field_name(tp_memprof_field field); // LLVM's

// Overwrites the block's fields and histogram. The cursor fails if the block is cut short.
TP_MUST_USE tp_error *tp_memprof_block_read(tp_cursor *cursor, unsigned version, tp_memprof_block *block);

// Merges a later block of the same stack, as LLVM does.
TP_MUST_USE tp_error *tp_memprof_block_merge(tp_memprof_block *block, const tp_memprof_block *later);
