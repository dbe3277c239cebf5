// SPDX-License-Identifier: Apache-2.0
// stacks.c - groups a profile's locations by region, and notes which call which.
#include "binaries/stacks.h"

#include <math.h>

#include "base/sort.h"

enum { SURVEYED_STACKS = 4096, SURVEYED_DEPTH = 64, STACKS_PER_BROKEN_ONE = 20 };

void tp_stack_facts_free(tp_stack_facts *facts)
{
    tp_vec_free(&facts->ends);
    tp_vec_free(&facts->locations);
    tp_vec_free(&facts->callees);
    tp_vec_free(&facts->has_context);
    tp_vec_free(&facts->calls);
}

static tp_error *group_by_region(tp_stack_facts *facts)
{
    const tp_profile *profile = facts->profile;
    TP_TRY_ALLOC(tp_vec_reserve(&facts->locations, profile->locations.count + 1));
    TP_TRY_ALLOC(tp_vec_append(&facts->ends, NULL, profile->regions.count + 1));
    uint32_t *ends = facts->ends.items;
    for (size_t i = 0; i < profile->locations.count; i++)
        if (profile->locations.items[i].origin.region != TP_NONE)
            ends[profile->locations.items[i].origin.region + 1]++;
    for (size_t region = 0; region < profile->regions.count; region++)
        ends[region + 1] += ends[region];
    for (uint32_t i = 0; i < profile->locations.count; i++)
        if (profile->locations.items[i].origin.region != TP_NONE)
            facts->locations.items[ends[profile->locations.items[i].origin.region]++] = i;
    return NULL;
}

tp_error *tp_locations_in_region(tp_stack_facts *facts, uint32_t region, const uint32_t **locations, size_t *count)
{
    if (!facts->ends.count)
        TP_TRY(group_by_region(facts));
    uint32_t first = region ? facts->ends.items[region - 1] : 0;
    *locations = facts->locations.items + first;
    *count = facts->ends.items[region] - first;
    return NULL;
}

tp_error *tp_find_callees(tp_stack_facts *facts)
{
    const tp_profile *profile = facts->profile;
    if (facts->callees.count)
        return NULL;
    TP_TRY_ALLOC(tp_vec_append(&facts->callees, NULL, profile->locations.count));
    uint32_t *callees = facts->callees.items;
    for (size_t i = 0; i < profile->locations.count; i++)
        callees[i] = TP_NEVER_SEEN;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        const uint32_t *stack = tp_sample_stack(profile, sample);
        if (sample->depth)
            callees[stack[0]] = TP_IS_A_LEAF;
        for (uint32_t depth = 1; depth < sample->depth; depth++)
            if (callees[stack[depth]] == TP_NEVER_SEEN)
                callees[stack[depth]] = stack[depth - 1];
    }
    return NULL;
}

bool tp_is_in_code_region(const tp_profile *profile, uint32_t location)
{
    uint32_t region = profile->locations.items[location].origin.region;
    return region != TP_NONE && profile->regions.items[region].executable;
}

static tp_error *survey_stack(tp_stack_facts *facts, const tp_sample *sample, bool *is_broken)
{
    const tp_profile *profile = facts->profile;
    const tp_location *locations = profile->locations.items;
    const uint32_t *stack = tp_sample_stack(profile, sample);
    uint32_t depth = TP_MIN(sample->depth, (uint32_t)SURVEYED_DEPTH), in_code = 0;
    while (in_code < depth && tp_is_in_code_region(profile, stack[in_code]))
        in_code++;
    // Even a sound walk may end in one stray word, above the start of a thread. It does not end at the leaf.
    *is_broken = in_code + 1 < depth || in_code < 2 || (in_code == 2 && depth == 3);
    for (uint32_t i = 0; i + 1 < in_code; i++) {
        facts->has_context.items[stack[i]] = true;
        if (locations[stack[i]].origin.region == locations[stack[i + 1]].origin.region)
            TP_TRY_ALLOC(tp_vec_push(&facts->calls, (uint64_t)stack[i + 1] << 32 | stack[i]));
    }
    return NULL;
}

tp_error *tp_survey_stacks(tp_stack_facts *facts)
{
    const tp_profile *profile = facts->profile;
    if (facts->is_surveyed)
        return NULL;
    TP_TRY_ALLOC(tp_vec_append(&facts->has_context, NULL, profile->locations.count));
    for (size_t i = 0; i < profile->locations.count && !facts->has_exact_addresses; i++)
        facts->has_exact_addresses = profile->locations.items[i].origin.kind == TP_ADDRESS_EXACT;
    double surveyed = 0, broken = 0;
    size_t kept = 0;
    for (size_t i = 0; i < profile->samples.count; i += profile->samples.count / SURVEYED_STACKS + 1) {
        bool is_broken;
        TP_TRY(survey_stack(facts, &profile->samples.items[i], &is_broken));
        double weight = 0;
        for (size_t column = 0; column < profile->sample_types.count; column++)
            weight = fmax(weight, fabs((double)tp_sample_values(profile, i)[column]));
        surveyed += weight;
        broken += is_broken ? weight : 0;
    }
    facts->are_clean = broken * STACKS_PER_BROKEN_ONE <= surveyed;
    TP_TRY_ALLOC(tp_sort_by_key(facts->calls.items, facts->calls.count, sizeof *facts->calls.items));
    for (size_t i = 0; i < facts->calls.count; i++)
        if (!kept || facts->calls.items[kept - 1] != facts->calls.items[i])
            facts->calls.items[kept++] = facts->calls.items[i];
    facts->calls.count = kept;
    facts->is_surveyed = true;
    return NULL;
}
