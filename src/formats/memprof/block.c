// SPDX-License-Identifier: Apache-2.0
// block.c - reads and merges MemProf's MemInfoBlocks.
#include "formats/memprof/block.h"

typedef enum { SUM, LEAST, GREATEST, LATEST, FIRST } merge_rule;

static const struct {
    const char *name;
    unsigned size;
    merge_rule rule;
} fields[TP_MIB_FIELD_COUNT] = {
    [TP_MIB_ALLOC_COUNT] = {"AllocCount", 4, SUM},
    [TP_MIB_TOTAL_ACCESS_COUNT] = {"TotalAccessCount", 8, SUM},
    [TP_MIB_MIN_ACCESS_COUNT] = {"MinAccessCount", 8, LEAST},
    [TP_MIB_MAX_ACCESS_COUNT] = {"MaxAccessCount", 8, GREATEST},
    [TP_MIB_TOTAL_SIZE] = {"TotalSize", 8, SUM},
    [TP_MIB_MIN_SIZE] = {"MinSize", 4, LEAST},
    [TP_MIB_MAX_SIZE] = {"MaxSize", 4, GREATEST},
    [TP_MIB_ALLOC_TIMESTAMP] = {"AllocTimestamp", 4, LATEST},
    [TP_MIB_DEALLOC_TIMESTAMP] = {"DeallocTimestamp", 4, LATEST},
    [TP_MIB_TOTAL_LIFETIME] = {"TotalLifetime", 8, SUM},
    [TP_MIB_MIN_LIFETIME] = {"MinLifetime", 4, LEAST},
    [TP_MIB_MAX_LIFETIME] = {"MaxLifetime", 4, GREATEST},
    [TP_MIB_ALLOC_CPU] = {"AllocCpuId", 4, LATEST},
    [TP_MIB_DEALLOC_CPU] = {"DeallocCpuId", 4, LATEST},
    [TP_MIB_MIGRATED_CPU] = {"NumMigratedCpu", 4, FIRST},
    [TP_MIB_LIFETIME_OVERLAPS] = {"NumLifetimeOverlaps", 4, FIRST},
    [TP_MIB_SAME_ALLOC_CPU] = {"NumSameAllocCpu", 4, FIRST},
    [TP_MIB_SAME_DEALLOC_CPU] = {"NumSameDeallocCpu", 4, FIRST},
    [TP_MIB_DATA_TYPE] = {"DataTypeId", 8, FIRST},
    [TP_MIB_TOTAL_ACCESS_DENSITY] = {"TotalAccessDensity", 8, SUM},
    [TP_MIB_MIN_ACCESS_DENSITY] = {"MinAccessDensity", 4, LEAST},
    [TP_MIB_MAX_ACCESS_DENSITY] = {"MaxAccessDensity", 4, GREATEST},
    [TP_MIB_TOTAL_LIFETIME_DENSITY] = {"TotalLifetimeAccessDensity", 8, SUM},
    [TP_MIB_MIN_LIFETIME_DENSITY] = {"MinLifetimeAccessDensity", 4, LEAST},
    [TP_MIB_MAX_LIFETIME_DENSITY] = {"MaxLifetimeAccessDensity", 4, GREATEST},
    [TP_MIB_HISTOGRAM_SIZE] = {"AccessHistogramSize", 4, GREATEST},
    [TP_MIB_HISTOGRAM] = {"AccessHistogram", 8, FIRST},
};

size_t tp_memprof_field_count(unsigned version)
{
    if (version == 1)
        return TP_MIB_TOTAL_ACCESS_DENSITY;
    return version < 4 ? TP_MIB_HISTOGRAM_SIZE : TP_MIB_FIELD_COUNT;
}

const char *tp_memprof_field_name(tp_memprof_field field)
{
    return fields[field].name;
}

// Version 5 packs a count into 16 bits: 12 of mantissa below 4 of exponent.
static uint64_t read_histogram_count(tp_cursor *cursor, unsigned version)
{
    if (version < 5)
        return tp_cursor_u64(cursor);
    uint64_t packed = tp_cursor_u16(cursor);
    return (packed & 0xfff) << (packed >> 12);
}

tp_error *tp_memprof_block_read(tp_cursor *cursor, unsigned version, tp_memprof_block *block)
{
    size_t count = tp_memprof_field_count(version);
    for (size_t i = 0; i < TP_MIB_FIELD_COUNT; i++)
        block->fields[i] = i < count ? tp_cursor_uint(cursor, fields[i].size) : 0;
    block->fields[TP_MIB_HISTOGRAM] = 0;
    block->histogram.count = 0;
    while (block->histogram.count < block->fields[TP_MIB_HISTOGRAM_SIZE] && !cursor->failed)
        TP_TRY_ALLOC(tp_vec_push(&block->histogram, read_histogram_count(cursor, version)));
    return NULL;
}

static tp_error *add(uint64_t *sum, uint64_t more, tp_memprof_field field)
{
    if (__builtin_add_overflow(*sum, more, sum))
        return tp_error_new(TP_ERR_MALFORMED, "the sum of %s overflows 64 bits", fields[field].name);
    return NULL;
}

tp_error *tp_memprof_block_merge(tp_memprof_block *block, const tp_memprof_block *later)
{
    uint64_t *own = block->fields;
    const uint64_t *other = later->fields;
    // LLVM takes the later block for one more allocation here, whatever its own counts are.
    own[TP_MIB_LIFETIME_OVERLAPS] += other[TP_MIB_ALLOC_TIMESTAMP] < own[TP_MIB_DEALLOC_TIMESTAMP];
    own[TP_MIB_SAME_ALLOC_CPU] += other[TP_MIB_ALLOC_CPU] == own[TP_MIB_ALLOC_CPU];
    own[TP_MIB_SAME_DEALLOC_CPU] += other[TP_MIB_DEALLOC_CPU] == own[TP_MIB_DEALLOC_CPU];
    for (tp_memprof_field i = 0; i < TP_MIB_FIELD_COUNT; i++) {
        merge_rule rule = fields[i].rule;
        if (rule == SUM)
            TP_TRY(add(&own[i], other[i], i));
        else if (rule == LATEST || (rule == LEAST && other[i] < own[i]) || (rule == GREATEST && other[i] > own[i]))
            own[i] = other[i];
    }
    if (later->histogram.count > block->histogram.count)
        TP_TRY_ALLOC(tp_vec_append(&block->histogram, NULL, later->histogram.count - block->histogram.count));
    for (size_t i = 0; i < later->histogram.count; i++)
        TP_TRY(add(&block->histogram.items[i], later->histogram.items[i], TP_MIB_HISTOGRAM));
    return NULL;
}
