// SPDX-License-Identifier: Apache-2.0
// bundle.c - keeps the bundles that were read, and finds what they hold.
#include "binaries/bundle.h"

#include "base/sort.h"
#include "binaries/cache.h"

static int compare_sources(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(((const tp_bundled_source *)a)->path, ((const tp_bundled_source *)b)->path);
}

void tp_bundle_sort_sources(tp_bundle *bundle)
{
    tp_sort(bundle->sources, bundle->source_count, sizeof *bundle->sources, compare_sources, NULL);
}

static int compare_with_source(const void *path, const void *source)
{
    return tp_str_compare(*(const tp_str *)path, tp_str_of(((const tp_bundled_source *)source)->path));
}

const tp_bundled_source *tp_bundle_find_source(const tp_bundle *bundle, tp_str path)
{
    return bsearch(&path, bundle->sources, bundle->source_count, sizeof *bundle->sources, compare_with_source);
}

static tp_error *add_sites(tp_binaries *cache, tp_arena *arena, tp_bundle *bundle, tp_profile *profile)
{
    TP_HOLD(&cache->lock);
    if (cache->sites.count + profile->locations.count > TP_MOST_BUNDLE_SITES)
        return tp_error_new(TP_ERR_LIMIT, "the bundles have more than %d locations together", TP_MOST_BUNDLE_SITES);
    TP_TRY_ALLOC(tp_vec_reserve(&cache->sites, profile->locations.count));
    tp_arena_adopt(&cache->arena, arena);
    for (size_t i = 0; i < profile->locations.count; i++) {
        bundle->sites[i].bundle = bundle;
        cache->sites.items[cache->sites.count++] = &bundle->sites[i];
        profile->locations.items[i].origin.bundle_site = cache->sites.count & TP_MOST_BUNDLE_SITES;
    }
    return NULL;
}

tp_error *tp_binaries_adopt_bundle(tp_binaries *binaries, tp_arena *arena, tp_bundle *bundle, bool may_search,
                                   tp_profile *profile)
{
    uint32_t module = 0;
    if (!may_search)
        TP_TRY(tp_cache_add_module(binaries, &(tp_module){.failure.miss = TP_MISS_BUNDLED}, &module));
    for (size_t i = 0; i < profile->regions.count; i++)
        profile->regions.items[i].module = module;
    return add_sites(binaries, arena, bundle, profile);
}

const tp_bundle_site *tp_binaries_site(tp_binaries *binaries, const tp_location *location)
{
    if (!binaries || !location->origin.bundle_site)
        return NULL;
    TP_HOLD(&binaries->lock);
    return binaries->sites.items[location->origin.bundle_site - 1];
}
