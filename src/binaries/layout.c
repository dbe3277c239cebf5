// SPDX-License-Identifier: Apache-2.0
// layout.c - chooses among the biases that a file's segments propose.
#include "binaries/layout.h"

#include "base/sort.h"
#include "binaries/proposals.h"

static const struct {
    const char *name, *text;
} rules[] = {
    [TP_BIAS_BY_OFFSET] = {"offset", "the mapping's file offset lies in the segment"},
    [TP_BIAS_BY_SPAN] = {"span", "the mapping spans several segments"},
    [TP_BIAS_BY_SIZE] = {"size", "the debug file's code segment has the mapping's size"},
    [TP_BIAS_BY_NEIGHBOUR] = {"neighbour", "the file's other mappings settle it"},
    [TP_BIAS_STATED] = {"stated", "the profile records it"},
    [TP_BIAS_ZERO] = {"zero", "the addresses are the file's own"},
    [TP_BIAS_BY_IMAGE_BASE] = {"image-base", "the mapping is measured from the image base"},
    [TP_BIAS_BY_SYMBOL] = {"kernel-symbol", "the mapping starts at a symbol of the kernel"},
    [TP_BIAS_BY_START] = {"module-start", "the module's code starts with the mapping"},
};

const char *tp_bias_rule_name(tp_bias_rule rule)
{
    return rules[rule].name;
}

const char *tp_bias_rule_text(tp_bias_rule rule)
{
    return rules[rule].text;
}

void tp_layout_free(tp_layout *layout)
{
    tp_vec_free(&layout->proposals);
    tp_vec_free(&layout->ends);
}

bool tp_region_is_whole_space(const tp_region *region)
{
    return !region->has_bias && !region->start && !region->offset && (!region->limit || region->limit == UINT64_MAX);
}

const tp_proposal *tp_layout_proposals(const tp_layout *layout, size_t region, size_t *count)
{
    size_t first = region ? layout->ends.items[region - 1] : 0;
    *count = layout->ends.items[region] - first;
    return *count ? layout->proposals.items + first : NULL;
}

tp_error *tp_layout_add_region(tp_layout *layout, const tp_proposal *proposal)
{
    TP_TRY_ALLOC(!proposal || tp_vec_push(&layout->proposals, *proposal));
    TP_TRY_ALLOC(tp_vec_push(&layout->ends, (uint32_t)layout->proposals.count));
    return NULL;
}

static bool repeats_bias(const tp_proposal *proposals, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (proposals[i].bias == proposals[index].bias)
            return true;
    return false;
}

static tp_error *count_votes(tp_layout *layout)
{
    TP_AUTO_FREE tp_map votes = {0};
    for (size_t region = 0, count; region < layout->ends.count; region++) {
        const tp_proposal *proposals = tp_layout_proposals(layout, region, &count);
        for (size_t i = 0; i < count; i++) {
            uint32_t before = tp_map_get(&votes, proposals[i].bias);
            if (!repeats_bias(proposals, i))
                TP_TRY_ALLOC(tp_map_put(&votes, proposals[i].bias, before == TP_NONE ? 1 : before + 1));
        }
    }
    for (size_t i = 0; i < layout->proposals.count; i++) {
        layout->proposals.items[i].votes = tp_map_get(&votes, layout->proposals.items[i].bias);
        layout->most_votes = TP_MAX(layout->most_votes, layout->proposals.items[i].votes);
    }
    return NULL;
}

tp_error *tp_layout_build(tp_layout *layout, const tp_object *object, const tp_region *regions, size_t count,
                          bool certain)
{
    layout->object = object;
    TP_TRY(tp_propose_biases(layout, regions, count, certain));
    return count_votes(layout);
}

// Whether the proposal puts the address in the file, and if so in which segment.
static bool holds(const tp_object *object, tp_proposal *proposal, uint64_t address)
{
    uint64_t linked = address - proposal->bias;
    if (proposal->segment)
        return linked - proposal->segment->address < proposal->segment->memory_size;
    if (!object)
        return true;
    if (object->type == TP_OBJECT_RELOCATABLE)
        return tp_object_is_code(object, linked); // the kernel puts a module's data elsewhere
    proposal->segment = tp_object_segment_at(object, linked);
    return proposal->segment != NULL;
}

// The best proposal so far. Votes decide, and then an exact fit beats a region that runs over several segments.
typedef struct {
    tp_proposal best;
    bool found, tied;
} election;

static uint64_t strength(const tp_proposal *proposal)
{
    return (uint64_t)proposal->votes * 2 + (proposal->rule != TP_BIAS_BY_SPAN);
}

static void nominate(election *e, const tp_proposal *proposal)
{
    if (!e->found || strength(proposal) > strength(&e->best))
        *e = (election){.best = *proposal, .found = true};
    else if (strength(proposal) == strength(&e->best) && proposal->bias != e->best.bias)
        e->tied = true;
}

tp_miss tp_layout_place(const tp_layout *layout, size_t region, uint64_t address, tp_proposal *out)
{
    size_t count;
    const tp_proposal *proposals = tp_layout_proposals(layout, region, &count);
    if (!count)
        return layout->object && tp_has_lost_offsets(layout->object) ? TP_MISS_OFFSETS_LOST : TP_MISS_LAYOUT;
    election e = {0};
    for (size_t i = 0; i < count; i++) {
        tp_proposal proposal = proposals[i];
        if (holds(layout->object, &proposal, address))
            nominate(&e, &proposal);
    }
    if (!e.found || e.tied)
        return e.found ? TP_MISS_AMBIGUOUS : TP_MISS_OUTSIDE;
    *out = e.best;
    return TP_MISS_NONE;
}

bool tp_layout_lend(const tp_layout *layout, size_t region, bool executable, uint64_t address, tp_proposal *out)
{
    size_t count;
    const tp_proposal *proposals = tp_layout_proposals(layout, region, &count);
    election e = {0};
    for (size_t i = 0; i < count; i++)
        nominate(&e, &proposals[i]);
    if (!e.found || e.tied || !layout->object)
        return false;
    // A lone region of data may be the program reading the file, not the loader's work.
    if (!executable && e.best.votes == 1 && layout->most_votes > 1)
        return false;
    *out = (tp_proposal){.bias = e.best.bias, .rule = TP_BIAS_BY_NEIGHBOUR, .votes = e.best.votes};
    return holds(layout->object, out, address);
}
