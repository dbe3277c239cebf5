// SPDX-License-Identifier: Apache-2.0
// cpu.c - finds the registers of a stopped thread among the words that ptrace gives.
#include "record/cpu.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#if defined(__x86_64__)

#define AT(name) (offsetof(struct user_regs_struct, name) / sizeof(unsigned long long))
enum { PC = AT(rip), STACK_POINTER = AT(rsp), RESULT = AT(rax), NUMBER = AT(rax), CALL_INSTRUCTION_SIZE = 2 };
static const uint8_t argument_places[] = {AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9)};

// Unlike PTRACE_GETREGSET, these give a 32-bit thread the same layout.
bool tp_registers_read(pid_t tid, tp_registers *out)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, out->words) == 0;
}

bool tp_registers_write(pid_t tid, const tp_registers *registers)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, registers->words) == 0;
}

bool tp_registers_are_32_bit(const tp_registers *registers)
{
    enum { CODE_SEGMENT_32 = 0x23 };
    return registers->words[AT(cs)] == CODE_SEGMENT_32;
}

void tp_registers_as_sample(const tp_registers *registers, uint64_t out[TP_MOST_REGISTERS])
{
    static const uint8_t places[] = {AT(rax), AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi), AT(rbp), AT(rsp), AT(rip),
                                     AT(r8),  AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15)};
    for (size_t i = 0; i < TP_COUNT_OF(places); i++)
        out[i] = registers->words[places[i]];
}

// vfork keeps its return address in the register of the first argument.
uint64_t tp_blocked_as_sample(const tp_proc_syscall *call, bool is_32_bit, uint64_t out[TP_MOST_REGISTERS])
{
    enum { RDI = 1 << 5, RSP = 1 << 7, RIP = 1 << 8 };
    bool has_argument = call->number >= 0 && !is_32_bit;
    out[0] = call->arguments[0];
    out[has_argument] = call->stack_pointer;
    out[has_argument + 1] = call->pc;
    return (has_argument ? RDI : 0) | RSP | RIP;
}

// The instruction keeps its return address in rcx.
bool tp_sample_follows_system_call(const uint64_t *sampled_registers)
{
    enum { SAMPLED_RCX = 2, SAMPLED_RIP = 8, REST_OF_WRAPPER = 64 };
    return sampled_registers[SAMPLED_RIP] - sampled_registers[SAMPLED_RCX] < REST_OF_WRAPPER;
}

bool tp_registers_enter_call(const tp_registers *registers)
{
    return tp_registers_result(registers) == -ENOSYS;
}

static bool get_number_and_first_argument(pid_t tid, const tp_registers *registers, tp_system_call *call)
{
    (void)tid;
    call->number = (int64_t)registers->words[AT(orig_rax)];
    return call->number >= 0;
}

#else // AArch64: x0 to x30, the stack pointer, the program counter and the flags

enum { PC = 32, STACK_POINTER = 31, RESULT = 0, NUMBER = 8, CALL_INSTRUCTION_SIZE = 4 };
static const uint8_t argument_places[] = {0, 1, 2, 3, 4, 5};

// A 32-bit thread has fewer, which are not read.
bool tp_registers_read(pid_t tid, tp_registers *out)
{
    struct iovec room = {out->words, sizeof out->words};
    return ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room) == 0 && room.iov_len == sizeof out->words;
}

bool tp_registers_write(pid_t tid, const tp_registers *registers)
{
    tp_registers copy = *registers;
    return ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, &(struct iovec){copy.words, sizeof copy.words}) == 0;
}

bool tp_registers_are_32_bit(const tp_registers *registers)
{
    (void)registers;
    return false;
}

void tp_registers_as_sample(const tp_registers *registers, uint64_t out[TP_MOST_REGISTERS])
{
    for (size_t i = 0; i <= PC; i++)
        out[i] = registers->words[i];
}

uint64_t tp_blocked_as_sample(const tp_proc_syscall *call, bool is_32_bit, uint64_t out[TP_MOST_REGISTERS])
{
    enum { STACK_POINTER_32 = 13, PC_32 = 15 };
    out[0] = call->stack_pointer;
    out[1] = call->pc;
    return is_32_bit ? 1 << STACK_POINTER_32 | 1 << PC_32 : UINT64_C(1) << STACK_POINTER | UINT64_C(1) << PC;
}

bool tp_sample_follows_system_call(const uint64_t *sampled_registers)
{
    (void)sampled_registers;
    return false;
}

bool tp_registers_enter_call(const tp_registers *registers)
{
    enum { DIRECTION = 7 }; // the kernel borrows x7 for the length of such a stop
    return registers->words[DIRECTION] == 0;
}

static bool get_number_and_first_argument(pid_t tid, const tp_registers *registers, tp_system_call *call)
{
    (void)registers;
    TP_CLEANUP(tp_thread_file_close) tp_thread_file file = {0};
    tp_proc_syscall told;
    if (!tp_proc_read_syscall(&file, tid, &told) || told.is_running)
        return false;
    call->number = told.number;
    call->arguments[0] = told.arguments[0];
    return call->number >= 0;
}

#endif

uint64_t tp_registers_pc(const tp_registers *registers)
{
    return registers->words[PC];
}

uint64_t tp_registers_stack_pointer(const tp_registers *registers)
{
    return registers->words[STACK_POINTER];
}

int64_t tp_registers_result(const tp_registers *registers)
{
    return (int64_t)registers->words[RESULT];
}

bool tp_registers_get_call(pid_t tid, const tp_registers *registers, tp_system_call *out)
{
    *out = (tp_system_call){.result = tp_registers_result(registers), .pc = registers->words[PC]};
    for (size_t i = 0; i < TP_COUNT_OF(argument_places); i++)
        out->arguments[i] = registers->words[argument_places[i]];
    return get_number_and_first_argument(tid, registers, out);
}

static void set_arguments(tp_registers *registers, const tp_system_call *call)
{
    for (size_t i = 0; i < TP_COUNT_OF(argument_places); i++)
        registers->words[argument_places[i]] = call->arguments[i];
}

void tp_registers_set_after_call(tp_registers *registers, const tp_system_call *call)
{
    set_arguments(registers, call);
    registers->words[RESULT] = (uint64_t)call->result;
    registers->words[PC] = call->pc;
}

void tp_registers_set_before_call(tp_registers *registers, const tp_system_call *call)
{
    set_arguments(registers, call);
    registers->words[NUMBER] = (uint64_t)call->number;
    registers->words[PC] = call->pc - CALL_INSTRUCTION_SIZE;
}
