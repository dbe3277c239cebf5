// SPDX-License-Identifier: Apache-2.0
// memprof.c - makes a profile of an LLVM MemProf raw file.
#include "formats/memprof/memprof.h"

#include "binaries/pathless.h"
#include "formats/drop_frames.h"
#include "formats/memprof/raw.h"
#include "formats/memprof/runtime.h"

#define ATTACHMENT_KIND "memprof"

static const struct {
    const char *type, *unit;
    tp_memprof_field field;
} columns[] = {
    {"alloc_objects", "count", TP_MIB_ALLOC_COUNT},
    {"alloc_space", "bytes", TP_MIB_TOTAL_SIZE},
    {"accesses", "count", TP_MIB_TOTAL_ACCESS_COUNT},
    {"lifetime", "milliseconds", TP_MIB_TOTAL_LIFETIME},
};

static void memprof_free(void *data)
{
    tp_memprof *memprof = data;
    for (size_t i = 0; i < memprof->blocks.count; i++)
        tp_vec_free(&memprof->blocks.items[i].histogram);
    tp_vec_free(&memprof->blocks);
    tp_vec_free(&memprof->frames);
    tp_vec_free(&memprof->stacks);
    tp_vec_free(&memprof->segments);
    free(memprof);
}

const tp_memprof *tp_memprof_of(const tp_profile *profile)
{
    const tp_attachment *attachment = &profile->attachment;
    return attachment->kind && strcmp(attachment->kind, ATTACHMENT_KIND) == 0 ? attachment->data : NULL;
}

// The file records no paths. *main_region is the first region of the named binary, or else 0.
static tp_error *find_paths(const tp_read_context *reading, tp_profile *profile, uint32_t *main_region)
{
    uint32_t first = TP_NONE;
    tp_search search = {.binary = reading->binary, .folder = reading->folder};
    if (reading->binaries)
        TP_TRY(tp_guess_region_paths(reading->binaries, reading->context, &search, profile, &first));
    *main_region = first == TP_NONE ? 0 : first;
    // With build ids, symbolizing tells of a mismatch. Without them it would take any binary of the right size.
    if (first == TP_NONE && reading->binaries && reading->binary && tp_file_is_object(reading->binary) &&
        tp_memprof_of(profile)->version < 3 && !tp_binaries_trust_all(reading->binaries))
        return tp_error_new(TP_ERR_NOT_FOUND,
                            "%s matches none of its segments, which have no build ids and are matched by address, size "
                            "and calls; use the build that ran",
                            reading->binary);
    return NULL;
}

// A mapping for each region, in their order, except that the one of region `first` leads.
static tp_error *add_mappings(tp_builder *into, uint32_t first)
{
    tp_profile *profile = into->profile;
    for (uint32_t i = 0; i < profile->regions.count; i++) {
        const tp_region *region = &profile->regions.items[i == 0 ? first : i - (i <= first)];
        tp_mapping mapping = {.start = region->start,
                              .limit = region->limit,
                              .offset = region->offset,
                              .file = region->path,
                              .build_id = region->build_id};
        TP_TRY(tp_builder_add_mapping(into, mapping, NULL));
    }
    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        uint32_t region = location->origin.region;
        if (region != TP_NONE)
            location->mapping = region == first ? 0 : region + (region < first);
    }
    return NULL;
}

static tp_error *add_sample(const tp_memprof *memprof, const tp_memprof_block *block, const bool *in_runtime,
                            tp_u32_vec *kept, tp_builder *into)
{
    int64_t values[TP_COUNT_OF(columns)];
    for (size_t i = 0; i < TP_COUNT_OF(columns); i++) {
        values[i] = (int64_t)block->fields[columns[i].field];
        if (values[i] < 0)
            return tp_error_new(TP_ERR_MALFORMED, "%s overflows", tp_memprof_field_name(columns[i].field));
    }
    const tp_memprof_stack *stack = &memprof->stacks.items[block->stack];
    kept->count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t location = memprof->frames.items[stack->first_frame + i];
        if (!in_runtime[location])
            TP_TRY_ALLOC(tp_vec_push(kept, location));
    }
    return tp_builder_add_sample(into, (tp_new_sample){kept->items, kept->count, TP_NONE, values}, NULL);
}

static tp_error *add_samples(const tp_read_context *reading, const tp_memprof *memprof, tp_builder *into)
{
    TP_AUTO_FREE bool *in_runtime = calloc(into->profile->locations.count + 1, sizeof *in_runtime);
    TP_TRY_ALLOC(in_runtime);
    TP_TRY(tp_memprof_find_runtime(reading, into->profile, in_runtime));
    TP_AUTO_FREE tp_u32_vec kept = {0};
    for (size_t i = 0; i < memprof->blocks.count; i++) {
        tp_error *error = add_sample(memprof, &memprof->blocks.items[i], in_runtime, &kept, into);
        if (error)
            return tp_error_wrap(error, "block %zu", i + 1);
    }
    return NULL;
}

static tp_error *read_memprof(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    tp_profile *profile = into->profile;
    tp_memprof *memprof = calloc(1, sizeof *memprof);
    TP_TRY_ALLOC(memprof);
    profile->attachment = (tp_attachment){ATTACHMENT_KIND, memprof, memprof_free};
    TP_TRY(tp_memprof_parse(input, into, memprof));
    uint32_t main_region;
    TP_TRY(find_paths(reading, profile, &main_region));
    TP_TRY(add_mappings(into, main_region));

    for (size_t i = 0; i < TP_COUNT_OF(columns); i++)
        TP_TRY(tp_builder_add_sample_type(into, columns[i].type, columns[i].unit));
    TP_TRY(tp_builder_string(into, TP_STR("alloc_space"), &profile->default_sample_type));
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &profile->period_type));
    profile->period = 1;
    TP_TRY(add_samples(reading, memprof, into));
    return tp_set_drop_frames(into, TP_DROP_MEMPROF);
}

static tp_match sniff(tp_bytes input)
{
    return tp_memprof_has_magic(input) ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_memprof = {.name = "memprof", .sniff = sniff, .read = read_memprof};
