// SPDX-License-Identifier: Apache-2.0
// perf_sampler.c - records with perf events.
//
// Switch records give each thread's time on and off a processor exactly, and a clock gives stacks for the former.
// The stack of a wait comes with the switch, if the kernel may be sampled and switches are not too many. Otherwise it
// is read from the thread while it is still blocked, which catches every long wait and a fair share of the short ones.
#include <errno.h>

#include "base/compare.h"
#include "base/cursor.h"
#include "record/clock.h"
#include "record/perf_events.h"
#include "record/stacks.h"

#define LOOK_INTERVAL (4 * TP_MILLISECOND)
// While no thread maps a file, and no wait depends on a look for its stack, the sampler wakes less often.
#define QUIET_AFTER (300 * TP_MILLISECOND)
#define QUIET_LOOK_INTERVAL (16 * TP_MILLISECOND)
#define LONGEST_LOOK (1 * TP_MILLISECOND)
#define RESCAN_INTERVAL (200 * TP_MILLISECOND)
// Each stack at a switch is paid for with this much time, of which so much may be saved up.
#define SWITCH_STACK_PRICE (2 * TP_MILLISECOND)
#define SWITCH_STACK_SAVINGS (500 * SWITCH_STACK_PRICE)
#define SHORTEST_PAUSE (50 * TP_MILLISECOND)

enum { PAUSE_PER_COST = 100, MOST_PERIODS_OF_SLACK = 8 };

typedef struct {
    tp_followed_thread followed;
    tp_activity activity;
    uint64_t since;
    bool is_assumed;     // no record has told its activity yet
    bool is_stack_cut;   // the stack that came with the switch lacks callers, which a look would find
    bool is_listed;      // among those to look at
    uint64_t stack_read; // the time by which its wait's stack was read; 0 if that came with the switch
} thread;

typedef struct {
    tp_recorder *recorder;
    tp_accounting *accounting;
    tp_perf_streams streams;
    tp_thread_table threads;
    tp_pid_vec unseen;  // threads that have blocked without a stack
    uint64_t last_need; // of a prompt look

    uint64_t switch_stacks_paid; // the time up to which they are paid for
    uint64_t pause_end;          // of the stream of those stacks; 0 while it is on
    bool needs_rescan;
    uint64_t next_rescan;
} sampler;

static void free_sampler(sampler *s)
{
    tp_perf_streams_close(&s->streams);
    tp_threads_free(&s->threads);
    tp_vec_free(&s->unseen);
}

// Accounts for the thread's time so far.
static tp_error *begin_activity(sampler *s, thread *t, tp_activity activity, uint64_t now)
{
    tp_account *account = &t->followed.account;
    tp_span span = {t->since, tp_time_between(t->since, now)};
    tp_activity ended = t->activity;
    t->activity = activity;
    t->since += span.nanos;
    t->is_assumed = false;
    if (ended == TP_ACTIVITY_RUNNING)
        return tp_account_ran(s->accounting, account, span.nanos, t->since);
    tp_stack stack = now >= t->stack_read ? tp_wait_stack_of(&t->followed) : (tp_stack){0};
    t->followed.wait_stack.count = t->stack_read = 0;
    return ended == TP_ACTIVITY_BLOCKED ? tp_account_blocked(s->accounting, account, span, stack)
                                        : tp_account_runnable(s->accounting, account, span, stack);
}

static tp_error *end_thread(sampler *s, thread *t, uint64_t now)
{
    TP_TRY(begin_activity(s, t, TP_ACTIVITY_OTHER, now));
    TP_TRY(tp_account_settle(s->accounting, &t->followed.account, now));
    return tp_threads_remove(&s->threads, &t->followed);
}

static tp_error *add_thread(sampler *s, pid_t pid, pid_t tid, tp_str name, uint64_t now, thread **out)
{
    thread *t = *out = tp_threads_add(&s->threads, tid);
    TP_TRY_ALLOC(t);
    t->activity = TP_ACTIVITY_RUNNING;
    t->since = now;
    return tp_account_open(s->accounting, &t->followed.account, pid, tid, name, now);
}

static tp_error *find_thread(sampler *s, pid_t pid, pid_t tid, uint64_t now, thread **out)
{
    if ((*out = tp_threads_find(&s->threads, tid)))
        return NULL;
    char name[TP_THREAD_NAME_SIZE] = "";
    tp_proc_thread_name(tid, name);
    return add_thread(s, pid, tid, tp_str_of(name), now, out);
}

// The thread that made a record was running, whatever was thought of it.
static tp_error *find_running(sampler *s, const tp_stream_record *record, thread **out)
{
    TP_TRY(find_thread(s, record->pid, record->tid, record->time, out));
    if ((*out)->is_assumed) {
        (*out)->activity = TP_ACTIVITY_RUNNING;
        (*out)->followed.wait_stack.count = (*out)->stack_read = 0;
    }
    return begin_activity(s, *out, TP_ACTIVITY_RUNNING, record->time);
}

static bool needs_look(const thread *t)
{
    return t->activity == TP_ACTIVITY_BLOCKED && (!t->followed.wait_stack.count || t->is_stack_cut);
}

static tp_error *list_if_unseen(sampler *s, thread *t)
{
    if (!needs_look(t) || t->is_listed)
        return NULL;
    t->is_listed = true;
    return tp_vec_push(&s->unseen, tp_tid_of(&t->followed)) ? NULL : tp_error_nomem();
}

static tp_error *on_switch(sampler *s, const tp_stream_record *record)
{
    thread *t;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        TP_TRY(find_thread(s, record->pid, record->tid, record->time, &t));
        if (t->activity == TP_ACTIVITY_RUNNING) // its switch out was lost, and it may have waited for long
            t->activity = TP_ACTIVITY_BLOCKED;
        return begin_activity(s, t, TP_ACTIVITY_RUNNING, record->time);
    }
    TP_TRY(find_running(s, record, &t));
    t->activity = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TP_ACTIVITY_RUNNABLE : TP_ACTIVITY_BLOCKED;
    return list_if_unseen(s, t);
}

static tp_error *on_sample(sampler *s, const tp_stream_record *record)
{
    // The kernel may still sample a thread after the record of its exit.
    if (!tp_threads_find(&s->threads, record->tid))
        return NULL;
    thread *t;
    TP_TRY(find_running(s, record, &t));
    if (record->stream == TP_STREAM_SWITCH_STACKS) {
        uint64_t earliest = tp_time_between(SWITCH_STACK_SAVINGS, record->time);
        s->switch_stacks_paid = TP_MAX(s->switch_stacks_paid, earliest) + SWITCH_STACK_PRICE;
        return tp_stack_from_record(s->recorder, &t->followed, record->bytes, &t->followed.wait_stack,
                                    &t->is_stack_cut);
    }
    tp_u32_vec *stack = &s->recorder->stack;
    TP_TRY(tp_stack_from_record(s->recorder, &t->followed, record->bytes, stack, &(bool){false}));
    const uint64_t *registers = tp_sample_registers(record);
    return tp_account_sample(s->accounting, &t->followed.account, (tp_stack){stack->items, stack->count},
                             registers && tp_sample_follows_system_call(registers), record->time);
}

static tp_error *on_fork(sampler *s, const tp_stream_record *record, tp_cursor body)
{
    pid_t pid = (pid_t)tp_cursor_u32(&body);
    tp_cursor_u32(&body); // its parent, which need not be the process that made it
    pid_t tid = (pid_t)tp_cursor_u32(&body);
    thread *parent, *child = tp_threads_find(&s->threads, tid);
    if (child) // an earlier thread with this id, whose exit was lost
        TP_TRY(end_thread(s, child, child->since));
    TP_TRY(find_running(s, record, &parent));
    tp_str name = tp_profile_string(s->accounting->ledger.builder->profile, parent->followed.account.owner.name);
    TP_TRY(add_thread(s, pid, tid, name, record->time, &child));
    child->activity = TP_ACTIVITY_RUNNABLE;
    return pid == record->pid ? NULL : tp_perf_live_fork(s->accounting->live, (uint32_t)pid, (uint32_t)record->pid);
}

static tp_error *on_exec(sampler *s, const tp_stream_record *record, thread *t)
{
    // If it was not its process's first thread, it has taken that one's id, and its own will never exit.
    for (size_t i = s->threads.all.count; i-- > 0;) {
        thread *other = (thread *)s->threads.all.items[i];
        if (other != t && tp_pid_of(&other->followed) == record->pid)
            TP_TRY(end_thread(s, other, record->time));
    }
    TP_TRY(tp_account_settle(s->accounting, &t->followed.account, record->time));
    return tp_perf_live_exec(s->accounting->live, (uint32_t)record->pid);
}

static tp_error *on_name(sampler *s, const tp_stream_record *record, tp_cursor body)
{
    tp_cursor_u32(&body); // the process
    thread *running, *named;
    TP_TRY(find_running(s, record, &running));
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        TP_TRY(on_exec(s, record, running));
    if (!(named = tp_threads_find(&s->threads, (pid_t)tp_cursor_u32(&body))))
        return NULL;
    return tp_ledger_name_owner(&s->accounting->ledger, &named->followed.account.owner,
                                tp_str_of((const char *)body.pos));
}

static tp_error *on_mapping(sampler *s, const tp_stream_record *record, tp_cursor body)
{
    tp_cursor_u64(&body); // the process and the thread
    tp_code_range range = {.start = tp_cursor_u64(&body)};
    range.limit = range.start + tp_cursor_u64(&body);
    range.offset = tp_cursor_u64(&body);
    range.device_major = tp_cursor_u32(&body);
    range.device_minor = tp_cursor_u32(&body);
    range.inode = tp_cursor_u64(&body);
    tp_cursor_skip(&body, 16); // the inode's generation, the protection and the flags
    range.path = tp_str_of((const char *)body.pos);
    s->last_need = TP_MAX(s->last_need, record->time);
    return tp_mapped_files_add(&s->recorder->files, record->pid, record->tid, &range);
}

static void on_loss(sampler *s, const tp_stream_record *record, tp_cursor body)
{
    tp_cursor_u64(&body); // the event
    uint64_t count = tp_cursor_u64(&body);
    if (record->stream == TP_STREAM_SWITCH_STACKS)
        return;
    s->accounting->last_loss = TP_MAX(s->accounting->last_loss, record->time);
    s->needs_rescan |= record->stream == TP_STREAM_TASKS;
    tp_recording_facts *facts = s->recorder->facts;
    *(record->stream == TP_STREAM_TASKS ? &facts->lost_task_records : &facts->lost_samples) += count;
}

static tp_error *on_record(sampler *s, const tp_stream_record *record)
{
    tp_cursor body = tp_cursor_at(record->bytes, sizeof(struct perf_event_header), __BYTE_ORDER == __BIG_ENDIAN);
    thread *t;
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        return record->tid > 0 ? on_switch(s, record) : NULL;
    case PERF_RECORD_SAMPLE:
        return on_sample(s, record);
    case PERF_RECORD_FORK:
        return on_fork(s, record, body);
    case PERF_RECORD_EXIT:
        TP_TRY(find_running(s, record, &t));
        return end_thread(s, t, record->time);
    case PERF_RECORD_COMM:
        return on_name(s, record, body);
    case PERF_RECORD_MMAP2:
        return on_mapping(s, record, body);
    case PERF_RECORD_LOST:
        on_loss(s, record, body);
        return NULL;
    case PERF_RECORD_THROTTLE:
        s->accounting->last_loss = TP_MAX(s->accounting->last_loss, record->time);
        return NULL;
    default:
        return NULL;
    }
}

static tp_error *read_records(sampler *s, uint64_t horizon)
{
    if (tp_perf_streams_start_pass(&s->streams, horizon))
        s->accounting->last_loss = horizon;
    for (tp_stream_record record; tp_perf_streams_next(&s->streams, &record); tp_perf_streams_drop(&s->streams))
        TP_TRY(on_record(s, &record));
    return NULL;
}

static tp_error *look_at(sampler *s, thread *t)
{
    t->is_listed = false;
    tp_proc_syscall call;
    if (!needs_look(t))
        return NULL;
    if (!tp_proc_read_syscall(&t->followed.syscall_file, tp_tid_of(&t->followed), &call)) {
        s->recorder->facts->was_refused_memory |= errno == EPERM || errno == EACCES;
        return NULL;
    }
    // A thread that is about to sleep, or has just been woken, also counts as running.
    if (call.is_running)
        return list_if_unseen(s, t);
    TP_TRY(tp_stack_of_blocked(s->recorder, &t->followed, &call, &t->followed.wait_stack));
    t->stack_read = tp_now();
    t->is_stack_cut = false;
    return NULL;
}

static tp_error *look_at_blocked_threads(sampler *s, uint64_t longest)
{
    size_t done = 0, count = s->unseen.count;
    for (uint64_t start = tp_now(); done < count && tp_now() - start < longest; done++) {
        thread *t = tp_threads_find(&s->threads, s->unseen.items[done]);
        if (t)
            TP_TRY(look_at(s, t));
    }
    s->unseen.count -= done;
    if (done)
        memmove(s->unseen.items, s->unseen.items + done, s->unseen.count * sizeof *s->unseen.items);
    return NULL;
}

// Turning the stream off or on visits every thread, so the pause is long beside that.
static void thin_switch_stacks(sampler *s, uint64_t now)
{
    if (s->pause_end && now >= s->pause_end) {
        tp_perf_streams_enable(&s->streams, TP_STREAM_SWITCH_STACKS, true);
        s->pause_end = 0;
    } else if (!s->pause_end && s->switch_stacks_paid > now) {
        uint64_t before = tp_clock_read(CLOCK_THREAD_CPUTIME_ID);
        tp_perf_streams_enable(&s->streams, TP_STREAM_SWITCH_STACKS, false);
        uint64_t cost = tp_clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
        s->pause_end = s->switch_stacks_paid + TP_MAX(SHORTEST_PAUSE, cost * PAUSE_PER_COST);
    }
}

// Lost records may have told of mappings and exits.
static tp_error *rescan(sampler *s, uint64_t now)
{
    if (!s->needs_rescan || now < s->next_rescan)
        return NULL;
    s->needs_rescan = false;
    s->next_rescan = now + RESCAN_INTERVAL;
    for (size_t i = s->threads.all.count; i-- > 0;) {
        thread *t = (thread *)s->threads.all.items[i];
        pid_t pid = tp_pid_of(&t->followed), tid = tp_tid_of(&t->followed);
        tp_proc_stat stat;
        if (!tp_proc_read_thread_stat(tid, &stat))
            TP_TRY(end_thread(s, t, t->since));
        else if (pid == tid)
            TP_TRY(tp_mapped_files_scan(&s->recorder->files, pid, tid, NULL));
    }
    return NULL;
}

static tp_error *attach_process(sampler *s, pid_t pid, int *refusal)
{
    TP_AUTO_FREE tp_pid_vec tids = {0};
    TP_TRY(tp_proc_list_threads(pid, &tids));
    *refusal = 0;
    for (size_t i = 0; i < tids.count && !*refusal; i++) {
        thread *t;
        TP_TRY(tp_perf_streams_attach(&s->streams, tids.items[i], refusal));
        if (!*refusal && !s->streams.starts_at_exec)
            TP_TRY(find_thread(s, pid, tids.items[i], 0, &t));
        *refusal = *refusal == ESRCH ? 0 : *refusal;
    }
    return NULL;
}

static tp_error *attach(sampler *s, int *refusal)
{
    const tp_target *target = s->recorder->target;
    TP_TRY(tp_perf_streams_open(&s->streams, refusal));
    for (size_t i = 0; i < target->pids.count && !*refusal; i++) {
        TP_TRY(attach_process(s, target->pids.items[i], refusal));
        s->recorder->facts->refused_pid = *refusal ? target->pids.items[i] : 0;
        if (i >= target->named_count && (*refusal == EACCES || *refusal == EPERM)) {
            s->recorder->facts->refused_children++;
            *refusal = 0;
        }
    }
    return NULL;
}

// The records tell only of changes, so what is there already is read once they have begun.
static tp_error *meet_running_threads(sampler *s)
{
    for (tp_stream stream = 0; stream <= TP_STREAM_SWITCH_STACKS; stream++)
        tp_perf_streams_enable(&s->streams, stream, true);
    pid_t scanned = 0;
    for (size_t i = 0; i < s->threads.all.count; i++) {
        thread *t = (thread *)s->threads.all.items[i];
        pid_t pid = tp_pid_of(&t->followed), tid = tp_tid_of(&t->followed);
        tp_proc_stat stat;
        bool is_alive = tp_proc_read_thread_stat(tid, &stat) && stat.state != 'Z';
        t->activity = is_alive && stat.state == 'R' ? TP_ACTIVITY_RUNNABLE : TP_ACTIVITY_BLOCKED;
        t->since = t->followed.account.stretch.start = is_alive ? s->recorder->target->started : UINT64_MAX;
        t->is_assumed = true;
        TP_TRY(list_if_unseen(s, t));
        if (is_alive && pid != scanned)
            TP_TRY(tp_mapped_files_scan(&s->recorder->files, scanned = pid, tid, NULL));
    }
    return NULL;
}

static tp_error *follow(sampler *s)
{
    tp_recorder *recorder = s->recorder;
    tp_target *target = recorder->target;
    for (uint64_t next_look = 0; !target->is_recording_over;) {
        tp_target_sleep(target, next_look, s->streams.polls.items, s->streams.polls.count);
        if (target->has_news_of_child)
            tp_target_reap_command(target);
        uint64_t now = recorder->end = tp_now();
        TP_TRY(read_records(s, now));
        thin_switch_stacks(s, now);
        TP_TRY(rescan(s, now));
        s->last_need = s->unseen.count && !s->streams.with_kernel ? now : s->last_need;
        if (now >= next_look) {
            TP_TRY(look_at_blocked_threads(s, LONGEST_LOOK));
            bool is_quiet = now > TP_MAX(s->last_need, target->started) + QUIET_AFTER;
            next_look = tp_now() + tp_recorder_jitter(recorder, is_quiet ? QUIET_LOOK_INTERVAL : LOOK_INTERVAL);
        }
    }
    TP_TRY(look_at_blocked_threads(s, TP_SECOND));
    TP_TRY(read_records(s, recorder->end = tp_now()));
    while (s->threads.all.count)
        TP_TRY(end_thread(s, (thread *)s->threads.all.items[s->threads.all.count - 1], recorder->end));
    return NULL;
}

tp_error *tp_sample_with_perf_events(tp_recorder *recorder, bool with_kernel, int *refusal)
{
    tp_sampling_method method = with_kernel ? TP_SAMPLING_KERNEL : TP_SAMPLING_USER;
    TP_CLEANUP(free_sampler)
    sampler s = {
        .recorder = recorder,
        .accounting = &recorder->accounting,
        .streams = {.with_kernel = with_kernel,
                    .starts_at_exec = recorder->target->command != NULL,
                    .period = tp_recorder_period(recorder, method)},
        .threads.thread_size = sizeof(thread),
    };
    TP_TRY(attach(&s, refusal));
    if (*refusal)
        return NULL;
    struct perf_event_attr layout = tp_perf_streams_attribute(&s.streams, TP_STREAM_CPU_SAMPLES);
    TP_TRY(tp_perf_live_set_sample_layout(s.accounting->live, (tp_bytes){(const uint8_t *)&layout, sizeof layout}));
    if (with_kernel)
        TP_TRY(tp_mapped_files_add_kernel(&recorder->files));
    // A thread has a timer on each processor, any of which may be just short of a sample.
    s.accounting->slack = s.streams.period * (TP_MIN(s.streams.cpu_count, MOST_PERIODS_OF_SLACK) + 1);
    s.accounting->misses_kernel = !with_kernel;
    tp_recorder_start(recorder, method);
    if (!s.streams.starts_at_exec)
        TP_TRY(meet_running_threads(&s));
    return follow(&s);
}
