// SPDX-License-Identifier: Apache-2.0
// stack_check.c - counts broken stacks, and chooses the remedy.
#include "formats/perf/stack_check.h"

// A few chains of any program break, in its loader and in the C library.
enum { TOLERATED_CHAINS = 9, TOLERATED_PERCENT_OF_CHAINS = 5, TOLERATED_PERCENT_OF_COPIES = 1 };

// The root of most of a thread's stacks so far, by a running majority vote.
typedef struct tp_perf_usual_root {
    uint32_t location;
    uint64_t lead;
} usual_root;

tp_error *tp_perf_stack_check_add(tp_perf_stack_check *check, uint32_t thread, uint32_t root, tp_perf_stack_end end)
{
    if (end == TP_PERF_STACK_NONE)
        return NULL;
    check->count++;
    if (end != TP_PERF_STACK_WHOLE && end != TP_PERF_STACK_STRAY_WORD && end != TP_PERF_STACK_BARE_CALLER) {
        check->broken[end]++;
        return NULL;
    }
    if (thread >= check->usual_roots.count)
        TP_TRY_ALLOC(tp_vec_append(&check->usual_roots, NULL, thread + 1 - check->usual_roots.count));
    usual_root *usual = &check->usual_roots.items[thread];
    if (usual->lead == 0)
        usual->location = root;
    if (usual->location == root) {
        usual->lead++;
    } else {
        usual->lead--;
        check->broken[end] += end != TP_PERF_STACK_WHOLE;
    }
    return NULL;
}

tp_error *tp_perf_stack_check_finish(const tp_perf_stack_check *check, tp_builder *builder)
{
    uint64_t without_pointers = check->broken[TP_PERF_STACK_NO_CALLER] + check->broken[TP_PERF_STACK_STRAY_WORD];
    uint64_t full = check->broken[TP_PERF_STACK_FULL], past_copy = check->broken[TP_PERF_STACK_PAST_COPY];
    uint64_t bare = check->broken[TP_PERF_STACK_BARE_LEAF] + check->broken[TP_PERF_STACK_BARE_CALLER];
    uint64_t chains = without_pointers + full + bare;
    const char *remedy = NULL;
    if (past_copy > chains && past_copy * 100 > check->count * TOLERATED_PERCENT_OF_COPIES)
        remedy = "copy more of each stack, with perf record --call-graph dwarf,65528";
    else if (chains > TOLERATED_CHAINS && chains * 100 > check->count * TOLERATED_PERCENT_OF_CHAINS)
        remedy = bare > full + without_pointers ? "build with -g, since the code has no unwind tables in .eh_frame or "
                                                  ".debug_frame (Arm's .ARM.exidx is not read)"
                 : full > without_pointers
                     ? "raise the setting kernel.perf_event_max_stack, or use perf record --call-graph dwarf,65528"
                     : "use perf record --call-graph dwarf, or build with -fno-omit-frame-pointer";
    if (!remedy)
        return NULL;
    tp_input *input = tp_builder_input(builder);
    input->stack_count = check->count;
    input->broken_stack_count = chains + past_copy;
    return tp_builder_string(builder, tp_str_of(remedy), &input->broken_stack_remedy);
}

void tp_perf_stack_check_free(tp_perf_stack_check *check)
{
    tp_vec_free(&check->usual_roots);
}
