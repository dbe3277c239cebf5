// SPDX-License-Identifier: Apache-2.0
// ptrace_sampler.c - records where perf events are refused.
//
// Once in each period it looks at every thread. One that is running is stopped for as long as it takes to read its
// stack; one that is blocked is read as it lies. The scheduler's statistics give the CPU time and the time spent
// waiting for a processor since the last look, and the rest was spent blocked.
//
// The tracer is a thread of its own. When it ends the kernel lets go of all that it traced, whereas PTRACE_DETACH would
// have to wake each blocked thread.
#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/compare.h"
#include "record/clock.h"
#include "record/stacks.h"
#include "record/system_calls.h"

#define LONGEST_LOOK (200 * TP_MICROSECOND)
#define IDLE_AFTER (20 * TP_MILLISECOND)
#define NAME_INTERVAL (100 * TP_MILLISECOND)
#define SHORTEST_WAIT (50 * TP_MICROSECOND) // a stop takes about this long
#define LATE_AFTER (250 * TP_MICROSECOND)
#define LONGEST_LEAVE (2 * TP_SECOND)

enum {
    IDLE_LOOKS = 64,     // in one period
    PAUSE_PER_SCAN = 20, // a memory map is read again no sooner than after so many times the cost of reading it
    MOST_PERIODS_KEPT = 8,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
              PTRACE_O_TRACESYSGOOD,
};

typedef struct {
    tp_followed_thread followed;
    tp_call_repair repair;
    bool is_recorded; // the command is not, until its exec
    uint64_t born, name_read;

    // Its time is accounted for up to `settled`, when its statistics were `times`.
    uint64_t settled;
    tp_proc_times times;
    uint64_t switches; // the voluntary ones that are known of, its stops among them

    bool is_blocked;
    tp_span wait;
    uint64_t wait_stack_pointer, wait_pc; // of its latest wait

    bool is_requested;    // to stop
    uint64_t request_due; // the time for which that look was planned, or 0 if it came late
    tp_proc_times times_at_request;
} thread;

typedef struct {
    tp_code_ranges code;
    uint64_t page_faults, next_scan;
} process;

typedef struct {
    tp_recorder *recorder;
    tp_accounting *accounting;
    tp_thread_table threads;
    TP_VEC(process) processes;
    tp_map process_by_pid;
    // A round looks at each thread.
    size_t round, next_thread;
    uint64_t round_due;

    bool is_leaving;
    int refusal;
    tp_error *error;
} sampler;

static void free_sampler(sampler *s)
{
    tp_threads_free(&s->threads);
    for (size_t i = 0; i < s->processes.count; i++)
        tp_code_ranges_free(&s->processes.items[i].code);
    tp_vec_free(&s->processes);
    tp_map_free(&s->process_by_pid);
}

static void forget_process(sampler *s, pid_t pid)
{
    uint32_t index = tp_map_get(&s->process_by_pid, (uint64_t)pid);
    if (index != TP_NONE) {
        tp_code_ranges_free(&s->processes.items[index].code);
        s->processes.items[index] = (process){0};
    }
}

// Nothing tells a tracer of new mappings, but no new code can run without a page fault.
static tp_error *update_code(sampler *s, const thread *t)
{
    pid_t pid = tp_pid_of(&t->followed);
    uint32_t index = tp_map_get(&s->process_by_pid, (uint64_t)pid);
    if (index == TP_NONE) {
        index = (uint32_t)s->processes.count;
        TP_TRY_ALLOC(tp_vec_push(&s->processes, (process){0}) && tp_map_put(&s->process_by_pid, (uint64_t)pid, index));
    }
    process *p = &s->processes.items[index];
    uint64_t now = tp_now(), before = tp_clock_read(CLOCK_THREAD_CPUTIME_ID);
    tp_proc_stat stat;
    if (now < p->next_scan || !tp_proc_read_process_stat(pid, &stat))
        return NULL;
    size_t known = p->code.ranges.count;
    if (stat.page_faults != p->page_faults || !known)
        TP_TRY(tp_mapped_files_scan(&s->recorder->files, pid, tp_tid_of(&t->followed), &p->code));
    p->page_faults = stat.page_faults;
    // A process that is loading libraries must not be left to run them unseen.
    uint64_t cost = p->code.ranges.count == known ? tp_clock_read(CLOCK_THREAD_CPUTIME_ID) - before : 0;
    p->next_scan = now + cost * PAUSE_PER_SCAN;
    return NULL;
}

// Most threads that name themselves do so at their start.
static tp_error *update_name(sampler *s, thread *t, uint64_t now)
{
    char name[TP_THREAD_NAME_SIZE];
    tp_entry_owner *owner = &t->followed.account.owner;
    if (now < t->name_read + TP_MIN(NAME_INTERVAL, t->name_read - t->born) || !tp_proc_thread_name(owner->tid, name))
        return NULL;
    t->name_read = now;
    if (tp_str_is(tp_profile_string(s->accounting->ledger.builder->profile, owner->name), name))
        return NULL;
    return tp_ledger_name_owner(&s->accounting->ledger, owner, tp_str_of(name));
}

static bool read_times(thread *t, tp_proc_times *out)
{
    return tp_proc_read_times(&t->followed.times_file, tp_tid_of(&t->followed), out);
}

static tp_error *start_recording(sampler *s, thread *t)
{
    t->is_recorded = true;
    t->born = t->name_read = t->settled = tp_now();
    read_times(t, &t->times);
    return update_name(s, t, t->born);
}

static tp_error *add_thread(sampler *s, pid_t pid, pid_t tid, thread **out)
{
    TP_TRY_ALLOC(*out = tp_threads_add(&s->threads, tid));
    return tp_account_open(s->accounting, &(*out)->followed.account, pid, tid, TP_STR(""), tp_now());
}

static tp_error *end_wait(sampler *s, thread *t)
{
    if (!t->is_blocked)
        return NULL;
    t->is_blocked = false;
    return tp_account_blocked(s->accounting, &t->followed.account, t->wait, tp_wait_stack_of(&t->followed));
}

// For a thread that was running at two looks in a row.
static bool has_blocked_unseen(thread *t, tp_proc_times times, uint64_t rest)
{
    tp_proc_status status;
    if (rest < SHORTEST_WAIT || times.runs == t->times.runs + 1 ||
        !tp_proc_read_status(tp_tid_of(&t->followed), &status))
        return false;
    bool has_blocked = status.voluntary_switches > t->switches;
    t->switches = status.voluntary_switches;
    return has_blocked;
}

// Accounts for the time since the last look. The time that the thread spent blocked goes to the wait that it was in
// then, or else to the one that it is in now, for which it is left in `wait`.
static tp_error *settle(sampler *s, thread *t, tp_proc_times times, uint64_t now, bool is_blocked_now)
{
    tp_account *account = &t->followed.account;
    uint64_t cpu = tp_time_between(t->times.cpu_nanos, times.cpu_nanos);
    uint64_t runnable = tp_time_between(t->times.runnable_nanos, times.runnable_nanos);
    uint64_t rest = tp_time_between(t->settled + cpu + runnable, now);
    bool was_blocked = t->is_blocked;
    t->wait.nanos += was_blocked ? rest : 0;
    TP_TRY(end_wait(s, t));
    t->wait = was_blocked ? (tp_span){now, 0} : (tp_span){now - rest, rest};
    if (!was_blocked && !is_blocked_now) {
        if (has_blocked_unseen(t, times, rest))
            TP_TRY(tp_account_blocked(s->accounting, account, t->wait, (tp_stack){0}));
        else
            runnable += rest; // it was held by the recorder
    }
    t->times = times;
    t->settled = now;
    TP_TRY(tp_account_runnable(s->accounting, account, (tp_span){now - runnable, runnable}, (tp_stack){0}));
    return tp_account_ran(s->accounting, account, cpu, now);
}

static tp_error *close_account(sampler *s, thread *t)
{
    if (!t->is_recorded)
        return NULL;
    t->is_recorded = false;
    tp_proc_times times;
    uint64_t now = s->is_leaving ? s->recorder->end : tp_now();
    TP_TRY(settle(s, t, read_times(t, &times) ? times : t->times, now, false));
    return tp_account_settle(s->accounting, &t->followed.account, now);
}

static tp_error *end_thread(sampler *s, thread *t)
{
    if (!t)
        return NULL;
    TP_TRY(close_account(s, t));
    return tp_threads_remove(&s->threads, &t->followed);
}

static tp_error *note_wait(sampler *s, thread *t, const tp_proc_syscall *call, uint64_t runs)
{
    tp_u32_vec *stack = &s->recorder->stack;
    tp_proc_times times;
    TP_TRY(update_code(s, t));
    TP_TRY(tp_stack_of_blocked(s->recorder, &t->followed, call, stack));
    if (!read_times(t, &times) || times.runs != runs)
        return NULL;
    uint64_t now = tp_now();
    TP_TRY(settle(s, t, times, now, true));
    t->is_blocked = true;
    t->wait_stack_pointer = call->stack_pointer;
    t->wait_pc = call->pc;
    t->followed.wait_stack.count = 0;
    TP_TRY_ALLOC(tp_vec_append(&t->followed.wait_stack, stack->items, stack->count));
    return update_name(s, t, now);
}

static void request_stop(thread *t)
{
    t->is_requested = ptrace(PTRACE_INTERRUPT, tp_tid_of(&t->followed), NULL, NULL) == 0;
}

static bool has_unhandled_stop(const thread *t)
{
    siginfo_t news = {0};
    return waitid(P_PID, (id_t)tp_tid_of(&t->followed), &news, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           news.si_pid;
}

static tp_error *look_at(sampler *s, thread *t, uint64_t due)
{
    tp_proc_times times;
    tp_proc_syscall call;
    if (!read_times(t, &times) || (t->is_blocked && times.runs && times.runs == t->times.runs))
        return NULL;
    if (!tp_proc_read_syscall(&t->followed.syscall_file, tp_tid_of(&t->followed), &call)) {
        s->recorder->facts->was_refused_memory |= errno == EPERM || errno == EACCES;
        return NULL;
    }
    if (!call.is_running)
        return has_unhandled_stop(t) ? NULL : note_wait(s, t, &call, times.runs);
    t->times_at_request = times;
    t->request_due = due;
    request_stop(t);
    return NULL;
}

// Goes on with the round, and breaks off before long, since stopped threads may be waiting. Threads that have been
// blocked for a while take turns, so that thousands of them cost little.
static tp_error *look_at_threads(sampler *s, uint64_t start)
{
    size_t turns = 1 + s->threads.all.count / IDLE_LOOKS;
    uint64_t due = start < s->round_due + LATE_AFTER ? s->round_due : 0;
    for (; s->next_thread < s->threads.all.count; s->next_thread++) {
        thread *t = (thread *)s->threads.all.items[s->next_thread];
        bool is_idle = t->is_blocked && start > t->settled + IDLE_AFTER;
        if (!t->is_recorded || t->is_requested || (is_idle && (s->next_thread + s->round) % turns != 0))
            continue;
        if (tp_now() > start + LONGEST_LOOK)
            return NULL;
        TP_TRY(look_at(s, t, due));
    }
    s->round++;
    s->next_thread = 0;
    s->round_due = start + tp_recorder_jitter(s->recorder, s->accounting->period);
    return NULL;
}

// What is taken from a thread while it is stopped, beside the recorder's stack.
typedef struct {
    bool is_taken, is_in_system_call;
    tp_registers registers;
    tp_proc_times times;
    uint64_t time;
} capture;

static tp_error *take_capture(sampler *s, thread *t, capture *out)
{
    if (!tp_registers_read(tp_tid_of(&t->followed), &out->registers) || !read_times(t, &out->times))
        return NULL;
    out->is_taken = true;
    out->time = tp_now();
    out->is_in_system_call = tp_registers_get_call(tp_tid_of(&t->followed), &out->registers, &(tp_system_call){0});
    TP_TRY(update_code(s, t));
    return tp_stack_of_stopped(s->recorder, &t->followed, &out->registers, &s->recorder->stack);
}

static tp_error *add_sample(sampler *s, thread *t, const capture *taken)
{
    // A thread that was only waiting for a processor to leave its wait has not spent its CPU time there.
    bool has_just_woken = taken->times.runs != t->times_at_request.runs &&
                          tp_registers_stack_pointer(&taken->registers) == t->wait_stack_pointer &&
                          t->wait_pc - tp_registers_pc(&taken->registers) <= sizeof(uint32_t);
    TP_TRY(update_name(s, t, taken->time));
    TP_TRY(settle(s, t, taken->times, taken->time, has_just_woken));
    if (has_just_woken) {
        t->is_blocked = true;
        return end_wait(s, t);
    }
    tp_stack stack = {s->recorder->stack.items, s->recorder->stack.count};
    // On a busy machine, threads give way in system calls far more often than their time there would suggest. So such a
    // stack shows where the thread waits for a processor, but not where it uses one, unless it was the sampler's timer
    // that took the processor from it. Its CPU time is kept for a later sample, within reason.
    tp_account *account = &t->followed.account;
    uint64_t waited = tp_time_between(t->times_at_request.runnable_nanos, taken->times.runnable_nanos);
    bool was_preempted = waited && (!t->request_due || taken->time - waited + SHORTEST_WAIT < t->request_due);
    if (was_preempted && taken->is_in_system_call && account->cpu_nanos < MOST_PERIODS_KEPT * s->accounting->period)
        return tp_account_preempted_at(s->accounting, account, stack);
    return tp_account_sample(s->accounting, account, stack, false, taken->time);
}

static tp_error *on_first_stop(sampler *s, pid_t tid, thread **out)
{
    tp_proc_status status;
    pid_t pid = tp_proc_read_status(tid, &status) ? status.pid : tid;
    TP_TRY(add_thread(s, pid, tid, out));
    if (pid == tid)
        TP_TRY(tp_perf_live_exec(s->accounting->live, (uint32_t)pid)); // its id may have been another's
    return s->is_leaving ? NULL : start_recording(s, *out);
}

static tp_error *on_exec(sampler *s, thread *t)
{
    pid_t pid = tp_tid_of(&t->followed);
    unsigned long former;
    if (ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former) == 0 && (pid_t)former != pid)
        TP_TRY(end_thread(s, tp_threads_find(&s->threads, (pid_t)former)));
    TP_TRY(close_account(s, t));
    t->repair = (tp_call_repair){0};
    forget_process(s, pid);
    TP_TRY(tp_perf_live_exec(s->accounting->live, (uint32_t)pid));
    return s->is_leaving ? NULL : start_recording(s, t);
}

static void resume(const thread *t, pid_t tid, int signal)
{
    bool traces_calls = TP_MUST_TRACE_SYSTEM_CALLS || (t && t->repair.is_finishing);
    ptrace(traces_calls ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, (void *)(intptr_t)signal);
}

// A stop of any kind answers a request. The thread goes on whatever fails.
static tp_error *on_stop(sampler *s, pid_t tid, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    thread *t = tp_threads_find(&s->threads, tid);
    tp_error *error = t ? NULL : on_first_stop(s, tid, &t);
    tp_stop stop = {.is_for_system_call = signal == SYSTEM_CALL_STOP,
                    .was_requested = t && (t->is_requested || event == PTRACE_EVENT_STOP),
                    .signal = event || signal == SYSTEM_CALL_STOP ? 0 : signal,
                    .is_last = s->is_leaving};
    bool is_stopped_by_signal = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    capture taken = {0};
    if (!error && event == PTRACE_EVENT_EXEC)
        error = on_exec(s, t);
    else if (!error && event == PTRACE_EVENT_EXIT)
        error = close_account(s, t);
    else if (!error && t->is_requested && t->is_recorded)
        error = take_capture(s, t, &taken);
    if (t) {
        t->is_requested = false;
        t->switches++;
        if (!event || event == PTRACE_EVENT_STOP)
            tp_repair_system_call(&t->repair, tid, stop);
    }
    if (is_stopped_by_signal)
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
    else
        resume(t, tid, stop.signal);
    return error || !taken.is_taken ? error : add_sample(s, t, &taken);
}

// Stops after as many as there are threads, so that a stream of signals cannot keep the sampler from its looks.
static tp_error *handle_stops(sampler *s, bool *has_more)
{
    for (size_t left = s->threads.all.count + 1; left > 0; left--) {
        int status;
        pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);
        if (!(*has_more = tid > 0))
            break;
        if (WIFSTOPPED(status)) {
            TP_TRY(on_stop(s, tid, status));
            continue;
        }
        tp_target_note_end(s->recorder->target, tid, status);
        forget_process(s, tid);
        TP_TRY(end_thread(s, tp_threads_find(&s->threads, tid)));
    }
    return NULL;
}

// A thread that is started meanwhile by one that is not yet traced is found in the next pass.
static tp_error *attach_process(sampler *s, pid_t pid, int *refusal)
{
    *refusal = 0;
    for (size_t before = SIZE_MAX, first = s->threads.all.count; before != s->threads.all.count;) {
        before = s->threads.all.count;
        TP_AUTO_FREE tp_pid_vec tids = {0};
        TP_TRY(tp_proc_list_threads(pid, &tids));
        for (size_t i = 0; i < tids.count; i++) {
            thread *t;
            if (tp_threads_find(&s->threads, tids.items[i]))
                continue;
            if (ptrace(PTRACE_SEIZE, tids.items[i], NULL, (void *)(intptr_t)OPTIONS) == 0)
                TP_TRY(add_thread(s, pid, tids.items[i], &t));
            else if (errno != ESRCH)
                *refusal = errno;
        }
        *refusal = s->threads.all.count > first ? 0 : *refusal;
    }
    return NULL;
}

static tp_error *attach(sampler *s)
{
    const tp_target *target = s->recorder->target;
    for (size_t i = 0; i < target->pids.count && !s->refusal; i++) {
        TP_TRY(attach_process(s, target->pids.items[i], &s->refusal));
        s->recorder->facts->refused_pid = s->refusal ? target->pids.items[i] : 0;
        if (i >= target->named_count && s->refusal) {
            s->recorder->facts->refused_children++;
            s->refusal = 0;
        }
    }
    return NULL;
}

static tp_error *follow(sampler *s)
{
    tp_recorder *recorder = s->recorder;
    tp_recorder_start(recorder, TP_SAMPLING_PTRACE);
    for (size_t i = 0; i < s->threads.all.count && !recorder->target->command; i++)
        TP_TRY(start_recording(s, (thread *)s->threads.all.items[i]));
    for (bool has_more = false; !recorder->target->is_recording_over;) {
        tp_target_sleep(recorder->target, has_more ? 0 : s->round_due, &(struct pollfd){0}, 1);
        TP_TRY(handle_stops(s, &has_more));
        uint64_t now = tp_now();
        if (now >= s->round_due)
            TP_TRY(look_at_threads(s, now));
    }
    return NULL;
}

// A stop that was requested must be seen, or the call that it interrupts would fail.
static tp_error *leave(sampler *s)
{
    s->recorder->end = tp_now();
    s->is_leaving = true;
    tp_error *error = NULL;
    for (size_t i = 0; i < s->threads.all.count && !error; i++)
        error = close_account(s, (thread *)s->threads.all.items[i]);
    for (bool is_busy = true; is_busy && tp_now() < s->recorder->end + LONGEST_LEAVE;) {
        tp_error *later = handle_stops(s, &is_busy);
        error = error ? (tp_error_free(later), error) : later;
        for (size_t i = 0; i < s->threads.all.count; i++) {
            thread *t = (thread *)s->threads.all.items[i];
            if (t->repair.is_finishing && !t->is_requested)
                request_stop(t);
            is_busy |= t->is_requested;
        }
        if (is_busy)
            tp_target_sleep(s->recorder->target, tp_now() + TP_MILLISECOND, &(struct pollfd){0}, 1);
    }
    return error;
}

static void *trace(void *shared)
{
    sampler *s = shared;
    s->error = attach(s);
    if (s->error || s->refusal)
        return NULL;
    s->error = follow(s);
    tp_error *later = leave(s);
    if (s->error)
        tp_error_free(later);
    else
        s->error = later;
    return NULL;
}

tp_error *tp_sample_with_ptrace(tp_recorder *recorder, int *refusal)
{
    TP_CLEANUP(free_sampler)
    sampler s = {.recorder = recorder, .accounting = &recorder->accounting, .threads.thread_size = sizeof(thread)};
    pthread_t tracer;
    if ((errno = pthread_create(&tracer, NULL, trace, &s)))
        return tp_error_errno("cannot start a thread");
    pthread_join(tracer, NULL);
    *refusal = s.refusal;
    return s.error;
}
