// SPDX-License-Identifier: Apache-2.0
// evidence.c - picks a profile's return addresses in one file, and sets aside those with an excuse to follow no call.
#include "binaries/evidence.h"

#include "base/sort.h"
#include "object/go_table.h"

// In `callees`, beside the first location that was seen below this one.
#define NEVER_SEEN TP_NONE
#define IS_A_LEAF (TP_NONE - 1)

enum { MAX_SITES = 8192, FEW_PAGES = 256, NEAR = 4 };

typedef struct {
    uint64_t address; // in the file
    uint32_t location;
} site;

typedef TP_VEC(site) site_vec;

void tp_evidence_free(tp_evidence *evidence)
{
    tp_vec_free(&evidence->ends);
    tp_vec_free(&evidence->locations);
    tp_vec_free(&evidence->callees);
}

static tp_error *group_by_region(tp_evidence *evidence)
{
    const tp_profile *profile = evidence->profile;
    TP_TRY_ALLOC(tp_vec_reserve(&evidence->locations, profile->locations.count + 1));
    TP_TRY_ALLOC(tp_vec_append(&evidence->ends, NULL, profile->regions.count + 1));
    uint32_t *ends = evidence->ends.items;
    for (size_t i = 0; i < profile->locations.count; i++)
        if (profile->locations.items[i].origin.region != TP_NONE)
            ends[profile->locations.items[i].origin.region + 1]++;
    for (size_t region = 0; region < profile->regions.count; region++)
        ends[region + 1] += ends[region];
    for (uint32_t i = 0; i < profile->locations.count; i++)
        if (profile->locations.items[i].origin.region != TP_NONE)
            evidence->locations.items[ends[profile->locations.items[i].origin.region]++] = i;
    return NULL;
}

tp_error *tp_evidence_locations(tp_evidence *evidence, uint32_t region, const uint32_t **locations, size_t *count)
{
    if (!evidence->ends.count)
        TP_TRY(group_by_region(evidence));
    uint32_t first = region ? evidence->ends.items[region - 1] : 0;
    *locations = evidence->locations.items + first;
    *count = evidence->ends.items[region] - first;
    return NULL;
}

static tp_error *find_callees(tp_evidence *evidence)
{
    const tp_profile *profile = evidence->profile;
    if (evidence->callees.count)
        return NULL;
    TP_TRY_ALLOC(tp_vec_append(&evidence->callees, NULL, profile->locations.count));
    uint32_t *callees = evidence->callees.items;
    for (size_t i = 0; i < profile->locations.count; i++)
        callees[i] = NEVER_SEEN;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        const uint32_t *stack = tp_sample_stack(profile, sample);
        if (sample->depth)
            callees[stack[0]] = IS_A_LEAF;
        for (uint32_t depth = 1; depth < sample->depth; depth++)
            if (callees[stack[depth]] == NEVER_SEEN)
                callees[stack[depth]] = stack[depth - 1];
    }
    return NULL;
}

// Adds the witness's addresses that may be return addresses. *explained is false if the file cannot hold its code.
static tp_error *gather(tp_evidence *evidence, const tp_layout *layout, tp_witness witness, site_vec *sites,
                        bool *explained)
{
    const uint32_t *locations;
    size_t count, proposal_count;
    TP_TRY(tp_evidence_locations(evidence, witness.region, &locations, &count));
    const tp_proposal *proposals = tp_layout_proposals(layout, witness.in_layout, &proposal_count);
    // A region that spans the whole image fits a file of another build whenever their sizes agree.
    bool spans_image = proposal_count == 1 && proposals->rule == TP_BIAS_BY_SPAN && !proposals->segment;
    size_t in_data = 0;
    for (size_t i = 0; i < count; i++) {
        tp_origin origin = evidence->profile->locations.items[locations[i]].origin;
        tp_proposal choice;
        if (witness.is_anonymous ? !tp_layout_lend(layout, witness.in_layout, true, origin.address, &choice)
                                 : tp_layout_place(layout, witness.in_layout, origin.address, &choice) != TP_MISS_NONE)
            continue;
        if (choice.segment && !choice.segment->executable)
            in_data++;
        else if (origin.kind != TP_ADDRESS_EXACT)
            TP_TRY_ALLOC(tp_vec_push(sites, (site){origin.address - choice.bias, locations[i]}));
    }
    // Some are excused, since a broken chain of frame pointers can lead anywhere.
    *explained = witness.is_anonymous || !count || (proposal_count && !(spans_image && in_data > count / 8));
    return NULL;
}

static tp_error *sort_and_thin(site_vec *sites)
{
    TP_TRY_ALLOC(tp_sort_by_key(sites->items, sites->count, sizeof *sites->items));
    size_t kept = 0, stride = sites->count / MAX_SITES + 1;
    for (size_t i = 0; i < sites->count; i += stride)
        if (!kept || sites->items[kept - 1].address != sites->items[i].address)
            sites->items[kept++] = sites->items[i];
    sites->count = kept;
    return NULL;
}

typedef struct {
    const tp_context *context;
    tp_evidence *evidence;
    const tp_object *object;
    const tp_go_table *go_table; // or NULL
    site_vec sites;
} trial;

// Go's runtime makes up a return address for the caller of an inlined function. Both then lie in one function.
static tp_error *is_inline_mark(const trial *t, site at, uint32_t callee, bool *out)
{
    const tp_location *locations = t->evidence->profile->locations.items;
    uint64_t inner = at.address + (locations[callee].origin.address - locations[at.location].origin.address);
    TP_AUTO_FREE tp_go_frame_vec frames = {0};
    TP_TRY(tp_go_table_find(t->context, t->go_table, at.address, &frames));
    *out = frames.count && inner >= frames.items[0].entry && inner < frames.items[0].end;
    return NULL;
}

// Without frame pointers, a walk of the stack picks up stray words. Those that point at code are mostly pointers to
// functions, which x86 compilers align; and nothing above a word that points at no code can be trusted.
static bool may_be_stray(const trial *t, uint64_t return_address, uint32_t callee)
{
    const tp_profile *profile = t->evidence->profile;
    uint32_t region = profile->locations.items[callee].origin.region;
    bool is_x86 = t->object->machine == EM_X86_64 || t->object->machine == EM_386;
    return region == TP_NONE || !profile->regions.items[region].executable || (is_x86 && return_address % 16 == 0);
}

static tp_error *is_excused(const trial *t, site at, uint64_t step, bool follows_call, tp_map *charged, bool *out)
{
    const uint32_t *callees = t->evidence->callees.items;
    const tp_location *locations = t->evidence->profile->locations.items;
    uint32_t callee = callees[at.location];
    *out = callee >= IS_A_LEAF; // a leaf is no return address, nor always is a heap stack's first
    if (*out || follows_call)
        return NULL;
    if (may_be_stray(t, at.address + step, callee)) {
        *out = true;
    } else if (callees[callee] == IS_A_LEAF) {
        // Some unwinders repeat the leaf.
        *out = locations[at.location].origin.address - locations[callee].origin.address + NEAR <= 2 * NEAR;
    } else {
        // Above a signal's trampoline lie all the instructions that were interrupted. They count once.
        *out = tp_map_get(charged, callee) != TP_NONE;
        TP_TRY_ALLOC(tp_map_put(charged, callee, 0));
    }
    return !*out && t->go_table ? is_inline_mark(t, at, callee, out) : NULL;
}

// `step` is what the profile took off each return address.
static tp_error *weigh(const trial *t, uint64_t step, bool with_excuses, tp_call_evidence *out)
{
    TP_AUTO_FREE TP_VEC(tp_call_site) counted = {0};
    TP_AUTO_FREE tp_map charged = {0};
    for (size_t i = 0; i < t->sites.count; i++) {
        site at = t->sites.items[i];
        bool follows_call = tp_follows_call(t->object, at.address + step), excused = false;
        if (with_excuses)
            TP_TRY(is_excused(t, at, step, follows_call, &charged, &excused));
        if (!excused)
            TP_TRY_ALLOC(tp_vec_push(&counted, (tp_call_site){at.address, follows_call}));
    }
    *out = tp_weigh_call_sites(counted.items, counted.count, t->go_table != NULL);
    return NULL;
}

static tp_error *test_calls(trial *t, tp_call_evidence *out)
{
    TP_TRY(sort_and_thin(&t->sites));
    // Nearly always the file passes as it is, and the stacks need not be read.
    TP_TRY(weigh(t, 1, false, out));
    if (out->following >= out->tested - out->tested / 8 && out->verdict != TP_CALLS_DIFFER)
        return NULL;
    TP_TRY(find_callees(t->evidence));
    TP_TRY(tp_object_go_table(t->context, t->object, &t->go_table));
    TP_TRY(weigh(t, 1, true, out));
    // Some profilers leave return addresses as they are.
    tp_call_evidence unadjusted;
    TP_TRY(weigh(t, 0, true, &unadjusted));
    if (unadjusted.following > out->following)
        *out = unadjusted;
    return NULL;
}

tp_error *tp_evidence_examine(tp_evidence *evidence, const tp_context *context, const tp_layout *layout,
                              const tp_witness *witnesses, size_t count, tp_testimony *out)
{
    *out = (tp_testimony){.unexplained = TP_NONE};
    TP_AUTO_FREE site_vec sites = {0};
    for (uint32_t i = 0; i < count && out->unexplained == TP_NONE; i++) {
        bool explained;
        TP_TRY(gather(evidence, layout, witnesses[i], &sites, &explained));
        if (!explained)
            out->unexplained = i;
    }
    if (out->unexplained != TP_NONE || !tp_can_test_calls(layout->object))
        return NULL;
    trial t = {.context = context, .evidence = evidence, .object = layout->object, .sites = sites};
    TP_TRY(test_calls(&t, &out->calls));
    if (t.sites.count > FEW_PAGES)
        tp_object_drop_pages(t.object, t.object->bytes);
    return NULL;
}
