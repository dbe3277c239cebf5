// SPDX-License-Identifier: Apache-2.0
// frame_search.c - looks up the stack for a frame record: a saved frame pointer, and then a return address.
//
// A frame's unused bytes hold records of calls that have long returned. So the search starts where the function's
// prologue says that its frame ends, and elsewhere takes a record only if its call can have led to this function.
#include "formats/perf/frame_search.h"

#include <sys/uio.h>

#include "base/compare.h"
#include "binaries/call_sites.h"
#include "object/x86.h"

enum { LONGEST_READING = 16 << 10, LONGEST_FRAMELESS_LEAF = 256, PAGE = 4 << 10, DIRECT_X86_CALL = 5 }; // bytes

// What a function keeps between its stack pointer and its frame record.
typedef struct {
    uint64_t least_size;
    bool is_exact;
} locals;

static bool starts_with(tp_bytes code, const char *bytes)
{
    return tp_str_starts_with(tp_bytes_as_str(code), bytes);
}

// A push of rbx or of r12 to r15, or of rax for the sake of alignment.
static bool saves_register(tp_bytes code)
{
    return code.size == 1 ? code.data[0] == 0x53 || code.data[0] == 0x50
                          : code.size == 2 && code.data[0] == 0x41 && (code.data[1] & 0xfc) == 0x54;
}

// By how much `sub $N, %rsp` or `add $-N, %rsp` lowers the stack pointer; else 0.
static uint64_t reserved_size(tp_bytes code)
{
    if (code.size < 4 || code.data[0] != 0x48 || (code.data[1] | 2) != 0x83)
        return 0;
    tp_cursor c = tp_cursor_at(code, 3, false);
    int64_t value = code.data[1] == 0x83 ? (int8_t)tp_cursor_u8(&c) : (int32_t)tp_cursor_u32(&c);
    int64_t size = code.data[2] == 0xec ? value : code.data[2] == 0xc4 ? -value : 0;
    return size > 0 ? (uint64_t)size : 0;
}

// `sub %reg, %rsp`, `mov %reg, %rsp` or `and $N, %rsp`.
static bool moves_stack_pointer_freely(tp_bytes code)
{
    if (code.size < 3 || (code.data[0] | 4) != 0x4c)
        return false;
    return ((code.data[1] == 0x29 || code.data[1] == 0x89) && (code.data[2] & 0xc7) == 0xc4) ||
           ((code.data[1] | 2) == 0x83 && code.data[2] == 0xe4);
}

static locals read_x86_64_prologue(const tp_object *object, uint64_t start, uint64_t address)
{
    enum { BEFORE_RECORD, SAVING, PROBING, AFTER } phase = BEFORE_RECORD;
    locals found = {.is_exact = true};
    tp_bytes code = tp_object_bytes_at(object, start);
    tp_x86_instruction instruction;
    for (size_t at = 0; at < TP_MIN(address - start, LONGEST_READING); at += instruction.size) {
        if (at >= code.size ||
            !tp_x86_decode((tp_bytes){code.data + at, code.size - at}, start + at, true, &instruction))
            break;
        tp_bytes bytes = {code.data + at, instruction.size};
        uint64_t reserved = reserved_size(bytes);
        found.is_exact &= !moves_stack_pointer_freely(bytes);
        if (phase == BEFORE_RECORD) {
            phase = starts_with(bytes, "\x48\x89\xe5") ? SAVING : phase; // mov %rsp, %rbp
        } else if (phase != AFTER && reserved) {
            found.least_size += reserved;
            phase = reserved == PAGE ? PROBING : AFTER;
        } else if (phase == SAVING && saves_register(bytes)) {
            found.least_size += sizeof(uint64_t);
        } else if (instruction.kind != TP_X86_OTHER) {
            found.is_exact &= phase != PROBING; // a loop that reserves page by page
            phase = AFTER;
        }
    }
    found.is_exact &= phase != BEFORE_RECORD;
    return found;
}

// False if the call before the return address is not a direct one.
static bool find_call_target(const tp_object *object, uint64_t return_address, uint64_t *target)
{
    if (object->machine == EM_AARCH64) {
        tp_cursor c = tp_cursor_of(tp_object_bytes_at(object, return_address - 4), false);
        uint32_t word = tp_cursor_u32(&c);
        *target = return_address - 4 + (uint64_t)(int64_t)((int32_t)(word << 6) / 16);
        return word >> 26 == 0x25; // bl
    }
    uint64_t start = return_address - DIRECT_X86_CALL;
    tp_x86_instruction call = {0};
    bool is_decoded = tp_x86_decode(tp_object_bytes_at(object, start), start, object->word_size == 8, &call);
    *target = call.target;
    return is_decoded && call.size == DIRECT_X86_CALL && call.kind == TP_X86_CALL && call.is_direct;
}

typedef enum { NO_CALL, CALLS_ANOTHER, MAY_CALL_IT, CALLS_IT } call_verdict;

static tp_error *judge_call(tp_perf_user_stacks *stacks, const tp_address_map *map, uint64_t return_address,
                            const tp_perf_function *callee, call_verdict *out)
{
    const tp_mapped_range *range = tp_address_map_find(map, return_address - 1);
    tp_perf_file_kind kind = range ? stacks->locations->tasks->files.items[range->value].kind : TP_PERF_DATA;
    *out = kind == TP_PERF_GENERATED ? MAY_CALL_IT : NO_CALL;
    if (kind != TP_PERF_BINARY)
        return NULL;
    uint32_t location;
    tp_perf_function caller;
    TP_TRY(tp_perf_locate(stacks->locations, map, return_address, true, &location));
    TP_TRY(tp_perf_find_function(stacks, location, &caller));
    uint64_t target;
    if (!caller.object || !tp_follows_call(caller.object, caller.address + 1))
        return NULL;
    *out = MAY_CALL_IT;
    if (!callee->is_bounded || !find_call_target(caller.object, caller.address + 1, &target))
        return NULL;
    const tp_section *section = tp_object_section_at(caller.object, target);
    if (caller.object == callee->object && target == callee->start)
        *out = CALLS_IT;
    else if (section && !tp_str_contains(tp_str_of(section->name), "plt"))
        *out = CALLS_ANOTHER; // which may have jumped to it
    return NULL;
}

static bool is_mapped(const void *map, uint64_t address)
{
    return tp_address_map_find(map, address) != NULL;
}

tp_error *tp_perf_find_frame_pointer(tp_perf_user_stacks *stacks, const tp_address_map *map, uint32_t location,
                                     tp_frame_state *frame)
{
    const tp_cpu *cpu = frame->cpu;
    tp_perf_function function;
    TP_TRY(tp_perf_find_function(stacks, location, &function));
    locals below = {0};
    if (function.is_bounded && cpu->machine == EM_X86_64)
        below = read_x86_64_prologue(function.object, function.start, function.address);
    // A function that has not saved its link register has no record, so the nearest is its caller's.
    function.is_bounded &= !frame->interrupted || cpu->link_register == TP_NO_COLUMN;

    uint64_t first = frame->registers[cpu->stack_pointer] + below.least_size, saved, return_address;
    for (uint64_t record = first; tp_frame_load(frame, record, cpu->word_size, &saved) &&
                                  tp_frame_load(frame, record + cpu->word_size, cpu->word_size, &return_address);
         record += cpu->word_size) {
        call_verdict verdict;
        return_address = tp_strip_signature(frame, return_address, is_mapped, map);
        TP_TRY(judge_call(stacks, map, return_address, &function, &verdict));
        bool is_expected = record == first && below.is_exact;
        // A caller that keeps no frame pointer leaves anything in its place.
        bool is_chained = saved > record && saved - frame->stack_address < frame->stack.size;
        if (verdict == CALLS_IT || (verdict != NO_CALL && is_expected) || (verdict == MAY_CALL_IT && is_chained)) {
            tp_frame_set(frame, cpu->frame_pointer, record);
            break;
        }
    }
    return NULL;
}

// clone returns 0 to the new thread, and glibc goes on with `test %rax, %rax; jl`.
static bool is_new_thread(const tp_perf_function *leaf, const tp_frame_state *frame)
{
    enum { RAX = 0 };
    uint64_t result;
    return frame->cpu->machine == EM_X86_64 && tp_frame_get(frame, RAX, &result) && result == 0 &&
           starts_with(tp_object_bytes_at(leaf->object, leaf->address - 2), "\x0f\x05\x48\x85\xc0\x7c");
}

tp_error *tp_perf_leave_leaf(tp_perf_user_stacks *stacks, const tp_address_map *map, uint32_t location,
                             tp_frame_state *frame, tp_perf_leaf_kind *out)
{
    const tp_cpu *cpu = frame->cpu;
    tp_perf_function leaf, caller;
    TP_TRY(tp_perf_find_function(stacks, location, &leaf));
    *out = leaf.object && is_new_thread(&leaf, frame) ? TP_PERF_LEAF_NEW_THREAD : TP_PERF_LEAF_UNKNOWN;
    uint64_t top = frame->registers[cpu->stack_pointer], return_address, target;
    if (*out != TP_PERF_LEAF_UNKNOWN || !leaf.object || cpu->link_register != TP_NO_COLUMN ||
        !tp_frame_load(frame, top, cpu->word_size, &return_address) ||
        tp_address_map_find(map, return_address - 1) != tp_address_map_find(map, frame->pc))
        return NULL;
    TP_TRY(tp_perf_locate(stacks->locations, map, return_address, true, &location));
    TP_TRY(tp_perf_find_function(stacks, location, &caller));
    if (caller.object != leaf.object || !find_call_target(caller.object, caller.address + 1, &target) ||
        leaf.address - target >= LONGEST_FRAMELESS_LEAF)
        return NULL;
    *out = TP_PERF_LEAF_FRAMELESS;
    frame->pc = return_address;
    frame->interrupted = false;
    tp_frame_set(frame, cpu->program_counter, return_address);
    tp_frame_set(frame, cpu->stack_pointer, top + cpu->word_size);
    return NULL;
}

tp_error *tp_perf_leave_by_saved_stack_pointer(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                               const tp_step *step, tp_frame_state *frame, bool *has_left)
{
    static const uint8_t below_stack_pointer[] = {0x77, 0x78, 0x06, 0x23, 0x08}; // *(rsp - 8) + 8
    tp_bytes expression = step->frame_address.expression;
    *has_left = false;
    if (frame->cpu->machine != EM_X86_64 || step->frame_address.kind != TP_RULE_EXPRESSION ||
        expression.size != sizeof below_stack_pointer ||
        memcmp(expression.data, below_stack_pointer, expression.size) != 0)
        return NULL;
    uint64_t top = frame->registers[frame->cpu->stack_pointer], saved, return_address;
    call_verdict verdict = NO_CALL;
    for (uint64_t slot = top; verdict == NO_CALL && slot < top + PAGE; slot += sizeof saved)
        if (tp_frame_load(frame, slot, sizeof saved, &saved) && saved - slot < PAGE &&
            tp_frame_load(frame, saved, sizeof saved, &return_address))
            TP_TRY(judge_call(stacks, map, return_address, &(tp_perf_function){0}, &verdict));
    if (verdict == NO_CALL)
        return NULL;
    size_t size = sizeof *step + step->rule_count * sizeof *step->rules;
    TP_AUTO_FREE tp_step *plain = malloc(size);
    TP_TRY_ALLOC(plain);
    memcpy(plain, step, size);
    plain->frame_address = (tp_cfi_rule){
        .kind = TP_RULE_REGISTER, .source = frame->cpu->stack_pointer, .offset = saved + sizeof saved - top};
    *has_left = tp_step_by_rules(plain, frame);
    return NULL;
}

bool tp_perf_read_live_memory(const tp_perf_user_stacks *stacks, uint64_t address, void *out, size_t size)
{
    struct iovec here = {out, size}, there = {(void *)(uintptr_t)address, size};
    return process_vm_readv((pid_t)stacks->live_tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

tp_error *tp_perf_find_trampoline_step(tp_perf_user_stacks *stacks, uint64_t address, const tp_step **out)
{
    // sub $8, %rsp; call *%rcx; add $8, %rsp; ret
    static const uint8_t trampoline[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3};
    enum { RETURN = sizeof trampoline - 1 };
    uint8_t code[RETURN + sizeof trampoline] = {0}; // around the address
    if (stacks->locations->tasks->header->machine != EM_X86_64 ||
        !tp_perf_read_live_memory(stacks, address, code + RETURN, sizeof trampoline))
        return NULL;
    size_t before = TP_MIN(address % PAGE, RETURN); // nothing may be mapped before the first one
    if (!tp_perf_read_live_memory(stacks, address - RETURN, code, RETURN))
        tp_perf_read_live_memory(stacks, address - before, code + RETURN - before, before);
    const uint8_t *start = memmem(code, sizeof code, trampoline, sizeof trampoline);
    if (!start)
        return NULL;
    tp_cfi_row row;
    tp_row_at_function_entry(tp_cpu_find(EM_X86_64), &row);
    row.frame_address.offset += start == code || start == code + RETURN ? 0 : sizeof(uint64_t);
    return (*out = tp_step_from_row(&stacks->unwinder.steps, &row)) ? NULL : tp_error_nomem();
}
