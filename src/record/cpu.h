// SPDX-License-Identifier: Apache-2.0
// cpu.h - all that the recorder knows of the processor that it was built for: x86-64 or AArch64.
#pragma once

#include <elf.h>
#include <sys/user.h>

#include "record/proc.h"

// The masks choose among perf's numbers for registers. A sample holds the chosen ones in the order of their numbers.
#if defined(__x86_64__)
#define TP_OWN_MACHINE EM_X86_64
#define TP_SAMPLED_REGISTERS UINT64_C(0xff01ff) // all general registers, and the program counter
// At any stop the registers tell which system call the thread has just left.
#define TP_MUST_TRACE_SYSTEM_CALLS false
#elif defined(__aarch64__)
#define TP_OWN_MACHINE EM_AARCH64
#define TP_SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
// The kernel forgets a system call before it stops for a signal, and its result has replaced its first argument.
// So only a stop at the end of the call can have it restarted.
#define TP_MUST_TRACE_SYSTEM_CALLS true
#else
#define TP_OWN_MACHINE EM_NONE // nothing can be recorded
#define TP_SAMPLED_REGISTERS UINT64_C(0)
#define TP_MUST_TRACE_SYSTEM_CALLS false
#endif

enum { TP_MOST_REGISTERS = 34 };

// The registers of a thread that ptrace has stopped, in the kernel's order.
typedef struct {
    unsigned long long words[TP_MOST_REGISTERS];
} tp_registers;

bool tp_registers_read(pid_t tid, tp_registers *out);
bool tp_registers_write(pid_t tid, const tp_registers *registers);

bool tp_registers_are_32_bit(const tp_registers *registers);
uint64_t tp_registers_pc(const tp_registers *registers);
uint64_t tp_registers_stack_pointer(const tp_registers *registers);
int64_t tp_registers_result(const tp_registers *registers); // of a system call

// Fills `out` as perf does for TP_SAMPLED_REGISTERS.
void tp_registers_as_sample(const tp_registers *registers, uint64_t out[TP_MOST_REGISTERS]);

// Likewise with the few that /proc tells of a blocked thread. It returns their mask.
uint64_t tp_blocked_as_sample(const tp_proc_syscall *call, bool is_32_bit, uint64_t out[TP_MOST_REGISTERS]);

// Whether such a sample was taken just after a system call returned. Only x86-64 leaves a sign of that.
bool tp_sample_follows_system_call(const uint64_t *sampled_registers);

// A system call that has returned in the kernel, though the program has yet to see its result.
typedef struct {
    int64_t number, result;
    uint64_t arguments[6];
    uint64_t pc; // after the instruction
} tp_system_call;

// At a stop for PTRACE_SYSCALL: whether the call has yet to run.
bool tp_registers_enter_call(const tp_registers *registers);

// False if the thread did not stop on its way out of a system call.
bool tp_registers_get_call(pid_t tid, const tp_registers *registers, tp_system_call *out);

// The first sets the registers as the call leaves them; the second so that the thread makes the call next.
void tp_registers_set_after_call(tp_registers *registers, const tp_system_call *call);
void tp_registers_set_before_call(tp_registers *registers, const tp_system_call *call);
