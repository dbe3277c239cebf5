// SPDX-License-Identifier: Apache-2.0
// translate.c - trueprof_translate.
#include "api/api.h"
#include "base/sort.h"
#include "binaries/translator.h"

typedef TP_VEC(tp_region) region_vec;

// The regions are sorted by start.
static tp_error *make_regions(const trueprof_binary *binary, const trueprof_mapping *mappings, size_t count,
                              tp_strings *strings, region_vec *out)
{
    tp_region region = {0};
    TP_TRY(tp_strings_intern(strings, tp_str_of(binary->file->path), &region.path));
    region.chosen_file = region.path;
    if (binary->id_matches)
        TP_TRY(tp_strings_intern(strings, tp_str_of(trueprof_build_id(binary)), &region.build_id));
    const char *next = (const char *)mappings;
    for (size_t i = 0; i < count; i++) {
        trueprof_mapping mapping;
        TP_TRY(tp_api_copy_sized(next, &mapping, sizeof mapping, "trueprof_mapping"));
        if (mapping.start >= mapping.limit || mapping.flags & ~(uint64_t)TRUEPROF_MAPPING_EXECUTABLE)
            return tp_error_new(TP_ERR_USAGE, "trueprof_mapping %zu is empty, or has an unknown flag", i);
        region.start = mapping.start;
        region.limit = mapping.limit;
        region.offset = mapping.offset;
        region.executable = mapping.flags & TRUEPROF_MAPPING_EXECUTABLE;
        TP_TRY_ALLOC(tp_vec_push(out, region));
        next += mapping.size;
    }
    _Static_assert(offsetof(tp_region, start) == 0, "the start is the sort key");
    TP_TRY_ALLOC(tp_sort_by_key(out->items, out->count, sizeof *out->items));
    return NULL;
}

static trueprof_reason reason_of(tp_miss miss)
{
    switch (miss) {
    case TP_MISS_NONE:
        return TRUEPROF_FOUND;
    case TP_MISS_UNMAPPED:
        return TRUEPROF_MISS_UNMAPPED;
    case TP_MISS_OUTSIDE:
        return TRUEPROF_MISS_OUTSIDE;
    case TP_MISS_AMBIGUOUS:
        return TRUEPROF_MISS_AMBIGUOUS;
    case TP_MISS_OFFSETS_LOST:
        return TRUEPROF_MISS_OFFSETS_LOST;
    default:
        return TRUEPROF_MISS_WRONG_FILE;
    }
}

static tp_error *translate(trueprof_binary *binary, const trueprof_mapping *mappings, size_t mapping_count,
                           const uint64_t *addresses, size_t count, uint64_t *file_addresses, trueprof_reason *reasons)
{
    if (!binary || (mapping_count && !mappings) || (count && !(addresses && file_addresses && reasons)))
        return tp_error_new(TP_ERR_USAGE, "trueprof_translate: an argument is NULL");
    TP_CLEANUP(tp_strings_free) tp_strings strings = {0};
    TP_AUTO_FREE region_vec regions = {0};
    TP_TRY(make_regions(binary, mappings, mapping_count, &strings, &regions));
    TP_AUTO_TRANSLATOR *translator = NULL;
    TP_TRY(tp_translator_new(binary->cache, &binary->context, &(tp_search){.only = binary->file}, &strings,
                             regions.items, regions.count, &translator));
    for (size_t i = 0; i < count; i++) {
        size_t below = tp_count_keys_up_to(regions.items, regions.count, sizeof *regions.items, addresses[i]);
        bool mapped = below && addresses[i] < regions.items[below - 1].limit;
        tp_placement placement;
        TP_TRY(tp_translate(translator, mapped ? (uint32_t)below - 1 : TP_NONE, addresses[i], &placement));
        reasons[i] = reason_of(placement.miss);
        file_addresses[i] = reasons[i] == TRUEPROF_FOUND ? placement.address : 0;
    }
    return NULL;
}

trueprof_error *trueprof_translate(trueprof_binary *binary, const trueprof_mapping *mappings, size_t mapping_count,
                                   const uint64_t *addresses, size_t count, uint64_t *file_addresses,
                                   trueprof_reason *reasons)
{
    return tp_api_error(translate(binary, mappings, mapping_count, addresses, count, file_addresses, reasons));
}
