// SPDX-License-Identifier: Apache-2.0
// edges.c - walks the stacks a second time, for the edges among the nodes that survived.
#include "analysis/graph/builder.h"
#include "base/parallel.h"
#include "base/sort.h"

// An entry of the reduced table is a node above these flags. A gap stands for frames that are out.
enum { INLINED = 1, WANTS_CALLERS = 2, WANTS_CALLEES = 4, GAP = 8, FLAG_BITS = 4 };

typedef struct {
    tp_edge edge;
    size_t last_sample; // plus one
} edge_sum;

// One step of a stack.
typedef struct {
    uint32_t from, to;
    bool inlined, residual;
    size_t stamp; // its sample, plus one
    tp_weight weight;
} call;

// Among few nodes, a matrix finds an edge faster than a hash table. It pays off if the samples are many.
enum { MOST_MATRIX_NODES = 1024, CELLS_PER_SAMPLE = 16 };

typedef struct {
    tp_map index;
    uint32_t *matrix; // unless NULL, it takes the place of the index: each edge's number plus one
    size_t width;
    TP_VEC(edge_sum) sums;
} edge_set;

typedef struct {
    const tp_view *view;
    tp_stack_table reduced;
    bool *has_wanted; // by row; most rows of a stack are passed over on the strength of this
    edge_set *sets;   // by worker
    unsigned workers;
} link_job;

static void link_job_free(link_job *job)
{
    tp_stack_table_free(&job->reduced);
    free(job->has_wanted);
    for (unsigned i = 0; job->sets && i < job->workers; i++) {
        tp_map_free(&job->sets[i].index);
        free(job->sets[i].matrix);
        tp_vec_free(&job->sets[i].sums);
    }
    free(job->sets);
}

// The index from which on flagged nodes no longer count.
static size_t end_of_flagged_nodes(const tp_graph_builder *builder)
{
    const tp_graph *graph = builder->graph;
    size_t end = 0;
    for (size_t left = builder->options.most_around; left > 0 && end < graph->count; end++)
        left -= builder->options.around[graph->nodes.items[end].frame];
    return builder->options.most_around ? end : graph->count;
}

// Gives each frame its flags. Returns whether any edge is wanted.
static bool flag_frames(const tp_graph_builder *builder, uint8_t *flags)
{
    const tp_view *view = builder->view;
    const bool *around = builder->options.around;
    bool for_inlining = builder->options.edges == TP_EDGES_FOR_INLINING, any = false;
    size_t end = end_of_flagged_nodes(builder);
    for (size_t frame = 0; frame < view->frames.count; frame++) {
        bool wanted = !for_inlining && (!around || (around[frame] && builder->node_of[frame] < end));
        flags[frame] = builder->node_of[frame] == TP_NONE ? GAP : wanted ? WANTS_CALLERS | WANTS_CALLEES : 0;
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

static tp_error *reduce_table(link_job *job, const uint8_t *flags, const uint32_t *node_of)
{
    const tp_stack_table *stacks = &job->view->stacks;
    TP_AUTO_FREE tp_u32_vec entries = {0};
    job->has_wanted = calloc(stacks->rows.count, sizeof *job->has_wanted);
    TP_TRY_ALLOC(job->has_wanted && tp_vec_reserve(&job->reduced.rows, stacks->rows.count));
    for (size_t row = 0; row < stacks->rows.count; row++) {
        size_t count;
        const uint32_t *references = tp_stack_table_row(stacks, row, &count);
        entries.count = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t frame = tp_ref_frame(references[i]);
            uint32_t entry = flags[frame] & GAP
                                 ? GAP
                                 : node_of[frame] << FLAG_BITS | flags[frame] | tp_ref_is_inlined(references[i]);
            job->has_wanted[row] |= (entry & WANTS_CALLERS) != 0;
            if (entries.count == 0 || entry != GAP || entries.items[entries.count - 1] != GAP)
                TP_TRY_ALLOC(tp_vec_push(&entries, entry));
        }
        TP_TRY_ALLOC(tp_stack_table_add(&job->reduced, entries.items, entries.count));
    }
    return NULL;
}

static inline uint64_t key_of(uint32_t from, uint32_t to)
{
    return (uint64_t)from << 32 | to;
}

// Finds the edge, or adds it without a weight. NULL without memory.
static inline edge_sum *find_edge(edge_set *set, uint32_t from, uint32_t to)
{
    uint32_t *cell = set->matrix ? &set->matrix[from * set->width + to] : NULL;
    uint32_t index = cell ? *cell - 1 : tp_map_get(&set->index, key_of(from, to));
    if (__builtin_expect(index == TP_NONE, 0)) {
        index = (uint32_t)set->sums.count;
        edge_sum added = {.edge = {.from = from, .to = to, .inlined = true}};
        if (!tp_vec_push(&set->sums, added) || (!cell && !tp_map_put(&set->index, key_of(from, to), index)))
            return NULL;
        if (cell)
            *cell = index + 1;
    }
    return &set->sums.items[index];
}

static inline void add_to_edge(tp_edge *edge, tp_weight weight, bool inlined, bool residual)
{
    tp_weight_add(&edge->weight, weight);
    edge->inlined &= inlined;
    edge->residual |= residual;
}

// False without memory.
static inline bool add_call(edge_set *set, call step)
{
    edge_sum *sum = find_edge(set, step.from, step.to);
    if (!sum)
        return false;
    // pprof: of a call that a stack repeats, only the one nearest the root decides the flags.
    if (sum->last_sample != step.stamp)
        add_to_edge(&sum->edge, step.weight, step.inlined, step.residual);
    sum->last_sample = step.stamp;
    return true;
}

// A walk down one stack, from its root.
typedef struct {
    const tp_stack_table *table;
    const uint32_t *rows, *stack;
    size_t stamp;
    tp_weight weight;
    uint32_t caller; // the last entry that was not a gap; GAP if there is none
    bool after_gap;
} stack_walk;

// Catches up with the locations from `first` to `end`, which were passed over: only the lowest node there matters.
static void catch_up(stack_walk *walk, size_t first, size_t end)
{
    bool gap = false;
    for (size_t at = first; at < end; at++) {
        size_t count;
        const uint32_t *entries = tp_row_entries(walk->table, &walk->rows[walk->stack[at]], &count);
        for (size_t i = 0; i < count; i++) {
            if (entries[i] != GAP) {
                walk->caller = entries[i];
                walk->after_gap = gap;
                return;
            }
            gap = true;
        }
    }
    walk->after_gap |= gap;
}

static inline bool link_location(edge_set *set, stack_walk *walk, size_t at)
{
    size_t count;
    const uint32_t *entries = tp_row_entries(walk->table, &walk->rows[walk->stack[at]], &count);
    while (count-- > 0) {
        uint32_t entry = entries[count], caller = walk->caller;
        if (entry != GAP && caller != GAP && (entry & WANTS_CALLERS || caller & WANTS_CALLEES) &&
            entry >> FLAG_BITS != caller >> FLAG_BITS) {
            call step = {caller >> FLAG_BITS, entry >> FLAG_BITS, entry & INLINED,
                         walk->after_gap,     walk->stamp,        walk->weight};
            if (!add_call(set, step))
                return false;
        }
        walk->after_gap = entry == GAP;
        walk->caller = entry == GAP ? caller : entry;
    }
    return true;
}

static bool link_stack(edge_set *set, stack_walk walk, const bool *has_wanted, size_t depth)
{
    for (size_t done = depth; done > 0;) {
        size_t next = done;
        if (!(walk.caller & WANTS_CALLEES))
            while (next > 0 && !has_wanted[walk.stack[next - 1]])
                next--;
        if (next == 0)
            break;
        catch_up(&walk, next, done);
        done = next - 1;
        if (!link_location(set, &walk, done))
            return false;
    }
    return true;
}

static tp_error *link_range(void *data, size_t task, unsigned worker)
{
    const link_job *job = data;
    const tp_view *view = job->view;
    TP_AUTO_FREE tp_u32_vec scratch = {0};
    for (size_t i = task * TP_SAMPLES_PER_TASK, end = tp_sample_task_end(task, view->sample_count); i < end; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        size_t first_row = tp_view_first_row(view, sample);
        stack_walk walk = {
            .table = &job->reduced,
            .rows = job->reduced.rows.items + first_row,
            .stack = tp_view_whole_stack(view, sample, &scratch),
            .stamp = i + 1,
            .weight = tp_view_weight(view, sample),
            .caller = GAP,
        };
        if (!tp_weight_is_zero(walk.weight))
            TP_TRY_ALLOC(walk.stack && link_stack(&job->sets[worker], walk, job->has_wanted + first_row, sample.depth));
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
    for (size_t i = 0; i < all->sums.count; i++) {
        tp_edge edge = all->sums.items[i].edge;
        edge.from = graph->nodes.items[edge.from].tally_id;
        edge.to = graph->nodes.items[edge.to].tally_id;
        graph->edges.items[graph->edges.count++] = edge;
    }
    return NULL;
}

tp_error *tp_graph_link_frames(tp_graph_builder *builder)
{
    const tp_view *view = builder->view;
    tp_graph *graph = builder->graph;
    graph->edges.count = 0;
    TP_AUTO_FREE uint8_t *flags = malloc(view->frames.count + 1);
    TP_TRY_ALLOC(flags);
    if (graph->count == 0 || !flag_frames(builder, flags))
        return NULL;

    size_t tasks = tp_sample_task_count(view->sample_count);
    TP_CLEANUP(link_job_free) link_job job = {.view = view, .workers = tp_worker_count(view->context, tasks)};
    TP_TRY_ALLOC(job.sets = calloc(job.workers, sizeof *job.sets));
    size_t width = graph->nodes.count;
    bool fits_matrix = width <= MOST_MATRIX_NODES && width * width / CELLS_PER_SAMPLE < view->sample_count;
    for (unsigned i = 0; fits_matrix && i < job.workers; i++) {
        job.sets[i].width = width;
        TP_TRY_ALLOC(job.sets[i].matrix = calloc(width * width, sizeof(uint32_t)));
    }
    TP_TRY(reduce_table(&job, flags, builder->node_of));
    TP_TRY(tp_parallel_for(view->context, tasks, link_range, &job));
    TP_TRY(gather_edges(&job, graph));
    // Scores are sums of floating-point terms by edge, so their order must not depend on the threads.
    if (builder->options.visual)
        TP_TRY_ALLOC(tp_sort_by_key(graph->edges.items, graph->edges.count, sizeof *graph->edges.items));
    return NULL;
}
