// SPDX-License-Identifier: Apache-2.0
// tasks.h - the threads, processes and memory maps of the recorded machine, as of the last record given.
// Start with (tp_perf_tasks){.builder = b, .header = h, .command = TP_NONE}.
#pragma once

#include "formats/perf/address_map.h"
#include "formats/perf/header.h"
#include "profile/builder.h"

typedef enum {
    TP_PERF_BINARY,
    TP_PERF_DATA,         // not executable
    TP_PERF_GENERATED,    // anonymous code; the path is that of its perf-PID.map
    TP_PERF_KERNEL_IMAGE, // its offset is the address of the symbol that ends its path
    TP_PERF_KERNEL_SYMBOL // code that the kernel made and named, such as a BPF program; the path is the name
} tp_perf_file_kind;

// What is mapped: the value of a range.
typedef struct {
    tp_string_id path, build_id;
    tp_perf_file_kind kind;
    tp_mapped_range first_range;
    uint64_t samples;  // of the processes whose program it is
    uint64_t inode;    // 0 if it is unknown
    bool is_ambiguous; // its path stood for several files, and nothing tells which had which build id
} tp_perf_file;

typedef struct {
    tp_address_map map;
    tp_address_map map_before_exec; // until the process is seen in user mode again
    uint32_t program;               // a file, or TP_NONE
    bool has_execed;
} tp_perf_process;

typedef struct {
    uint32_t pid, tid;
    tp_string_id name; // 0 if it is unknown
    uint32_t process;
    uint32_t labels; // TP_NONE until a sample needs them
} tp_perf_thread;

typedef struct {
    tp_builder *builder;
    const tp_perf_header *header;
    TP_VEC(tp_perf_file) files;
    TP_VEC(tp_perf_process) processes;
    TP_VEC(tp_perf_thread) threads;
    tp_index file_index;
    tp_map process_by_pid, thread_by_tid;
    tp_address_map_pool pool;
    tp_address_map kernel;
    uint32_t command; // the first program that was started, or TP_NONE
} tp_perf_tasks;

// Takes in a record of a mapping, a name or a fork, and ignores any other.
TP_MUST_USE tp_error *tp_perf_tasks_update(tp_perf_tasks *tasks, const tp_perf_record *record);

// The thread that a sample is of, with its labels. It is valid until the next call of either function.
TP_MUST_USE tp_error *tp_perf_tasks_find(tp_perf_tasks *tasks, uint32_t pid, uint32_t tid, const tp_perf_thread **out);

void tp_perf_tasks_free(tp_perf_tasks *tasks);
