// SPDX-License-Identifier: Apache-2.0
// samples.c - turns the sample records of perf.data into samples of the profile.
#include "formats/perf/samples.h"

#include "base/sort.h"
#include "formats/perf/chains.h"

// Bits of sched_switch's prev_state. Those above them only say that the thread was preempted.
enum { TASK_WAITS = 0xff, TASK_HAS_EXITED = 0x30 };

typedef struct tp_perf_unfinished {
    const uint32_t *stack;
    size_t depth;
    const tp_perf_amount *amounts; // NULL once the sample is added
    size_t amount_count;
    tp_perf_occasion occasion;
    uint32_t process;
    uint32_t previous; // with the same cookie, or TP_NONE
} unfinished;

typedef TP_VEC(tp_str) name_list;

// Gives a place to each event that has columns, and lists their names.
static tp_error *place_events(tp_perf_samples *samples, name_list *names)
{
    tp_perf_event *events = samples->events->all.items;
    bool has_real_event = false;
    for (size_t i = 0; i < samples->settled_events; i++)
        has_real_event |= !tp_perf_is_dummy(&events[i]);
    for (size_t i = 0; i < samples->settled_events; i++) {
        if (has_real_event && tp_perf_is_dummy(&events[i]))
            continue;
        if (names->count == 0)
            samples->tally.builder->profile->period = (int64_t)tp_perf_nominal_period(&events[i]);
        events[i].place = (uint32_t)names->count;
        TP_TRY_ALLOC(tp_vec_push(names, events[i].name));
    }
    return NULL;
}

static tp_perf_event_role role_of(const tp_perf_event *event)
{
    if (tp_perf_is_off_cpu(event->name))
        return TP_PERF_OFF_CPU;
    if (!tp_perf_is_switch(event->name))
        return TP_PERF_PLAIN_EVENT;
    return event->type == PERF_TYPE_TRACEPOINT ? TP_PERF_SCHED_SWITCH : TP_PERF_SWITCH_COUNTER;
}

static tp_perf_wait_timing choose_wait_timing(tp_perf_samples *samples)
{
    const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    bool has_records = false, has_stacks = false, has_tracepoint = false, has_sampled_waits = false;
    for (size_t i = 0; i < samples->settled_events; i++) {
        tp_perf_event *event = &samples->events->all.items[i];
        event->role = role_of(event);
        has_sampled_waits |= event->role == TP_PERF_OFF_CPU;
        if ((event->sample_type & needed) != needed)
            continue;
        has_records |= event->records_switches;
        has_stacks |= event->role == TP_PERF_SWITCH_COUNTER || event->role == TP_PERF_SCHED_SWITCH;
        has_tracepoint |= event->role == TP_PERF_SCHED_SWITCH && (event->sample_type & PERF_SAMPLE_RAW) &&
                          !event->by_frequency && event->period <= 1;
    }
    // The tracepoint fires in the thread that leaves, so it tells of each return only if all threads are recorded.
    if (has_records && has_stacks)
        samples->switches = TP_PERF_SWITCH_RECORDS;
    else if (has_tracepoint && !samples->tasks->header->follows_some_threads)
        samples->switches = TP_PERF_SWITCH_TRACEPOINT;
    return samples->switches   ? TP_PERF_WAITS_SWITCHED
           : has_sampled_waits ? TP_PERF_WAITS_SAMPLED
                               : TP_PERF_WAITS_UNTIMED;
}

static tp_error *lay_out_columns(tp_perf_samples *samples)
{
    if (samples->settled_events)
        return NULL;
    samples->settled_events = samples->events->all.count;
    samples->tally.wall_clock = samples->tasks->header->wall_clock;
    TP_AUTO_FREE name_list names = {0};
    TP_TRY(place_events(samples, &names));
    return tp_perf_columns_lay_out(&samples->tally.columns, samples->tally.builder, names.items, names.count,
                                   choose_wait_timing(samples));
}

static tp_error *count_event(tp_perf_samples *samples, uint32_t event, uint64_t period)
{
    uint32_t place = event == TP_NONE ? TP_NONE : samples->events->all.items[event].place;
    if (place == TP_NONE) {
        samples->strays++;
        return NULL;
    }
    return tp_perf_tally_count(&samples->tally, place, period);
}

// Only the leader of a group takes samples, and reads every member's running total. Each member that has advanced
// gets a sample, weighted by its advance. An id names one counter, which a child thread inherits as its own.
static tp_error *count_group(tp_perf_samples *samples, const tp_perf_event *leader, const tp_perf_sample *sample)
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
            TP_TRY(count_event(samples, tp_map_get(&samples->events->by_id, id), total - before));
    }
    return NULL;
}

// Adds the tally's next sample, or with a cookie keeps it until the rest of its chain comes.
static tp_error *add_or_put_off(tp_perf_samples *samples, uint32_t process, tp_perf_occasion occasion, uint64_t cookie)
{
    tp_perf_tally *tally = &samples->tally;
    if (!cookie)
        return tp_perf_tally_add(tally, occasion);
    tp_arena *arena = &samples->unfinished_memory;
    unfinished u = {.stack = tp_arena_copy(arena, tally->stack.items, tally->stack.count, sizeof *u.stack),
                    .depth = tally->stack.count,
                    .amounts = tp_arena_copy(arena, tally->amounts.items, tally->amounts.count, sizeof *u.amounts),
                    .amount_count = tally->amounts.count,
                    .occasion = occasion,
                    .process = process,
                    .previous = tp_map_get(&samples->last_unfinished_by_cookie, cookie)};
    TP_TRY_ALLOC(u.stack && u.amounts && tp_vec_push(&samples->unfinished, u));
    TP_TRY_ALLOC(tp_map_put(&samples->last_unfinished_by_cookie, cookie, (uint32_t)samples->unfinished.count - 1));
    tp_perf_tally_clear(tally);
    return NULL;
}

// Takes in the stack that was just put together in the tally.
static tp_error *note_stack(tp_perf_samples *samples, tp_perf_occasion occasion, tp_perf_stack_end end)
{
    tp_u32_vec *stack = &samples->tally.stack;
    if (!stack->count)
        return NULL;
    TP_TRY(tp_perf_stack_check_add(&samples->stack_check, occasion.thread, stack->items[stack->count - 1], end));
    return tp_perf_generated_visit(&samples->user_stacks->locations->generated, stack->items, stack->count,
                                   occasion.time);
}

static tp_error *complete(tp_perf_samples *samples, unfinished *u, tp_cursor user_chain)
{
    tp_perf_tally *tally = &samples->tally;
    TP_TRY_ALLOC(tp_vec_append(&tally->stack, u->stack, u->depth) &&
                 tp_vec_append(&tally->amounts, u->amounts, u->amount_count));
    u->amounts = NULL;
    tp_perf_stack_end end;
    TP_TRY(tp_perf_deferred_stack(samples->user_stacks, &samples->tasks->processes.items[u->process], user_chain,
                                  &tally->stack, &end));
    TP_TRY(note_stack(samples, u->occasion, end));
    return tp_perf_tally_add(tally, u->occasion);
}

tp_error *tp_perf_samples_add_deferred_chain(tp_perf_samples *samples, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    uint64_t cookie = tp_cursor_u64(&c), count = tp_cursor_u64(&c);
    tp_cursor chain = tp_cursor_take(&c, TP_MIN(count, (uint64_t)UINT32_MAX) * sizeof(uint64_t));
    if (c.failed)
        return tp_error_new(TP_ERR_MALFORMED, "a deferred call chain is longer than its record");
    unfinished *all = samples->unfinished.items;
    for (uint32_t i = tp_map_get(&samples->last_unfinished_by_cookie, cookie); i != TP_NONE && all[i].amounts;
         i = all[i].previous)
        TP_TRY(complete(samples, &all[i], chain));
    return NULL;
}

static tp_error *push_no_stack(tp_perf_samples *samples)
{
    if (!samples->no_stack_plus_one) {
        tp_location location = {.mapping = TP_NONE, .origin.region = TP_NONE};
        tp_line line = {0};
        uint32_t index;
        TP_TRY(tp_perf_jit_function(samples->tally.builder, TP_STR("[no stack]"), &line.function));
        TP_TRY(tp_builder_add_location(samples->tally.builder, location, &line, 1, &index));
        samples->no_stack_plus_one = index + 1;
    }
    return tp_vec_push(&samples->tally.stack, samples->no_stack_plus_one - 1) ? NULL : tp_error_nomem();
}

static tp_error *switch_in(tp_perf_samples *samples, uint32_t thread, uint64_t time)
{
    const tp_perf_wait *wait;
    TP_TRY(tp_perf_waits_switch_in(&samples->waits, thread, time, &wait));
    if (!wait)
        return NULL;
    tp_perf_tally *tally = &samples->tally;
    uint64_t nanos = time - wait->start.time;
    samples->wait_nanos += (double)nanos;
    if (!wait->stack.count && !wait->cookie) {
        samples->stackless_wait_nanos += (double)nanos;
        TP_TRY(push_no_stack(samples));
    }
    TP_TRY_ALLOC(tp_vec_append(&tally->stack, wait->stack.items, wait->stack.count));
    TP_TRY(tp_perf_tally_count_time(
        tally, wait->is_runnable ? tally->columns.runnable_kind : tally->columns.blocked_kind, nanos));
    return add_or_put_off(samples, wait->process, wait->start, wait->cookie);
}

// A CPU that idles runs thread 0, and a thread that has been taken apart has no id.
static bool can_wait(uint32_t tid)
{
    return tid != 0 && tid != UINT32_MAX;
}

static uint32_t index_of(const tp_perf_samples *samples, const tp_perf_thread *thread)
{
    return (uint32_t)(thread - samples->tasks->threads.items);
}

static tp_perf_occasion occasion_of(const tp_perf_thread *thread, uint64_t time, uint32_t cpu)
{
    return (tp_perf_occasion){.time = time, .labels = thread->labels, .thread = thread->index, .cpu = cpu};
}

tp_error *tp_perf_samples_add_switch(tp_perf_samples *samples, const tp_perf_record *record)
{
    if (record->event == TP_NONE || !tp_perf_is_time(record->time))
        return NULL;
    TP_TRY(lay_out_columns(samples));
    uint32_t pid, tid, cpu;
    tp_perf_read_task(&samples->events->all.items[record->event], record, &pid, &tid, &cpu);
    if (samples->switches != TP_PERF_SWITCH_RECORDS || !can_wait(tid))
        return NULL;
    const tp_perf_thread *thread;
    TP_TRY(tp_perf_tasks_find(samples->tasks, pid, tid, &thread));
    if (!(record->misc & PERF_MISC_SWITCH_OUT))
        return switch_in(samples, index_of(samples, thread), record->time);
    return tp_perf_waits_switch_out(&samples->waits, index_of(samples, thread), thread->process,
                                    occasion_of(thread, record->time, cpu),
                                    record->misc & PERF_MISC_SWITCH_OUT_PREEMPT);
}

tp_error *tp_perf_samples_follow_thread(tp_perf_samples *samples, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    tp_cursor_skip(&c, record->type == PERF_RECORD_COMM ? 4 : 8); // the process, and but for COMM its parent
    uint32_t thread = tp_map_get(&samples->tasks->thread_by_tid, tp_cursor_u32(&c));
    if (!samples->switches || c.failed || thread == TP_NONE)
        return NULL;
    if (record->type == PERF_RECORD_EXIT)
        return tp_perf_waits_note_exit(&samples->waits, thread);
    tp_perf_waits_note_start(&samples->waits, thread); // a thread that calls exec takes the id of the first
    return NULL;
}

// `usual` is where the field lies in a 64-bit kernel, for a file that has lost its descriptions.
static bool read_trace_field(tp_cursor raw, tp_perf_trace_field field, tp_perf_trace_field usual, uint64_t *value)
{
    field = field.size ? field : usual;
    tp_cursor_skip(&raw, field.offset);
    *value = tp_cursor_uint(&raw, (unsigned)field.size);
    return !raw.failed;
}

static tp_error *follow_sched_switch(tp_perf_samples *samples, const tp_perf_thread *thread, tp_cursor raw,
                                     tp_perf_occasion occasion)
{
    const tp_perf_header *header = samples->tasks->header;
    uint64_t state, successor_tid;
    if (!read_trace_field(raw, header->switch_state, (tp_perf_trace_field){32, 8}, &state) ||
        !read_trace_field(raw, header->switch_successor, (tp_perf_trace_field){56, 4}, &successor_tid))
        return tp_error_new(TP_ERR_MALFORMED, "a sample of sched:sched_switch is too short for its fields");
    if (state & TASK_HAS_EXITED)
        TP_TRY(tp_perf_waits_note_exit(&samples->waits, index_of(samples, thread)));
    else if (can_wait(thread->tid))
        TP_TRY(tp_perf_waits_switch_out(&samples->waits, index_of(samples, thread), thread->process, occasion,
                                        !(state & TASK_WAITS)));
    uint32_t successor = tp_map_get(&samples->tasks->thread_by_tid, successor_tid);
    return successor == TP_NONE ? NULL : switch_in(samples, successor, occasion.time);
}

// Adds the sample, whose stack and counts are in the tally, of a recording that times its threads' switches.
static tp_error *add_among_switches(tp_perf_samples *samples, const tp_perf_event *event, const tp_perf_sample *sample,
                                    const tp_perf_thread *thread, uint64_t cookie)
{
    tp_perf_tally *tally = &samples->tally;
    tp_perf_occasion occasion = occasion_of(thread, sample->time, sample->cpu);
    uint32_t index = index_of(samples, thread);
    TP_TRY(tp_perf_waits_note_running(&samples->waits, index, sample->time));
    if (event->role != TP_PERF_PLAIN_EVENT)
        TP_TRY(tp_perf_waits_set_stack(&samples->waits, index, &tally->stack, cookie));
    if (event->place != TP_NONE && tally->columns.events.items[event->place].takes_running_time &&
        can_wait(thread->tid))
        TP_TRY(tp_perf_tally_count_time(tally, tally->columns.running_kind,
                                        tp_perf_waits_take_running_time(&samples->waits, index, sample->time)));
    TP_TRY(add_or_put_off(samples, thread->process, occasion, cookie));
    bool times_waits = samples->switches == TP_PERF_SWITCH_TRACEPOINT && event->role == TP_PERF_SCHED_SWITCH &&
                       (event->sample_type & PERF_SAMPLE_RAW);
    return times_waits ? follow_sched_switch(samples, thread, sample->raw, occasion) : NULL;
}

tp_error *tp_perf_samples_add(tp_perf_samples *samples, const tp_perf_record *record)
{
    if (record->event == TP_NONE) {
        samples->strays++;
        return NULL;
    }
    TP_TRY(lay_out_columns(samples));
    tp_perf_tally *tally = &samples->tally;
    const tp_perf_event *event = &samples->events->all.items[record->event];
    tp_perf_sample sample;
    TP_TRY(tp_perf_parse_sample(event, record, &sample));
    if ((event->sample_type & PERF_SAMPLE_READ) && (event->read_format & PERF_FORMAT_ID))
        TP_TRY(count_group(samples, event, &sample));
    else
        TP_TRY(count_event(samples, record->event, sample.period));
    if (!tally->amounts.count)
        return NULL;

    const tp_perf_thread *thread;
    TP_TRY(tp_perf_tasks_find(samples->tasks, sample.pid, sample.tid, &thread));
    tp_perf_process *process = &samples->tasks->processes.items[thread->process];
    if (process->program != TP_NONE)
        samples->tasks->files.items[process->program].samples++;
    tp_perf_occasion occasion = occasion_of(thread, sample.time, sample.cpu);
    tp_perf_chain_end end;
    TP_TRY(tp_perf_sample_stack(samples->user_stacks, process, event, &sample, &tally->stack, &end));
    TP_TRY(note_stack(samples, occasion, end.kind));

    if (event->role == TP_PERF_OFF_CPU && !samples->switches) {
        TP_TRY(tp_perf_tally_count_time(tally, tally->columns.blocked_kind, sample.period));
        tp_perf_tally_note_time(tally, sample.time);
        if (tp_perf_is_time(sample.time)) // that of the wait's end; the sums of short waits have none, nor a CPU
            occasion.time = sample.period < sample.time ? sample.time - sample.period : 1;
        else
            occasion.cpu = TP_NONE;
    } else if (event->role != TP_PERF_OFF_CPU && samples->switches && tp_perf_is_time(sample.time)) {
        return add_among_switches(samples, event, &sample, thread, end.cookie);
    }
    return add_or_put_off(samples, thread->process, occasion, end.cookie);
}

tp_error *tp_perf_samples_finish(tp_perf_samples *samples)
{
    tp_perf_tally *tally = &samples->tally;
    TP_TRY(lay_out_columns(samples));
    for (uint32_t thread = 0; thread < samples->waits.threads.count; thread++)
        TP_TRY(switch_in(samples, thread, tally->end_time));
    for (size_t i = 0; i < samples->unfinished.count; i++)
        if (samples->unfinished.items[i].amounts)
            TP_TRY(complete(samples, &samples->unfinished.items[i], (tp_cursor){0}));

    const tp_perf_header *header = samples->tasks->header;
    TP_AUTO_FREE name_list names = {0};
    TP_TRY(place_events(samples, &names));
    TP_TRY(tp_perf_columns_rename(&tally->columns, tally->builder, names.items));
    TP_TRY(tp_perf_tally_finish(tally, tp_strings_get(&header->texts, header->host)));
    size_t shown = tp_perf_columns_choose_default(&tally->columns, tally->builder->profile, names.items);
    samples->shows_switch_counts = tally->columns.off_cpu == TP_NONE && tp_perf_is_switch(names.items[shown]);
    return tp_perf_stack_check_finish(&samples->stack_check, tally->builder);
}

void tp_perf_samples_free(tp_perf_samples *samples)
{
    tp_perf_tally_free(&samples->tally);
    tp_perf_stack_check_free(&samples->stack_check);
    tp_perf_waits_free(&samples->waits);
    tp_map_free(&samples->counter_by_key);
    tp_vec_free(&samples->counter_totals);
    tp_vec_free(&samples->unfinished);
    tp_map_free(&samples->last_unfinished_by_cookie);
    tp_arena_release(&samples->unfinished_memory);
}
