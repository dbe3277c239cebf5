// SPDX-License-Identifier: Apache-2.0
// files.c - retraces, for each file of a profile, how its addresses were placed and named.
#include "base/sort.h"
#include "report/explain/explanation.h"

typedef struct {
    uint64_t file;
    uint32_t location;
} member;

static bool is_same_row(const tp_explained_mapping *a, const tp_explained_mapping *b)
{
    return a->region->start == b->region->start && a->region->limit == b->region->limit &&
           a->region->offset == b->region->offset && a->placed == b->placed && a->choice.bias == b->choice.bias &&
           a->choice.segment == b->choice.segment;
}

static tp_error *count_in_mapping(tp_explanation *e, const tp_location *location, tp_index *rows,
                                  tp_explained_file *file)
{
    if (location->origin.region == TP_NONE)
        return NULL;
    tp_translation way;
    TP_TRY(tp_translate_in_detail(e->translator, location->origin.region, location->origin.address,
                                  location->origin.kind != TP_ADDRESS_UNKNOWN, &way));
    tp_explained_mapping row = {.region = &e->request->profile->regions.items[location->origin.region], .locations = 1};
    row.placed = way.placement.binary != 0;
    if (row.placed)
        row.choice = way.choice;
    uint64_t hash = tp_hash_mix(tp_hash_mix(tp_hash_mix(0, row.region->start), row.region->limit), row.choice.bias);
    tp_probe probe = tp_index_probe(rows, hash);
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;) {
        if (is_same_row(&file->mappings.items[at], &row)) {
            file->mappings.items[at].locations++;
            return NULL;
        }
    }
    TP_TRY_ALLOC(tp_index_add(rows, hash, (uint32_t)file->mappings.count) && tp_vec_push(&file->mappings, row));
    return NULL;
}

static bool has_line(const tp_profile *profile, const tp_location *location)
{
    return location->line_count && profile->lines.items[location->first_line].line;
}

// The profile does not keep where each name came from, so its addresses are resolved again.
static tp_error *count_sources(tp_explanation *e, const member *members, size_t count, tp_explained_file *file)
{
    const tp_profile *profile = e->request->profile;
    TP_AUTO_FREE tp_u64_vec addresses = {0};
    tp_resolve_options options = {.symbols_only = true};
    for (size_t i = 0; i < count; i++) {
        const tp_location *location = &profile->locations.items[members[i].location];
        if (location->placement.binary && !location->placement.miss) {
            TP_TRY_ALLOC(tp_vec_push(&addresses, location->placement.address));
            options.symbols_only &= !has_line(profile, location);
        } else if (tp_location_has_name(profile, location)) {
            file->names[TP_NAME_NONE]++;
            file->lines[TP_NAME_NONE] += has_line(profile, location);
        }
    }
    if (!addresses.count)
        return NULL;
    const tp_context *context = e->request->context;
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(tp_binaries_get(e->request->binaries, file->coverage.binary), context, &resolver));
    TP_AUTO_ARENA scratch = {0};
    tp_resolution *resolutions = TP_NEW(&scratch, tp_resolution, addresses.count);
    TP_TRY_ALLOC(resolutions);
    TP_TRY(tp_resolve(context, resolver, &options, addresses.items, addresses.count, &scratch, resolutions));
    for (size_t i = 0; i < addresses.count; i++) {
        file->names[resolutions[i].name_source] += resolutions[i].name_source != TP_NAME_NONE;
        file->lines[resolutions[i].line_source] += resolutions[i].line_source != TP_NAME_NONE;
    }
    return NULL;
}

static int compare_mappings(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_explained_mapping *first = a, *second = b;
    const uint64_t keys[][2] = {
        {first->region->start, second->region->start},
        {first->region->limit, second->region->limit},
        {first->region->offset, second->region->offset},
        {second->placed, first->placed},
        {first->choice.bias, second->choice.bias},
        {first->choice.segment ? first->choice.segment->address : 0,
         second->choice.segment ? second->choice.segment->address : 0},
    };
    for (size_t i = 0; i < TP_COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return TP_COMPARE(keys[i][0], keys[i][1]);
    return 0;
}

static tp_error *explain_file(tp_explanation *e, const member *members, size_t count, tp_explained_file *file)
{
    const tp_location *locations = e->request->profile->locations.items;
    // Moved text is in a region without a name; the search was made for a neighbour.
    tp_location model = locations[file->coverage.location];
    tp_translation way;
    TP_TRY(tp_translate_in_detail(e->translator, model.origin.region, model.origin.address, false, &way));
    if (model.placement.binary)
        model.origin.region = way.owner;
    TP_TRY(tp_explain_search(e, &model, way.module, &file->search));

    TP_AUTO_FREE tp_index rows = {0};
    for (size_t i = 0; i < count; i++)
        TP_TRY(count_in_mapping(e, &locations[members[i].location], &rows, file));
    tp_sort(file->mappings.items, file->mappings.count, sizeof *file->mappings.items, compare_mappings, NULL);
    TP_TRY(count_sources(e, members, count, file));
    for (tp_miss miss = TP_MISS_NONE; miss < TP_MISS_COUNT; miss++) {
        if (!file->coverage.misses[miss])
            continue;
        tp_explained_gap *gap = &file->gaps[file->gap_count++];
        TP_TRY(tp_explain_gap(e, &model, way.module, miss, gap));
        gap->locations = file->coverage.misses[miss];
    }
    return NULL;
}

static int compare_files(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_explained_file *first = a, *second = b;
    if (first->coverage.share != second->coverage.share)
        return TP_COMPARE(second->coverage.share, first->coverage.share);
    if (first->coverage.leaf_share != second->coverage.leaf_share)
        return TP_COMPARE(second->coverage.leaf_share, first->coverage.leaf_share);
    return TP_COMPARE(first->coverage.location, second->coverage.location);
}

tp_error *tp_explain_files(tp_explanation *explanation)
{
    const tp_profile *profile = explanation->request->profile;
    uint32_t column;
    TP_TRY(tp_profile_find_column(profile, explanation->request->query->sample_index, &column));
    explanation->sample_type = tp_profile_string(profile, profile->sample_types.items[column].type).data;
    explanation->named_share = tp_named_share(profile, column);
    TP_AUTO_COVERAGE coverage = {0};
    TP_TRY(tp_measure_coverage(profile, column, false, &coverage));

    member *members = TP_NEW(&explanation->arena, member, profile->locations.count);
    TP_TRY_ALLOC(members && tp_vec_append(&explanation->files, NULL, coverage.files.count));
    for (uint32_t i = 0; i < profile->locations.count; i++)
        members[i] = (member){coverage.file_of.items[i], i};
    TP_TRY_ALLOC(tp_sort_by_key(members, profile->locations.count, sizeof *members));
    for (size_t i = 0; i < coverage.files.count; i++) {
        tp_explained_file *file = &explanation->files.items[i];
        file->coverage = coverage.files.items[i];
        TP_TRY(explain_file(explanation, members, file->coverage.locations, file));
        members += file->coverage.locations;
    }
    tp_sort(explanation->files.items, explanation->files.count, sizeof *explanation->files.items, compare_files, NULL);
    return NULL;
}
