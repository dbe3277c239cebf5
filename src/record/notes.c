// SPDX-License-Identifier: Apache-2.0
// notes.c - reads the settings that bear on recording. It never changes one.
#include "record/notes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PARANOID_USER_ONLY = 2, YAMA_DESCENDANTS = 1, YAMA_ADMINISTRATOR = 2, YAMA_NOBODY = 3 };

// 0 if the kernel lacks the setting.
static int64_t read_setting(const char *name)
{
    char room[32];
    tp_str text = tp_proc_read(room, sizeof room, "/proc/sys/kernel/%s", name);
    int64_t value;
    return tp_str_eat_int(&text, &value) ? value : 0;
}

static bool has_seccomp_filter(void)
{
    tp_proc_status own;
    return tp_proc_read_status(getpid(), &own) && own.has_seccomp_filter;
}

// As a phrase that follows "since".
static void put_perf_obstacle(tp_buffer *out, int refusal)
{
    int64_t paranoid = read_setting("perf_event_paranoid");
    if (refusal == ENOMEM)
        tp_puts(out, "perf's buffers need more locked memory (ulimit -l)");
    else if (refusal == EMFILE)
        tp_puts(out, "perf events need more open files (ulimit -n)");
    else if (refusal == EACCES && paranoid > PARANOID_USER_ONLY)
        tp_printf(out, "kernel.perf_event_paranoid is %" PRId64 " (perf events need 2, or CAP_PERFMON)", paranoid);
    else if (refusal != EACCES && has_seccomp_filter())
        tp_puts(out, "a seccomp filter refuses perf_event_open (in a container, add CAP_PERFMON)");
    else
        tp_printf(out, "perf_event_open fails (%s)", strerror(refusal));
}

// The kernel gives a process's files to root while it guards its memory.
static bool is_guarded(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    struct stat file;
    return stat(path, &file) == 0 && file.st_uid != geteuid();
}

static void put_ptrace_obstacle(tp_buffer *out, pid_t pid, int refusal)
{
    int64_t scope = read_setting("yama/ptrace_scope");
    tp_proc_status status;
    tp_proc_read_status(pid, &status);
    if (status.tracer)
        tp_printf(out, "process %d is traced by process %d already", pid, status.tracer);
    else if (scope >= YAMA_NOBODY)
        tp_printf(out, "kernel.yama.ptrace_scope is %" PRId64 ", which forbids ptrace until the next boot", scope);
    else if (scope == YAMA_ADMINISTRATOR || (scope == YAMA_DESCENDANTS && status.parent != getpid()))
        tp_printf(out, "kernel.yama.ptrace_scope is %" PRId64 " (ptrace needs %d, or CAP_SYS_PTRACE)", scope,
                  status.parent == getpid());
    else if (has_seccomp_filter())
        tp_puts(out, "a seccomp filter refuses ptrace (in a container, add CAP_SYS_PTRACE)");
    else
        tp_printf(out, "ptrace fails (%s)", strerror(refusal));
}

tp_error *tp_explain_refusal(const tp_recording_facts *facts, int ptrace_refusal)
{
    pid_t pid = facts->refused_pid;
    tp_proc_status status;
    if (geteuid() != 0 && tp_proc_read_status(pid, &status) && status.parent != getpid() && is_guarded(pid))
        return tp_error_new(TP_ERR_IO, "cannot record process %d: it %s; that takes root, or CAP_SYS_PTRACE", pid,
                            status.user == getuid() ? "has raised its privileges or forbids tracing"
                                                    : "belongs to another user");
    TP_AUTO_BUFFER text = {0};
    put_perf_obstacle(&text, facts->perf_refusal);
    tp_puts(&text, ", and ");
    put_ptrace_obstacle(&text, pid, ptrace_refusal);
    TP_TRY(tp_buffer_finish(&text));
    return tp_error_new(TP_ERR_IO, "cannot record: %.*s", TP_STR_ARGS(tp_buffer_str(&text)));
}

static void put_method(tp_buffer *out, const tp_recording_facts *facts)
{
    tp_printf(out, "Sampled at %u Hz with ", facts->frequency);
    if (facts->method == TP_SAMPLING_KERNEL) {
        tp_puts(out, "perf events, kernel included.\n");
    } else if (facts->method == TP_SAMPLING_USER) {
        tp_puts(out,
                "perf events in user mode; CAP_PERFMON or kernel.perf_event_paranoid=1 would add kernel frames.\n");
    } else {
        tp_puts(out, "ptrace, since ");
        put_perf_obstacle(out, facts->perf_refusal);
        tp_puts(out, "; perf events would cost less and add kernel frames.\n");
    }
}

static void put_truncated(tp_buffer *out, uint64_t count, uint64_t total, const char *cause)
{
    if (count > total / 100)
        tp_printf(out, "%" PRIu64 " of %" PRIu64 " stacks end in [truncated]: %s.\n", count, total, cause);
}

void tp_put_recording_notes(tp_buffer *out, const tp_recording_facts *facts)
{
    put_method(out, facts);
    if (facts->lost_samples)
        tp_printf(out, "%" PRIu64 " samples were lost, and their time counts as [unsampled]; try a lower -frequency.\n",
                  facts->lost_samples);
    if (facts->lost_task_records)
        tp_printf(out,
                  "%" PRIu64 " records of switches and mappings were lost, so some times and names may be wrong.\n",
                  facts->lost_task_records);
    if (facts->has_short_threads)
        tp_puts(out, "Much CPU time is [unsampled], since threads or processes ended between samples; -tagroot=comm "
                     "shows whose it is, and a higher -frequency finds more.\n");
    if (facts->refused_children)
        tp_printf(out, "%zu child processes are left out: recording them takes root, or CAP_SYS_PTRACE.\n",
                  facts->refused_children);
    if (facts->was_refused_memory)
        tp_printf(out, "Some threads' stacks could not be read: that takes CAP_SYS_PTRACE%s.\n",
                  read_setting("yama/ptrace_scope") ? ", or kernel.yama.ptrace_scope=0" : "");
    put_truncated(out, facts->deep_stack_count, facts->stack_count, "they are deeper than what can be copied");
    put_truncated(out, facts->broken_stack_count, facts->stack_count,
                  "some code has neither unwind tables nor frame pointers, or switches stacks");
}
