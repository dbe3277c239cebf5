// SPDX-License-Identifier: Apache-2.0
// samples.c - turns the sample records of perf.data into samples of the profile.
#include "formats/perf/samples.h"

#include "base/sort.h"
#include "formats/perf/chains.h"

typedef struct tp_perf_unfinished {
    const uint32_t *stack;
    size_t depth;
    const int64_t *values; // NULL once the sample is added
    uint64_t time;
    uint32_t process, labels;
    uint32_t previous; // with the same cookie, or TP_NONE
} unfinished;

// perf adds such an event only to hear of mappings and threads.
static bool is_dummy(const tp_perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_SOFTWARE_DUMMY;
}

static tp_error *lay_out_columns(tp_perf_samples *samples)
{
    tp_perf_event *events = samples->events->all.items;
    if (!samples->settled_events)
        samples->settled_events = samples->events->all.count;
    bool has_real_event = false;
    for (size_t i = 0; i < samples->settled_events; i++)
        has_real_event |= !is_dummy(&events[i]);

    TP_AUTO_FREE TP_VEC(tp_str) names = {0};
    for (size_t i = 0; i < samples->settled_events; i++) {
        if (has_real_event && is_dummy(&events[i]))
            continue;
        if (names.count == 0)
            samples->tally.builder->profile->period = (int64_t)tp_perf_nominal_period(&events[i]);
        events[i].place = (uint32_t)names.count;
        TP_TRY_ALLOC(tp_vec_push(&names, events[i].name));
    }
    samples->tally.wall_clock = samples->tasks->header->wall_clock;
    return tp_perf_tally_set_events(&samples->tally, names.items, names.count);
}

static tp_error *count_event(tp_perf_samples *samples, uint32_t event, uint64_t period, bool *counted)
{
    uint32_t place = event == TP_NONE ? TP_NONE : samples->events->all.items[event].place;
    if (place == TP_NONE) {
        samples->strays++;
        return NULL;
    }
    *counted = true;
    return tp_perf_tally_count(&samples->tally, place, period);
}

// Only the leader of a group takes samples, and reads every member's running total. Each member that has advanced
// gets a sample, weighted by its advance. An id names one counter, which a child thread inherits as its own.
static tp_error *count_group(tp_perf_samples *samples, const tp_perf_event *leader, const tp_perf_sample *sample,
                             bool *counted)
{
    tp_cursor counters = sample->counters;
    for (uint64_t id, total; tp_perf_next_counter(leader, &counters, &id, &total);) {
        uint64_t key = leader->inherit ? id ^ (uint64_t)sample->tid << 40 : id;
        uint32_t counter = tp_map_get(&samples->counter_by_key, key);
        if (counter == TP_NONE) {
            counter = (uint32_t)samples->counter_totals.count;
            TP_TRY_ALLOC(tp_vec_push(&samples->counter_totals, 0) &&
                         tp_map_put(&samples->counter_by_key, key, counter));
        }
        uint64_t before = samples->counter_totals.items[counter];
        samples->counter_totals.items[counter] = total;
        if (total > before)
            TP_TRY(count_event(samples, tp_map_get(&samples->events->by_id, id), total - before, counted));
    }
    return NULL;
}

static tp_error *put_off(tp_perf_samples *samples, const tp_perf_thread *thread, uint64_t time, uint64_t cookie)
{
    tp_perf_tally *tally = &samples->tally;
    tp_arena *arena = &samples->unfinished_memory;
    unfinished u = {tp_arena_copy(arena, tally->stack.items, tally->stack.count, sizeof *tally->stack.items),
                    tally->stack.count,
                    tp_arena_copy(arena, tally->values.items, tally->values.count, sizeof *tally->values.items),
                    time,
                    thread->process,
                    thread->labels,
                    tp_map_get(&samples->last_unfinished_by_cookie, cookie)};
    TP_TRY_ALLOC(u.stack && u.values && tp_vec_push(&samples->unfinished, u));
    TP_TRY_ALLOC(tp_map_put(&samples->last_unfinished_by_cookie, cookie, (uint32_t)samples->unfinished.count - 1));
    tp_perf_tally_clear(tally);
    return NULL;
}

static tp_error *complete(tp_perf_samples *samples, unfinished *u, tp_cursor user_chain)
{
    tp_perf_tally *tally = &samples->tally;
    memcpy(tally->values.items, u->values, tally->values.count * sizeof *u->values);
    u->values = NULL;
    TP_TRY_ALLOC(tp_vec_append(&tally->stack, u->stack, u->depth));
    TP_TRY(tp_perf_deferred_stack(samples->user_stacks, &samples->tasks->processes.items[u->process], user_chain,
                                  &tally->stack));
    return tp_perf_tally_add(tally, u->labels, u->time);
}

tp_error *tp_perf_samples_add_deferred_chain(tp_perf_samples *samples, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    uint64_t cookie = tp_cursor_u64(&c), count = tp_cursor_u64(&c);
    tp_cursor chain = tp_cursor_take(&c, TP_MIN(count, (uint64_t)UINT32_MAX) * sizeof(uint64_t));
    if (c.failed)
        return tp_error_new(TP_ERR_MALFORMED, "a deferred call chain is longer than its record");
    unfinished *all = samples->unfinished.items;
    for (uint32_t i = tp_map_get(&samples->last_unfinished_by_cookie, cookie); i != TP_NONE && all[i].values;
         i = all[i].previous)
        TP_TRY(complete(samples, &all[i], chain));
    return NULL;
}

tp_error *tp_perf_samples_add(tp_perf_samples *samples, const tp_perf_record *record)
{
    if (record->event == TP_NONE) {
        samples->strays++;
        return NULL;
    }
    if (!samples->settled_events)
        TP_TRY(lay_out_columns(samples));
    const tp_perf_event *event = &samples->events->all.items[record->event];
    tp_perf_sample sample;
    if (!tp_perf_parse_sample(event, record, &sample))
        return tp_error_new(TP_ERR_MALFORMED, "a sample of %s is too short for its fields", event->name.data);

    bool counted = false;
    if ((event->sample_type & PERF_SAMPLE_READ) && (event->read_format & PERF_FORMAT_ID))
        TP_TRY(count_group(samples, event, &sample, &counted));
    else
        TP_TRY(count_event(samples, record->event, sample.period, &counted));
    if (!counted)
        return NULL;

    const tp_perf_thread *thread;
    TP_TRY(tp_perf_tasks_find(samples->tasks, sample.pid, sample.tid, &thread));
    tp_perf_process *process = &samples->tasks->processes.items[thread->process];
    if (process->program != TP_NONE)
        samples->tasks->files.items[process->program].samples++;
    uint64_t cookie;
    TP_TRY(tp_perf_sample_stack(samples->user_stacks, process, event, &sample, &samples->tally.stack, &cookie));
    return cookie ? put_off(samples, thread, sample.time, cookie)
                  : tp_perf_tally_add(&samples->tally, thread->labels, sample.time);
}

tp_error *tp_perf_samples_finish(tp_perf_samples *samples)
{
    for (size_t i = 0; i < samples->unfinished.count; i++)
        if (samples->unfinished.items[i].values)
            TP_TRY(complete(samples, &samples->unfinished.items[i], (tp_cursor){0}));
    TP_TRY(lay_out_columns(samples));
    return tp_perf_tally_finish(&samples->tally);
}

void tp_perf_samples_free(tp_perf_samples *samples)
{
    tp_perf_tally_free(&samples->tally);
    tp_map_free(&samples->counter_by_key);
    tp_vec_free(&samples->counter_totals);
    tp_vec_free(&samples->unfinished);
    tp_map_free(&samples->last_unfinished_by_cookie);
    tp_arena_release(&samples->unfinished_memory);
}
