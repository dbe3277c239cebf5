// SPDX-License-Identifier: Apache-2.0
// live.h - the decoder's maps, unwinder and locations, for the recorder. It says what happens as it happens, in the
// order of time, and gets stacks back. This header does not include abi.h, so it suits <linux/perf_event.h>.
#pragma once

#include "formats/format.h"
#include "formats/perf/stack_check.h"

typedef struct tp_perf_live tp_perf_live;

// `reader` and `into` must outlive it.
TP_MUST_USE tp_error *tp_perf_live_new(const tp_read_context *reader, tp_builder *into, uint16_t elf_machine,
                                       tp_perf_live **out);
void tp_perf_live_free(tp_perf_live *live); // accepts NULL

// The first gives the child a copy of its parent's map; the second empties a process's map.
TP_MUST_USE tp_error *tp_perf_live_fork(tp_perf_live *live, uint32_t pid, uint32_t parent_pid);
TP_MUST_USE tp_error *tp_perf_live_exec(tp_perf_live *live, uint32_t pid);

// A range of code.
typedef struct {
    uint64_t start, limit, offset;
    tp_str path;
    tp_bytes build_id;
    uint64_t inode;
    uint32_t device;
    uint32_t module; // from tp_binaries_adopt; 0 if the file is to be searched for as usual
} tp_perf_live_mapping;

TP_MUST_USE tp_error *tp_perf_live_map(tp_perf_live *live, uint32_t pid, const tp_perf_live_mapping *mapping);
TP_MUST_USE tp_error *tp_perf_live_map_kernel(tp_perf_live *live, const tp_perf_live_mapping *mapping);

// From the bytes of a perf_event_attr. It must precede tp_perf_live_unwind_record.
TP_MUST_USE tp_error *tp_perf_live_set_sample_layout(tp_perf_live *live, tp_bytes attribute);

// The state of a thread that stands still, as it was read from outside.
typedef struct {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t register_mask; // by perf's numbers
    const uint64_t *registers;
    bool is_32_bit;
    tp_bytes stack; // from the stack pointer on
} tp_perf_stack_copy;

typedef struct {
    tp_perf_stack_end end;
    uint64_t stack_pointer; // if the stack went past its copy
    size_t copy_size;
} tp_perf_unwound;

// Both append a stack's locations, leaf first. The first takes a whole record of a sample.
TP_MUST_USE tp_error *tp_perf_live_unwind_record(tp_perf_live *live, tp_bytes record, tp_u32_vec *out,
                                                 tp_perf_unwound *result);
TP_MUST_USE tp_error *tp_perf_live_unwind_copy(tp_perf_live *live, const tp_perf_stack_copy *copy, tp_u32_vec *out,
                                               tp_perf_unwound *result);

// Whether two locations of such stacks are known to lie in one function.
TP_MUST_USE tp_error *tp_perf_live_same_function(tp_perf_live *live, uint32_t a, uint32_t b, bool *out);

// Names generated code, and puts the main program's mapping first.
TP_MUST_USE tp_error *tp_perf_live_finish(tp_perf_live *live);
