// SPDX-License-Identifier: Apache-2.0
// memprof_records.h - MemProf's blocks and call sites, grouped by function as LLVM groups them.
#pragma once

#include "base/arena.h"
#include "binaries/binaries.h"
#include "formats/memprof/memprof.h"

typedef struct {
    uint64_t guid;
    tp_str name;
    uint32_t line_offset, column; // the offset is from the function's first line
    bool is_inline;
} tp_memprof_frame;

// The frames of one address, innermost first. None if it is not the binary's, has no DWARF, or is the runtime's.
typedef struct {
    tp_memprof_frame *frames;
    uint32_t count;
} tp_memprof_chain;

typedef struct {
    uint64_t order;  // the function's number, twice, plus one for a call site
    uint64_t guid;   // of the function
    uint32_t target; // a block; for a call site, a location
} tp_memprof_site;

typedef struct {
    uint64_t count, largest_size;
} tp_memprof_contexts;

typedef struct {
    tp_arena arena;
    tp_memprof_chain *chains;      // for each location of the profile
    TP_VEC(tp_memprof_site) sites; // sorted by `order`
    size_t stack_count;            // of those that have a frame
    tp_memprof_contexts cold, warm;
} tp_memprof_records;

static inline bool tp_memprof_is_call_site(const tp_memprof_site *site)
{
    return site->order & 1;
}

// The profile must be a MemProf one. The binary must have DWARF.
TP_MUST_USE tp_error *tp_memprof_records_build(const tp_context *context, const tp_profile *profile,
                                               const tp_binary *binary, tp_memprof_records *out);
void tp_memprof_records_free(tp_memprof_records *records);
