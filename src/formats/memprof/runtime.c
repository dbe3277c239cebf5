// SPDX-License-Identifier: Apache-2.0
// runtime.c - finds the frames of MemProf's own runtime, by the symbols of the binary that it is linked into.
#include "formats/memprof/runtime.h"

#include "binaries/locate.h"
#include "symbolize/resolver.h"

static bool is_runtime_symbol(const char *name)
{
    static const char *const prefixes[] = {
        "__interceptor_",
        "___interceptor_",
        "__memprof_",
        "_ZN9__memprof",
        "_ZN11__sanitizer",
        "_ZL20memprof_thread_start",
        "_Znwm",
        "_Znam", // the global operators new
        NULL,
    };
    return tp_str_starts_with_any(tp_str_of(name), prefixes);
}

// Lists the locations in the file of the first one. Every stack starts in the runtime, so that file holds it.
static tp_error *place_locations(const tp_read_context *reading, tp_profile *profile, uint32_t *binary,
                                 tp_u32_vec *locations, tp_u64_vec *addresses)
{
    TP_AUTO_TRANSLATOR *translator = NULL;
    tp_search search = {.binary = reading->binary, .folder = reading->folder};
    TP_TRY(tp_locate_early(reading->binaries, reading->context, &search, profile, &translator));
    const tp_region *regions = profile->regions.items, *home = &regions[profile->locations.items[0].origin.region];
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_origin *origin = &profile->locations.items[i].origin;
        if (origin->region == TP_NONE || regions[origin->region].build_id != home->build_id ||
            regions[origin->region].path != home->path)
            continue;
        tp_placement placement = {0};
        TP_TRY(tp_translate(translator, origin->region, origin->address, &placement));
        if (placement.miss || (*binary && placement.binary != *binary))
            continue;
        *binary = placement.binary;
        TP_TRY_ALLOC(tp_vec_push(locations, i) && tp_vec_push(addresses, placement.address));
    }
    return NULL;
}

tp_error *tp_memprof_find_runtime(const tp_read_context *reading, tp_profile *profile, bool *flags)
{
    if (!reading->binaries || profile->locations.count == 0 || profile->locations.items[0].origin.region == TP_NONE)
        return NULL;
    uint32_t binary = 0;
    TP_AUTO_FREE tp_u32_vec locations = {0};
    TP_AUTO_FREE tp_u64_vec addresses = {0};
    TP_TRY(place_locations(reading, profile, &binary, &locations, &addresses));
    if (!binary)
        return NULL;
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(tp_binaries_get(reading->binaries, binary), reading->context, &resolver));
    TP_AUTO_ARENA arena = {0};
    tp_resolution *found = TP_NEW(&arena, tp_resolution, locations.count);
    TP_TRY_ALLOC(found);
    tp_resolve_options options = {.symbols_only = true};
    TP_TRY(tp_resolve(reading->context, resolver, &options, addresses.items, addresses.count, &arena, found));
    for (size_t i = 0; i < locations.count; i++)
        flags[locations.items[i]] =
            found[i].frame_count && is_runtime_symbol(found[i].frames[found[i].frame_count - 1].name);
    return NULL;
}
