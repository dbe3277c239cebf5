// SPDX-License-Identifier: Apache-2.0
// jit_code.h - the two files in which a runtime lists the code that it generates: perf-PID.map and jitdump.
// What is read borrows from the file's bytes. A file may end in the middle of an entry, as its runtime may be writing.
#pragma once

#include "base/context.h"
#include "base/cursor.h"
#include "base/vec.h"

typedef struct {
    uint64_t time; // at which the code came to be here; 0 in a map
    uint64_t start, limit;
    tp_str name;
    tp_bytes lines;      // the entries of a jitdump's line table
    uint64_t lines_base; // the address that stands for `start` in them
} tp_jit_code;

// A zeroed list is empty.
typedef struct {
    TP_VEC(tp_jit_code) codes; // first, so that TP_AUTO_FREE frees a list; in the order of their times
    bool big_endian;
    bool has_times; // on CLOCK_MONOTONIC
} tp_jit_list;

// Both skip what they cannot read, as perf does.
TP_MUST_USE tp_error *tp_jit_map_read(tp_bytes file, tp_jit_list *out);
TP_MUST_USE tp_error *tp_jitdump_read(tp_bytes file, tp_jit_list *out);

// False if the code has no line table, or a damaged one. The line is 0 before the table's first entry.
bool tp_jit_code_find_line(const tp_jit_list *list, const tp_jit_code *code, uint64_t address, tp_str *file,
                           int64_t *line);
