// SPDX-License-Identifier: Apache-2.0
// planted_returns.c - finds the return addresses that lie at a function's first byte and follow no call.
#include "symbolize/planted_returns.h"

#include "binaries/call_sites.h"
#include "object/function_bounds.h"

enum { LONGEST_LEAD_IN = 4 }; // the entry of a signal trampoline starts this much early at most

typedef enum { PUSHED_BY_CALL, PLANTED, PLANTED_IF_FIRST_BYTE } verdict;

// Reading the code costs page faults, so that comes last.
static verdict judge_by_unwind_tables(const tp_object *object, const tp_function_bounds *bounds, uint64_t target)
{
    tp_function_range range;
    bool has_entry = tp_function_bounds_find(bounds, target, &range);
    if (has_entry && range.is_signal_frame && target - range.start <= LONGEST_LEAD_IN)
        return PLANTED;
    if ((has_entry && range.start < target) || !tp_can_test_calls(object) || tp_follows_call(object, target))
        return PUSHED_BY_CALL;
    return has_entry ? PLANTED : PLANTED_IF_FIRST_BYTE;
}

static bool lies_in_symbol(const tp_resolution *resolution, uint64_t address)
{
    return address - resolution->symbol_address < resolution->symbol_size;
}

static bool starts_at(const tp_resolution *resolution, uint64_t address)
{
    return resolution->frame_count && resolution->frames[resolution->frame_count - 1].start_address == address;
}

tp_error *tp_resolve_planted_returns(const tp_context *context, const tp_resolved_batch *batch, tp_arena *arena)
{
    typedef struct {
        size_t index;
        verdict verdict;
    } suspect;
    TP_AUTO_FREE TP_VEC(suspect) suspects = {0};
    TP_AUTO_FREE tp_u64_vec targets = {0};
    const tp_function_bounds *bounds = NULL;
    for (size_t i = 0; batch->object && i < batch->count; i++) {
        uint64_t target = batch->addresses[i] + 1;
        if (!batch->is_return[i] || lies_in_symbol(&batch->resolutions[i], target))
            continue;
        if (!bounds)
            TP_TRY(tp_object_function_bounds(context, batch->object, &bounds));
        suspect found = {i, judge_by_unwind_tables(batch->object, bounds, target)};
        if (found.verdict != PUSHED_BY_CALL)
            TP_TRY_ALLOC(tp_vec_push(&suspects, found) && tp_vec_push(&targets, target));
    }
    if (!suspects.count)
        return NULL;

    tp_resolution *again = TP_NEW(arena, tp_resolution, targets.count);
    TP_TRY_ALLOC(again);
    TP_TRY(tp_resolve(context, batch->resolver, batch->options, targets.items, targets.count, arena, again));
    for (size_t i = 0; i < suspects.count; i++) {
        if (suspects.items[i].verdict == PLANTED || starts_at(&again[i], targets.items[i])) {
            batch->addresses[suspects.items[i].index] = targets.items[i];
            batch->resolutions[suspects.items[i].index] = again[i];
        }
    }
    return NULL;
}
