// SPDX-License-Identifier: Apache-2.0
// system_calls.c - restarts a call that a stop made fail, and finishes one that a stop cut short.
#include "record/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum {
    ERESTARTSYS = 512, // these two are the kernel's own, which no program sees
    ERESTARTNOHAND = 514,
    MEMORY_DEVICES = 1,            // the major number of /dev/zero and /dev/urandom
    LARGEST_TRANSFER = 0x7fff0000, // the kernel moves little more than this in one call, stop or no stop
};

static bool is_ignored(pid_t tid, int signal)
{
    tp_proc_status status;
    if (!tp_proc_read_status(tid, &status) || status.caught_signals >> (signal - 1) & 1)
        return false;
    return (status.ignored_signals >> (signal - 1) & 1) || signal == SIGCHLD || signal == SIGWINCH ||
           signal == SIGURG || signal == SIGCONT;
}

// The argument that points to the bytes. The next one is their number.
static size_t buffer_argument(const tp_system_call *call)
{
    return call->number == SYS_getrandom ? 0 : 1;
}

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return tp_str_starts_with(tp_str_of(protocol), "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

// Whether the call moved fewer bytes than it was asked to, and a second call for the rest would do just what the first
// would have gone on to do. A short read from a pipe, say, is the whole answer.
static bool can_finish(pid_t tid, const tp_system_call *call)
{
    if (call->result <= 0 || call->result >= LARGEST_TRANSFER ||
        (uint64_t)call->result >= call->arguments[buffer_argument(call) + 1])
        return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)call->arguments[0]);
    struct stat file;
    switch (call->number) {
    case SYS_getrandom:
    case SYS_sendto:
        return true;
    case SYS_write:
        return stat(path, &file) == 0 && !S_ISREG(file.st_mode);
    case SYS_read:
        return stat(path, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
               minor(file.st_rdev) != 11; // /dev/kmsg gives one message at a time
    case SYS_recvfrom:
        return (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream_socket(path);
    default:
        return false;
    }
}

static void start_finishing(tp_call_repair *repair, pid_t tid, tp_registers *registers, const tp_system_call *call)
{
    tp_system_call rest = *call;
    rest.arguments[buffer_argument(call)] += (uint64_t)call->result;
    rest.arguments[buffer_argument(call) + 1] -= (uint64_t)call->result;
    tp_registers_set_before_call(registers, &rest);
    repair->cut_short = *call;
    repair->is_finishing = tp_registers_write(tid, registers);
}

// The repair ends when a call has moved the rest or has failed, or when a signal comes that the program heeds.
static void go_on_finishing(tp_call_repair *repair, pid_t tid, tp_registers *registers, tp_stop stop)
{
    if (stop.is_for_system_call ? tp_registers_enter_call(registers)
                                : !stop.is_last && (!stop.signal || is_ignored(tid, stop.signal)))
        return;
    int64_t result = stop.is_for_system_call ? tp_registers_result(registers) : 0;
    repair->cut_short.result += result > 0 ? result : 0;
    if ((result > 0 || result == -ERESTARTSYS) && !stop.is_last && can_finish(tid, &repair->cut_short)) {
        start_finishing(repair, tid, registers, &repair->cut_short);
        return;
    }
    tp_registers_set_after_call(registers, &repair->cut_short);
    tp_registers_write(tid, registers);
    repair->is_finishing = false;
}

static void restart(pid_t tid, tp_registers *registers, tp_system_call call, tp_stop stop)
{
    call.result = -ERESTARTNOHAND;
    tp_registers_set_after_call(registers, &call);
    tp_registers_write(tid, registers);
    // The kernel acts on the code only while it looks for signals, which it has yet to do at this kind of stop.
    if (stop.is_for_system_call)
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

void tp_repair_system_call(tp_call_repair *repair, pid_t tid, tp_stop stop)
{
    tp_registers registers;
    if (!tp_registers_read(tid, &registers))
        return;
    if (repair->is_finishing) {
        go_on_finishing(repair, tid, &registers, stop);
        return;
    }
    // A request that is answered at the start of a call may still disturb the call.
    bool enters = stop.is_for_system_call && tp_registers_enter_call(&registers);
    stop.was_requested |= repair->was_requested_at_entry;
    repair->was_requested_at_entry = enters && stop.was_requested;
    int64_t result = tp_registers_result(&registers);
    if (enters || (result != -EINTR && (result <= 0 || (stop.is_for_system_call && !stop.was_requested))))
        return;
    tp_system_call call;
    if (!tp_registers_get_call(tid, &registers, &call))
        return;
    bool is_32_bit = tp_registers_are_32_bit(&registers);                 // its calls have other numbers
    if (call.result == -EINTR && (is_32_bit || call.number != SYS_close)) // close has done its work even so
        restart(tid, &registers, call, stop);
    else if (!is_32_bit && can_finish(tid, &call) && (stop.signal ? is_ignored(tid, stop.signal) : stop.was_requested))
        start_finishing(repair, tid, &registers, &call);
}
