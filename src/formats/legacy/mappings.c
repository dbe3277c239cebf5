// SPDX-License-Identifier: Apache-2.0
// mappings.c - derives the mappings that pprof shows from a memory map.
// pprof: every rule here is one of its guesses. They shape reports only; addresses are translated from regions.
#include "formats/legacy/memory_map.h"
#include "formats/range_index.h"

enum {
    CLASSIC_LOAD_ADDRESS = 0x400000,
    MAX_EXTENDED = 64, // bounds the searches that are not binary
};

typedef struct {
    TP_VEC(tp_mapping) all; // first, for TP_AUTO_FREE
    uint32_t extended[MAX_EXTENDED];
    size_t extended_count;
    uint32_t catch_all;
} mapping_list;

static bool agree(tp_string_id a, tp_string_id b)
{
    return a == 0 || b == 0 || a == b;
}

static bool continues(const tp_mapping *mapping, const tp_region *next)
{
    uint64_t next_offset = mapping->offset + (mapping->limit - mapping->start);
    return mapping->limit == next->start && agree(mapping->file, next->path) &&
           agree(mapping->build_id, next->build_id) &&
           (mapping->offset == 0 || next->offset == 0 || next->offset == next_offset);
}

static tp_error *join_executable_regions(const tp_profile *profile, mapping_list *list)
{
    for (size_t i = 0; i < profile->regions.count; i++) {
        const tp_region *region = &profile->regions.items[i];
        if (!region->executable)
            continue;
        if (list->all.count == 0 || !continues(&list->all.items[list->all.count - 1], region))
            TP_TRY_ALLOC(tp_vec_push(&list->all, (tp_mapping){.start = region->start, .offset = region->offset}));
        tp_mapping *mapping = &list->all.items[list->all.count - 1];
        mapping->limit = region->limit;
        mapping->file = region->path ? region->path : mapping->file;
        mapping->build_id = region->build_id ? region->build_id : mapping->build_id;
    }
    return NULL;
}

static bool may_be_program(tp_str path)
{
    if (path.size == 0 || path.data[0] == '[')
        return false;
    for (tp_str before, after; tp_str_cut(path, ".so", &before, &after); path = after) {
        bool has_version = after.size >= 2 && (after.data[0] == '.' || after.data[0] == '_') && after.data[1] >= '0' &&
                           after.data[1] <= '9';
        if (after.size == 0 || has_version)
            return false;
    }
    return true;
}

static void extend_to_file_start(mapping_list *list, uint32_t index)
{
    tp_mapping *mapping = &list->all.items[index];
    mapping->start -= mapping->offset;
    mapping->offset = 0;
    list->extended[list->extended_count++] = index;
}

static void put_program_first(const tp_profile *profile, mapping_list *list)
{
    tp_mapping *all = list->all.items;
    for (size_t i = 0; i < list->all.count; i++)
        if (may_be_program(tp_profile_string(profile, all[i].file))) {
            tp_mapping program = all[i];
            all[i] = all[0];
            all[0] = program;
            break;
        }
    if (list->all.count > 1 && all[0].limit == all[1].start &&
        tp_str_starts_with(tp_profile_string(profile, all[0].file), "/anon_hugepage"))
        memmove(all, all + 1, --list->all.count * sizeof *all);
    if (list->all.count && all[0].start - all[0].offset == CLASSIC_LOAD_ADDRESS)
        extend_to_file_start(list, 0);
}

// Where mappings overlap because one was extended, the first in the list wins.
static uint32_t find_mapping(const mapping_list *list, const tp_range_index *ranges, uint64_t address)
{
    uint32_t found = tp_range_index_find(ranges, address);
    for (size_t i = 0; i < list->extended_count; i++) {
        const tp_mapping *mapping = &list->all.items[list->extended[i]];
        if (list->extended[i] < found && mapping->start <= address && address < mapping->limit)
            found = list->extended[i];
    }
    return found == TP_NONE ? list->catch_all : found;
}

// An address below a mapping but within its offset extends it. The first that is not starts the catch-all.
static tp_error *adopt_orphan(mapping_list *list, uint64_t address, uint32_t *index)
{
    for (*index = 0; *index < list->all.count && list->extended_count < MAX_EXTENDED; ++*index) {
        const tp_mapping *mapping = &list->all.items[*index];
        if (mapping->start - mapping->offset <= address && address < mapping->start) {
            extend_to_file_start(list, *index);
            return NULL;
        }
    }
    *index = list->catch_all = (uint32_t)list->all.count;
    TP_TRY_ALLOC(tp_vec_push(&list->all, (tp_mapping){.limit = UINT64_MAX}));
    return NULL;
}

tp_error *tp_mappings_from_regions(tp_builder *into)
{
    tp_profile *profile = into->profile;
    TP_AUTO_FREE mapping_list list = {.catch_all = TP_NONE};
    TP_TRY(join_executable_regions(profile, &list));
    put_program_first(profile, &list);

    TP_AUTO_FREE tp_range_index ranges = {0};
    for (uint32_t i = 0; i < list.all.count; i++)
        TP_TRY(tp_range_index_add(&ranges, list.all.items[i].start, list.all.items[i].limit, i));
    tp_range_index_sort(&ranges);
    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        if (location->address == 0)
            continue;
        location->mapping = find_mapping(&list, &ranges, location->address);
        if (location->mapping == TP_NONE)
            TP_TRY(adopt_orphan(&list, location->address, &location->mapping));
    }
    for (size_t i = 0; i < list.all.count; i++)
        TP_TRY(tp_builder_add_mapping(into, list.all.items[i], NULL));
    return NULL;
}
