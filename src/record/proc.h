// SPDX-License-Identifier: Apache-2.0
// proc.h - what /proc says of a live process or thread. Either may end at any moment, so a file that cannot be read
// is no error: the function returns false, or an empty list.
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "base/vec.h"

typedef TP_VEC(pid_t) tp_pid_vec;

static inline bool tp_pids_contain(const tp_pid_vec *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

// Reads the start of a file into `room`, where a NUL follows it. Empty if the file cannot be read.
tp_str tp_proc_read(char *room, size_t size, const char *path_format, ...) TP_PRINTF(3, 4);

// Appends the ids of the process's threads.
TP_MUST_USE tp_error *tp_proc_list_threads(pid_t pid, tp_pid_vec *out);

// Appends the children of these processes, and theirs in turn, but not the recorder.
TP_MUST_USE tp_error *tp_proc_add_descendants(tp_pid_vec *pids);

enum { TP_THREAD_NAME_SIZE = 16 }; // with its NUL

bool tp_proc_thread_name(pid_t tid, char name[TP_THREAD_NAME_SIZE]);

// From /proc/TID/status.
typedef struct {
    pid_t pid, parent, tracer;
    pid_t inner_pid; // as the process knows itself in its own namespace
    uid_t user;
    uint64_t ignored_signals, caught_signals; // bit 0 is signal 1
    uint64_t voluntary_switches;
    bool has_seccomp_filter;
} tp_proc_status;

bool tp_proc_read_status(pid_t tid, tp_proc_status *out);

// From /proc/PID/stat.
typedef struct {
    char state;
    pid_t parent;
    uint64_t page_faults, cpu_nanos, threads;
} tp_proc_stat;

bool tp_proc_read_process_stat(pid_t pid, tp_proc_stat *out);
bool tp_proc_read_thread_stat(pid_t tid, tp_proc_stat *out);

// A file of one thread that is read often, and so stays open while descriptors are plentiful. A zeroed one is closed.
typedef struct {
    int fd;
    bool is_open;
} tp_thread_file;

void tp_thread_file_close(tp_thread_file *file);

// From /proc/TID/syscall.
typedef struct {
    bool is_running; // or ready to run; nothing else is known then
    int64_t number;  // of the system call, or -1 outside one
    uint64_t arguments[6];
    uint64_t stack_pointer, pc;
} tp_proc_syscall;

// After a failure, errno tells whether the right to read it is lacking.
bool tp_proc_read_syscall(tp_thread_file *file, pid_t tid, tp_proc_syscall *out);

// From /proc/TID/schedstat. The kernel brings them up to date when the thread leaves a processor.
typedef struct {
    uint64_t cpu_nanos, runnable_nanos;
    uint64_t runs; // how often it has got a processor; 0 if the kernel does not count
} tp_proc_times;

bool tp_proc_read_times(tp_thread_file *file, pid_t tid, tp_proc_times *out);

// One executable range of a process's memory.
typedef struct {
    uint64_t start, limit, offset;
    uint32_t device_major, device_minor;
    uint64_t inode;
    tp_str path; // as the kernel gives it, which may end in " (deleted)"
} tp_code_range;

// The ranges borrow their paths from the text. A zeroed list is empty.
typedef struct {
    tp_blob text;
    TP_VEC(tp_code_range) ranges; // in order of address
} tp_code_ranges;

// From /proc/TID/maps, into an empty list.
TP_MUST_USE tp_error *tp_proc_read_code_ranges(const tp_context *context, pid_t tid, tp_code_ranges *out);
void tp_code_ranges_free(tp_code_ranges *list);

// Whether the process runs a 32-bit program.
bool tp_proc_is_32_bit(pid_t tid);
