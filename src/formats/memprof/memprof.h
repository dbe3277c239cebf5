// SPDX-License-Identifier: Apache-2.0
// memprof.h - what a profile keeps of an LLVM MemProf raw file, for the -memprof report.
#pragma once

#include "formats/format.h"
#include "formats/memprof/block.h"

// An executable segment as the file has it. The profile's region of the same index has its build id.
typedef struct {
    uint64_t start, end;
    uint64_t offset; // in the file; from version 3 on, the load bias
} tp_memprof_segment;

typedef struct {
    uint64_t id;
    size_t first_frame, depth; // in `frames`
    uint32_t block;            // or TP_NONE
} tp_memprof_stack;

typedef struct {
    unsigned version;
    TP_VEC(tp_memprof_segment) segments;
    TP_VEC(tp_memprof_stack) stacks;
    tp_u32_vec frames; // the profile's locations, leaf first, the runtime's own included
    TP_VEC(tp_memprof_block) blocks;
} tp_memprof;

// NULL unless the profile was read from one MemProf file.
const tp_memprof *tp_memprof_of(const tp_profile *profile);
