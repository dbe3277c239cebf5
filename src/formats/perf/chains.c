// SPDX-License-Identifier: Apache-2.0
// chains.c - puts a sample's stack together.
#include "formats/perf/chains.h"

typedef struct {
    tp_perf_user_stacks *stacks;
    tp_perf_process *process;
    tp_u32_vec *out;
    size_t first_user_frame; // in `out`, or SIZE_MAX
    uint64_t cookie;
    bool met_stray;
} walk;

// While the kernel carries out an exec, the user's registers are still those of the old program.
static const tp_address_map *user_map(const tp_perf_process *process, uint64_t leaf)
{
    return process->map_before_exec.root && !tp_address_map_find(&process->map, leaf) ? &process->map_before_exec
                                                                                      : &process->map;
}

static const tp_address_map *map_for(walk *w, unsigned mode, uint64_t leaf)
{
    static const tp_address_map nothing; // the maps of guests and hypervisors are unknown
    if (mode == PERF_MODE_KERNEL)
        return &w->stacks->locations->tasks->kernel;
    if (mode > PERF_MODE_USER)
        return &nothing;
    w->first_user_frame = w->out->count;
    return user_map(w->process, leaf);
}

static tp_error *add_frame(walk *w, const tp_address_map *map, uint64_t address, bool is_return)
{
    uint32_t location;
    TP_TRY(tp_perf_locate(w->stacks->locations, map, address, is_return, &location));
    TP_TRY_ALLOC(tp_vec_push(w->out, location));
    return NULL;
}

static bool is_other_marker(uint64_t entry)
{
    return entry == (uint64_t)PERF_CONTEXT_HYPERVISOR || entry == (uint64_t)PERF_CONTEXT_GUEST ||
           entry == (uint64_t)PERF_CONTEXT_GUEST_KERNEL || entry == (uint64_t)PERF_CONTEXT_GUEST_USER;
}

// Splits off the addresses before the next marker.
static tp_cursor take_addresses(tp_cursor *chain)
{
    // A marker has all bits set but some of the lowest twelve, which can be seen in either byte order.
    bool is_native = chain->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    const uint64_t low_bits = is_native ? 0xfff : __builtin_bswap64(0xfff);
    size_t size = 0, whole = tp_cursor_left(chain) / sizeof(uint64_t) * sizeof(uint64_t);
    for (uint64_t word; size < whole; size += sizeof word) {
        memcpy(&word, chain->pos + size, sizeof word);
        if ((word | low_bits) == UINT64_MAX)
            break;
    }
    return tp_cursor_take(chain, size);
}

static tp_error *add_addresses(walk *w, unsigned mode, tp_cursor addresses)
{
    tp_cursor leaf = addresses;
    const tp_address_map *map = map_for(w, mode, tp_cursor_u64(&leaf));
    tp_perf_locations *locations = w->stacks->locations;
    size_t first = w->out->count;
    if (mode != PERF_MODE_USER || w->process->runs_unmapped_code)
        return tp_perf_locate_chain(locations, map, addresses, w->out, NULL);
    TP_TRY(tp_perf_locate_chain(locations, map, addresses, w->out, &w->met_stray));
    if (w->out->count > first) {
        // Some runtimes end a whole chain with a return address of 0.
        tp_cursor_skip(&addresses, (w->out->count - first) * sizeof(uint64_t));
        w->met_stray = w->met_stray && tp_cursor_u64(&addresses) != 0;
        return NULL;
    }
    // Even the leaf is in no known code, so the recording lacks mappings, and cannot tell which words are stray.
    w->process->runs_unmapped_code = !w->process->map_before_exec.root;
    w->met_stray = false;
    return tp_perf_locate_chain(locations, map, addresses, w->out, NULL);
}

// A marker starts the addresses of each mode.
static tp_error *add_chain(walk *w, unsigned mode, tp_cursor chain)
{
    for (;;) {
        tp_cursor addresses = take_addresses(&chain);
        if (tp_cursor_left(&addresses))
            TP_TRY(add_addresses(w, mode, addresses));
        uint64_t marker = tp_cursor_u64(&chain);
        if (marker == (uint64_t)PERF_CONTEXT_KERNEL)
            mode = PERF_MODE_KERNEL;
        else if (marker == (uint64_t)PERF_CONTEXT_USER)
            mode = PERF_MODE_USER;
        else if (marker == (uint64_t)PERF_CONTEXT_USER_DEFERRED)
            w->cookie = tp_cursor_u64(&chain);
        else if (is_other_marker(marker))
            mode = PERF_MODE_HYPERVISOR;
        else // the end, or a stray frame pointer led to a small negative number, for which perf drops the whole chain
            return NULL;
    }
}

// --call-graph lbr: the CPU lists the calls that have not returned, each by the address of its instruction.
static tp_error *replace_callers_by_branches(walk *w, tp_cursor branches)
{
    w->out->count = w->first_user_frame + 1;
    while (tp_cursor_left(&branches)) {
        tp_cursor branch = tp_cursor_take(&branches, PERF_BRANCH_ENTRY_SIZE);
        TP_TRY(add_frame(w, &w->process->map, tp_cursor_u64(&branch), false));
    }
    return NULL;
}

static tp_error *insert_unsaved_caller(walk *w, const tp_frame_state *frame)
{
    size_t at = w->first_user_frame + 1;
    uint64_t address;
    TP_TRY(tp_perf_unsaved_return_address(w->stacks, &w->process->map, frame, w->out->items[at - 1], &address));
    if (!address)
        return NULL;
    TP_TRY(add_frame(w, &w->process->map, address, true));
    uint32_t *frames = w->out->items, caller = frames[--w->out->count];
    if (at < w->out->count && frames[at] == caller)
        return NULL;
    memmove(frames + at + 1, frames + at, (w->out->count++ - at) * sizeof *frames);
    frames[at] = caller;
    return NULL;
}

static tp_perf_stack_end end_of_chain(const walk *w, size_t max_stack)
{
    if (w->first_user_frame == SIZE_MAX || w->cookie || max_stack == 1)
        return TP_PERF_STACK_NONE;
    if (w->out->count == max_stack)
        return TP_PERF_STACK_FULL;
    if (w->out->count - w->first_user_frame == 1)
        return TP_PERF_STACK_NO_CALLER;
    return w->met_stray ? TP_PERF_STACK_STRAY_WORD : TP_PERF_STACK_WHOLE;
}

tp_error *tp_perf_sample_stack(tp_perf_user_stacks *stacks, tp_perf_process *process, const tp_perf_event *event,
                               const tp_perf_sample *sample, tp_u32_vec *out, tp_perf_chain_end *end)
{
    if (sample->mode == PERF_MODE_USER)
        process->map_before_exec = (tp_address_map){0};
    walk w = {.stacks = stacks, .process = process, .out = out, .first_user_frame = SIZE_MAX};
    size_t start = out->count;
    TP_TRY(add_chain(&w, sample->mode, sample->chain));
    *end = (tp_perf_chain_end){end_of_chain(&w, event->max_stack), w.cookie};

    tp_frame_state frame;
    bool has_frame = tp_perf_user_frame(stacks, event, sample, &frame);
    bool unwinds = has_frame && frame.pc && (event->sample_type & PERF_SAMPLE_STACK_USER) && !w.cookie &&
                   w.first_user_frame == SIZE_MAX;
    bool is_leaf_elsewhere = sample->mode == PERF_MODE_USER && (unwinds || w.cookie);
    if (out->count == start && sample->has_ip && !is_leaf_elsewhere)
        TP_TRY(add_frame(&w, map_for(&w, sample->mode, sample->ip), sample->ip, false));
    if (unwinds) {
        TP_TRY(tp_perf_unwind(stacks, user_map(process, frame.pc), &frame, out));
        end->kind = stacks->last_end;
        return NULL;
    }
    if (w.first_user_frame == SIZE_MAX)
        return NULL;
    if (event->branch_sample_type & PERF_BRANCH_CALL_STACK) {
        end->kind = TP_PERF_STACK_NONE;
        if (tp_cursor_left(&sample->branches))
            return replace_callers_by_branches(&w, sample->branches);
    }
    return has_frame && tp_cursor_left(&sample->chain) ? insert_unsaved_caller(&w, &frame) : NULL;
}

tp_error *tp_perf_deferred_stack(tp_perf_user_stacks *stacks, tp_perf_process *process, tp_cursor chain,
                                 tp_u32_vec *out, tp_perf_stack_end *end)
{
    walk w = {.stacks = stacks, .process = process, .out = out, .first_user_frame = SIZE_MAX};
    TP_TRY(add_chain(&w, PERF_MODE_USER, chain));
    *end = end_of_chain(&w, SIZE_MAX);
    return NULL;
}
