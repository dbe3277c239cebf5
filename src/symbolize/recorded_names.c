// SPDX-License-Identifier: Apache-2.0
// recorded_names.c - chooses between a binary and the names that an input itself prints.
#include "symbolize/recorded_names.h"

#include "binaries/miss.h"
#include "profile/recorded_names.h"
#include "symbolize/resolver.h"

// Go prints a generic function as F[...] where its symbol has the types, and leaves out the suffix of an ABI.
static tp_str plain_name(tp_str name)
{
    tp_str_eat_suffix(&name, ".abi0");
    return tp_str_head(name, tp_str_find_byte(name, '['));
}

static bool agrees(const tp_profile *profile, const tp_recorded_name *name, const tp_resolution *resolution)
{
    tp_str function = plain_name(tp_profile_string(profile, name->function));
    // Go leaves out inlined wrappers and frames of the runtime, so any frame at the address may be the one.
    for (size_t i = 0; i < resolution->frame_count; i++) {
        const tp_source_frame *frame = &resolution->frames[i];
        if (tp_str_equal(plain_name(tp_str_of(frame->name)), function) && (!frame->line || frame->line == name->line))
            return true;
    }
    return false;
}

// The text has no memory map, so the right binary too may fail to cover its addresses.
static bool refutes_binary(tp_miss miss)
{
    return miss != TP_MISS_NONE && miss != TP_MISS_UNMAPPED && miss != TP_MISS_ANONYMOUS && miss != TP_MISS_NO_PATH &&
           miss != TP_MISS_NOT_FOUND && miss != TP_MISS_OUTSIDE && miss != TP_MISS_AMBIGUOUS;
}

typedef struct {
    uint32_t binary; // of the first location that has one
    tp_miss refusal; // why a binary that was found is not used
    size_t checked, unplaced, contradicted;
} agreement;

static tp_error *compare(tp_binaries *binaries, const tp_context *context, const tp_profile *profile, agreement *out)
{
    const tp_recorded_names *recorded = tp_profile_recorded_names(profile);
    TP_AUTO_FREE tp_u64_vec addresses = {0};
    TP_AUTO_FREE tp_u32_vec names = {0};
    for (uint32_t i = 0; i < recorded->names.count; i++) {
        const tp_recorded_name *name = &recorded->names.items[i];
        if (i > 0 && name[-1].location == name->location)
            continue;
        tp_placement placement = profile->locations.items[name->location].placement;
        out->binary = out->binary ? out->binary : placement.binary;
        out->refusal = refutes_binary(placement.miss) ? placement.miss : out->refusal;
        if (placement.binary && placement.binary == out->binary)
            TP_TRY_ALLOC(tp_vec_push(&addresses, placement.address) && tp_vec_push(&names, i));
        else
            out->unplaced++;
    }
    if (!out->binary)
        return NULL;
    TP_CLEANUP(tp_arena_release) tp_arena arena = {0};
    tp_resolver *resolver;
    tp_resolution *resolutions = TP_NEW(&arena, tp_resolution, addresses.count);
    TP_TRY_ALLOC(resolutions);
    TP_TRY(tp_binary_resolver(tp_binaries_get(binaries, out->binary), context, &resolver));
    TP_TRY(tp_resolve(context, resolver, NULL, addresses.items, addresses.count, &arena, resolutions));
    out->checked = addresses.count;
    for (size_t i = 0; i < names.count; i++)
        out->contradicted += !agrees(profile, &recorded->names.items[names.items[i]], &resolutions[i]);
    return NULL;
}

tp_error *tp_weigh_recorded_names(tp_binaries *binaries, const tp_context *context, const char *input_name,
                                  tp_profile *profile)
{
    if (!tp_profile_recorded_names(profile))
        return NULL;
    agreement found = {0};
    TP_TRY(compare(binaries, context, profile, &found));
    if (found.refusal)
        TP_TRY(tp_warn_or_fail(context, "the binary does not match %s, whose own names are shown: %s", input_name,
                               tp_miss_text(found.refusal)));
    else if (found.contradicted)
        TP_TRY(tp_warn_or_fail(
            context,
            "%s does not match %s, whose own names are shown: the function or line differs at %zu of %zu addresses",
            tp_binaries_get(binaries, found.binary)->path, input_name, found.contradicted, found.checked));
    return found.contradicted || found.unplaced ? tp_use_recorded_names(context, profile) : NULL;
}
