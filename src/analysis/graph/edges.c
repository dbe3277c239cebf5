// SPDX-License-Identifier: Apache-2.0
// edges.c - walks the stacks a second time, for the edges among the nodes that survived.
#include "analysis/graph/draft.h"
#include "analysis/stack_batch.h"
#include "base/parallel.h"
#include "base/sort.h"

// An entry of the reduced stacks is a frame above these flags. A gap stands for frames that are out.
enum { INLINED = 1, WANTS_CALLERS = 2, WANTS_CALLEES = 4, GAP = 8, FLAG_BITS = 4 };

typedef struct {
    tp_edge edge;
    size_t last_sample; // plus one
} edge_sum;

typedef struct {
    tp_map index;
    TP_VEC(edge_sum) sums;
} edge_set;

typedef struct {
    const tp_view *view;
    tp_stack_table reduced;
    edge_set *sets; // by worker
    unsigned workers;
} link_job;

static void link_job_free(link_job *job)
{
    tp_stack_table_free(&job->reduced);
    for (unsigned i = 0; job->sets && i < job->workers; i++) {
        tp_map_free(&job->sets[i].index);
        tp_vec_free(&job->sets[i].sums);
    }
    free(job->sets);
}

// Gives each frame its flags. Returns whether any edge is wanted.
static bool flag_frames(const tp_draft *draft, uint8_t *flags)
{
    const tp_view *view = draft->view;
    const bool *around = draft->options.around;
    bool for_inlining = draft->options.edges == TP_EDGES_FOR_INLINING, any = false;
    for (size_t frame = 0; frame < view->frames.count; frame++) {
        bool wanted = !for_inlining && (!around || around[frame]);
        flags[frame] = draft->node_of[frame] == TP_NONE ? GAP : wanted ? WANTS_CALLERS | WANTS_CALLEES : 0;
        any |= flags[frame] & WANTS_CALLERS;
    }
    for (size_t row = 0; for_inlining && row < view->stacks.rows.count; row++) {
        size_t count;
        const uint32_t *references = tp_stack_table_row(&view->stacks, row, &count);
        for (size_t i = 0; i + 1 < count; i++) {
            uint8_t *inlined = &flags[tp_ref_frame(references[i])];
            *inlined |= *inlined & GAP ? 0 : WANTS_CALLERS;
            any |= *inlined & WANTS_CALLERS;
        }
    }
    return any;
}

static tp_error *reduce_stacks(const tp_draft *draft, const uint8_t *flags, tp_stack_table *reduced)
{
    const tp_stack_table *stacks = &draft->view->stacks;
    bool keeps_gaps = draft->options.edges == TP_EDGES_ALL;
    TP_AUTO_FREE tp_u32_vec entries = {0};
    TP_TRY_ALLOC(tp_vec_reserve(&reduced->rows, stacks->rows.count));
    for (size_t row = 0; row < stacks->rows.count; row++) {
        size_t count;
        const uint32_t *references = tp_stack_table_row(stacks, row, &count);
        entries.count = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t frame = tp_ref_frame(references[i]);
            if (!(flags[frame] & GAP))
                TP_TRY_ALLOC(
                    tp_vec_push(&entries, frame << FLAG_BITS | flags[frame] | tp_ref_is_inlined(references[i])));
            else if (keeps_gaps && (entries.count == 0 || entries.items[entries.count - 1] != GAP))
                TP_TRY_ALLOC(tp_vec_push(&entries, GAP));
        }
        TP_TRY_ALLOC(tp_stack_table_add(reduced, entries.items, entries.count));
    }
    return NULL;
}

// Finds the edge, or adds it without a weight. NULL without memory.
static inline edge_sum *find_edge(edge_set *set, uint32_t from, uint32_t to)
{
    uint64_t key = (uint64_t)from << 32 | to;
    uint32_t index = tp_map_get(&set->index, key);
    if (__builtin_expect(index == TP_NONE, 0)) {
        index = (uint32_t)set->sums.count;
        edge_sum added = {.edge = {.from = from, .to = to, .inlined = true}};
        if (!tp_vec_push(&set->sums, added) || !tp_map_put(&set->index, key, index))
            return NULL;
    }
    return &set->sums.items[index];
}

static inline void add_to_edge(tp_edge *edge, tp_weight weight, bool inlined, bool residual)
{
    tp_weight_add(&edge->weight, weight);
    edge->inlined &= inlined;
    edge->residual |= residual;
}

typedef struct {
    uint32_t caller, callee; // entries; GAP on the callee means that frames lay between them
} call;

// Lists the wanted calls of a stack from its root, without a branch that depends on the data.
static size_t list_calls(const uint32_t *entries, size_t depth, call *calls)
{
    size_t count = 0;
    while (depth > 0 && entries[depth - 1] == GAP)
        depth--;
    if (depth == 0)
        return 0;
    uint32_t caller = entries[--depth], gap = 0;
    while (depth-- > 0) {
        uint32_t entry = entries[depth];
        calls[count] = (call){caller, entry | gap};
        bool wanted = (entry & WANTS_CALLERS) | (caller & WANTS_CALLEES);
        gap = entry & GAP;
        count += wanted & !gap & ((entry ^ caller) >> FLAG_BITS != 0);
        caller = gap ? caller : entry;
    }
    return count;
}

// `calls` has room for the stack's depth.
static tp_error *link_stack(edge_set *set, const tp_batched_stack *stack, call *calls)
{
    for (size_t i = 0, count = list_calls(stack->entries, stack->depth, calls); i < count; i++) {
        edge_sum *sum = find_edge(set, calls[i].caller >> FLAG_BITS, calls[i].callee >> FLAG_BITS);
        TP_TRY_ALLOC(sum);
        // pprof: of a call that a stack repeats, only the one nearest the root decides the flags.
        if (sum->last_sample != stack->sample + 1)
            add_to_edge(&sum->edge, stack->weight, calls[i].callee & INLINED, calls[i].callee & GAP);
        sum->last_sample = stack->sample + 1;
    }
    return NULL;
}

static tp_error *link_range(void *data, size_t task, unsigned worker)
{
    const link_job *job = data;
    TP_AUTO_STACK_BATCH batch = tp_stack_batch_of_task(job->view, &job->reduced, task);
    TP_AUTO_FREE TP_VEC(call) calls = {0};
    while (tp_stack_batch_has_more(&batch)) {
        TP_TRY_ALLOC(tp_stack_batch_read(&batch) && tp_vec_reserve(&calls, batch.entries.count));
        for (size_t i = 0; i < batch.count; i++)
            TP_TRY(link_stack(&job->sets[worker], &batch.stacks[i], calls.items));
    }
    return NULL;
}

static tp_error *gather_edges(link_job *job, tp_graph *graph)
{
    edge_set *all = &job->sets[0];
    for (unsigned worker = 1; worker < job->workers; worker++) {
        for (size_t i = 0; i < job->sets[worker].sums.count; i++) {
            tp_edge edge = job->sets[worker].sums.items[i].edge;
            edge_sum *sum = find_edge(all, edge.from, edge.to);
            TP_TRY_ALLOC(sum);
            add_to_edge(&sum->edge, edge.weight, edge.inlined, edge.residual);
        }
    }
    TP_TRY_ALLOC(tp_vec_reserve(&graph->edges, all->sums.count));
    for (size_t i = 0; i < all->sums.count; i++)
        graph->edges.items[graph->edges.count++] = all->sums.items[i].edge;
    return NULL;
}

tp_error *tp_draft_link_frames(tp_draft *draft)
{
    const tp_view *view = draft->view;
    tp_graph *graph = draft->graph;
    graph->edges.count = 0;
    TP_AUTO_FREE uint8_t *flags = malloc(view->frames.count + 1);
    TP_TRY_ALLOC(flags);
    if (graph->count == 0 || !flag_frames(draft, flags))
        return NULL;

    size_t tasks = tp_sample_task_count(view->sample_count);
    TP_CLEANUP(link_job_free) link_job job = {.view = view, .workers = tp_worker_count(view->context, tasks)};
    TP_TRY_ALLOC(job.sets = calloc(job.workers, sizeof *job.sets));
    TP_TRY(reduce_stacks(draft, flags, &job.reduced));
    TP_TRY(tp_parallel_for(view->context, tasks, link_range, &job));
    TP_TRY(gather_edges(&job, graph));
    // Scores are sums of floating-point terms by edge, so their order must not depend on the threads.
    if (draft->options.visual)
        TP_TRY_ALLOC(tp_sort_by_key(graph->edges.items, graph->edges.count, sizeof *graph->edges.items));
    return NULL;
}
