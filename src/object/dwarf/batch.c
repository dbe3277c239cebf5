// SPDX-License-Identifier: Apache-2.0
// batch.c - sorts a batch of addresses by unit, and shares the units among threads.
#include "base/parallel.h"
#include "object/dwarf/frames.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/spans.h"

enum { QUERIES_IN_TASK = 4096 };

typedef struct {
    uint64_t unit;
    tp_dwarf_query *query;
} placed_query;

typedef struct {
    uint64_t unit;
    size_t first, count;
} task;

typedef struct {
    _Alignas(128) tp_dwarf_worker worker; // apart from its neighbours' cache lines
} padded_worker;

typedef struct {
    tp_dwarf *dwarf;
    TP_VEC(tp_dwarf_query *) queries; // by unit, then address
    TP_VEC(task) tasks;
    padded_worker *workers;
} batch;

static void free_batch(batch *work)
{
    tp_vec_free(&work->queries);
    tp_vec_free(&work->tasks);
    free(work->workers);
}

// Takes the queries that have no answer yet.
static tp_error *plan(batch *work, const tp_dwarf_span_vec *units, tp_dwarf_query *queries, size_t count)
{
    TP_AUTO_FREE TP_VEC(placed_query) placed = {0};
    const tp_dwarf_span *span = NULL;
    for (tp_dwarf_query *query = queries; query < queries + count; query++) {
        if (query->frame_count)
            continue;
        if (!span || query->address >= span->end)
            span = tp_dwarf_span_at(units, query->address);
        if (span)
            TP_TRY_ALLOC(tp_vec_push(&placed, (placed_query){span->offset, query}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(placed.items, placed.count, sizeof *placed.items));
    TP_TRY_ALLOC(tp_vec_reserve(&work->queries, placed.count));
    task *last = NULL;
    for (size_t i = 0; i < placed.count; i++) {
        if (!last || last->unit != placed.items[i].unit || last->count == QUERIES_IN_TASK) {
            TP_TRY_ALLOC(tp_vec_push(&work->tasks, (task){.unit = placed.items[i].unit, .first = i, .count = 0}));
            last = &work->tasks.items[work->tasks.count - 1];
        }
        last->count++;
        work->queries.items[work->queries.count++] = placed.items[i].query;
    }
    return NULL;
}

static tp_error *run_task(void *shared, size_t index, unsigned worker)
{
    batch *work = shared;
    task todo = work->tasks.items[index];
    tp_dwarf_query **queries = work->queries.items + todo.first;
    tp_dwarf_unit *unit;
    TP_TRY(tp_dwarf_unit_at(&work->dwarf->main, todo.unit, NULL, &unit));
    if (unit)
        return tp_dwarf_find_in_unit(&work->workers[worker].worker, unit, queries, todo.count);
    for (size_t i = 0; i < todo.count; i++)
        queries[i]->damaged = true;
    return NULL;
}

static tp_error *find_with_map(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_unit_map map,
                               tp_dwarf_options options, tp_dwarf_query *queries, size_t count, tp_arena *arena)
{
    const tp_dwarf_span_vec *units;
    TP_TRY(tp_dwarf_unit_spans(context, dwarf, map, &units));
    TP_CLEANUP(free_batch) batch work = {.dwarf = dwarf};
    TP_TRY(plan(&work, units, queries, count));
    if (!work.tasks.count)
        return NULL;

    unsigned worker_count = tp_worker_count(context, work.tasks.count);
    TP_TRY_ALLOC(work.workers = aligned_alloc(_Alignof(padded_worker), worker_count * sizeof *work.workers));
    for (unsigned i = 0; i < worker_count; i++)
        work.workers[i].worker = (tp_dwarf_worker){.context = context, .options = options};
    tp_error *error = tp_parallel_for(context, work.tasks.count, run_task, &work);
    for (unsigned i = 0; i < worker_count; i++)
        tp_dwarf_worker_finish(&work.workers[i].worker, arena);
    return error;
}

tp_error *tp_dwarf_find(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_options options, tp_dwarf_query *queries,
                        size_t count, tp_arena *arena)
{
    if (!count)
        return NULL;
    TP_TRY(tp_dwarf_load(context, dwarf, queries, count));
    TP_TRY(find_with_map(context, dwarf, TP_UNITS_DECLARED, options, queries, count, arena));
    size_t answered = 0;
    while (answered < count && queries[answered].frame_count)
        answered++;
    if (answered < count)
        TP_TRY(find_with_map(context, dwarf, TP_UNITS_SCANNED, options, queries + answered, count - answered, arena));
    tp_dwarf_warn(context, dwarf);
    return NULL;
}
