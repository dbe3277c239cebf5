// SPDX-License-Identifier: Apache-2.0
// address.c - takes one address through every step from its mapping to its frames.
#include "object/demangle.h"
#include "report/explain/explanation.h"

enum { MAX_PROCESSES = 16 };

static tp_error *demangle_frames(tp_explanation *e, tp_explained_address *out)
{
    out->names = TP_NEW(&e->arena, const char *, out->resolution.frame_count);
    TP_TRY_ALLOC(out->names);
    TP_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < out->resolution.frame_count; i++) {
        name.size = 0;
        tp_demangle(tp_str_of(out->resolution.frames[i].name), TP_DEMANGLE_SHORT, &name);
        TP_TRY(tp_buffer_finish(&name));
        out->names[i] = tp_arena_string(&e->arena, tp_buffer_str(&name));
        TP_TRY_ALLOC(out->names[i]);
    }
    return NULL;
}

static tp_error *resolve(tp_explanation *e, const tp_binary *binary, tp_explained_address *out)
{
    const tp_context *context = e->request->context;
    const tp_section *section = binary->object ? tp_object_section_at(binary->object, out->file_address) : NULL;
    out->section = section ? section->name : NULL;
    out->has_call_verdict = out->is_return && binary->object && tp_can_test_calls(binary->object);
    out->follows_call = out->has_call_verdict && tp_follows_call(binary->object, out->file_address + 1);
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(binary, context, &resolver));
    TP_TRY(tp_resolve(context, resolver, NULL, &out->file_address, 1, &e->arena, &out->resolution));
    return demangle_frames(e, out);
}

static tp_error *explain_origin(tp_explanation *e, tp_origin origin, bool is_sampled)
{
    tp_explained_address entry = {
        .address = origin.address, .is_return = origin.kind == TP_ADDRESS_RETURN, .is_sampled = is_sampled};
    tp_translation way;
    TP_TRY(
        tp_translate_in_detail(e->translator, origin.region, origin.address, origin.kind != TP_ADDRESS_UNKNOWN, &way));
    tp_location model = {.mapping = TP_NONE, .origin = {origin.address, way.owner}, .placement = way.placement};
    TP_TRY(tp_explain_search(e, &model, way.module, &entry.search));
    if (origin.region != TP_NONE)
        entry.mapping.region = &e->request->profile->regions.items[origin.region];
    tp_miss miss = way.placement.miss;
    if (way.placement.binary) {
        entry.mapping.placed = true;
        entry.mapping.choice = way.choice;
        entry.file_address = way.placement.address;
        TP_TRY(resolve(e, entry.search.binary, &entry));
        miss = entry.resolution.unresolved ? TP_MISS_NO_SYMBOL : TP_MISS_NONE;
    }
    if (miss)
        TP_TRY(tp_explain_gap(e, &model, way.module, miss, &entry.gap));
    if (miss == TP_MISS_UNMAPPED && !is_sampled)
        entry.gap.remedy = "give an address as -raw shows it; `trueprof symbolize` takes a file's own addresses";
    TP_TRY_ALLOC(tp_vec_push(&e->addresses, entry));
    return NULL;
}

// Reports show a location's address, and the profile's own text has the return address.
static bool is_known_as(const tp_location *location, uint64_t address, bool as_recorded)
{
    if (as_recorded)
        return location->origin.kind == TP_ADDRESS_RETURN && location->origin.address + 1 == address;
    return location->address == address || location->origin.address == address;
}

tp_error *tp_explain_address(tp_explanation *explanation, uint64_t address)
{
    const tp_profile *profile = explanation->request->profile;
    const size_t *found = &explanation->addresses.count;
    for (int as_recorded = 0; as_recorded < 2 && !*found; as_recorded++)
        for (size_t i = 0; i < profile->locations.count && *found < MAX_PROCESSES; i++)
            if (is_known_as(&profile->locations.items[i], address, as_recorded))
                TP_TRY(explain_origin(explanation, profile->locations.items[i].origin, true));
    if (*found)
        return NULL;
    for (uint32_t i = 0; i < profile->regions.count && *found < MAX_PROCESSES; i++) {
        const tp_region *region = &profile->regions.items[i];
        if ((address >= region->start && address < region->limit) || tp_region_is_whole_space(region))
            TP_TRY(explain_origin(explanation, (tp_origin){address, i}, false));
    }
    return *found ? NULL : explain_origin(explanation, (tp_origin){address, TP_NONE}, false);
}
