// SPDX-License-Identifier: Apache-2.0
// tasks.h - the threads, processes and memory maps of the recorded machine, as of the last record given.
// Start with (tp_perf_tasks){.builder = b, .header = h, .command = TP_NONE}.
#pragma once

#include "formats/perf/address_map.h"
#include "formats/perf/header.h"
#include "profile/builder.h"

// Where a runtime lists its code, as a format for its process id.
#define TP_PERF_MAP_PATH "/tmp/perf-%u.map"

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
    uint64_t samples; // of the processes whose program it is
    tp_recorded_inode inode;
    uint32_t pid;    // of the first process that mapped it
    uint32_t module; // if the recorder has opened the file; else 0
    bool is_deleted;
} tp_perf_file;

typedef struct {
    tp_address_map map;
    tp_address_map map_before_exec; // until the process is seen in user mode again
    uint32_t program;               // a file, or TP_NONE
    bool has_execed;
    bool runs_unmapped_code; // it was sampled at an address that the recording does not map
} tp_perf_process;

typedef struct {
    uint32_t pid, tid;
    tp_string_id name; // 0 if it is unknown
    uint32_t process;
    uint32_t labels; // TP_NONE until a sample needs them
    uint32_t index;  // in the profile's threads, once it has labels
} tp_perf_thread;

// The files in which a process lists its generated code. Each is NULL if it is unknown.
typedef struct {
    const char *recorded_dump; // as the process mapped it
    const char *map, *dump;    // as they can be reached from here
} tp_perf_jit_paths;

typedef struct {
    tp_builder *builder;
    const tp_perf_header *header;
    TP_VEC(tp_perf_file) files;
    TP_VEC(tp_perf_process) processes;
    TP_VEC(tp_perf_thread) threads;
    TP_VEC(tp_perf_jit_paths) jit_paths;
    tp_index file_index;
    tp_map jit_paths_by_pid;
    tp_map process_by_pid, thread_by_tid;
    tp_address_map_pool pool;
    tp_address_map kernel;
    tp_string_id kernel_build_id; // or 0
    uint32_t command;             // the first program that was started, or TP_NONE
} tp_perf_tasks;

// Takes in a record of a mapping, a name or a fork, and ignores any other.
TP_MUST_USE tp_error *tp_perf_tasks_update(tp_perf_tasks *tasks, const tp_perf_record *record);

// What such records say, for the recorder.
typedef struct {
    uint32_t pid;
    tp_mapped_range range;
    tp_str path;
    tp_bytes build_id;
    tp_recorded_inode inode;
    uint32_t module;
    bool is_deleted;
} tp_perf_mapping;

TP_MUST_USE tp_error *tp_perf_tasks_fork(tp_perf_tasks *tasks, uint32_t pid, uint32_t parent_pid);
TP_MUST_USE tp_error *tp_perf_tasks_exec(tp_perf_tasks *tasks, uint32_t pid);
TP_MUST_USE tp_error *tp_perf_tasks_map_user_file(tp_perf_tasks *tasks, tp_perf_mapping m, bool executable);
TP_MUST_USE tp_error *tp_perf_tasks_map_kernel_file(tp_perf_tasks *tasks, tp_perf_mapping m);

// It is valid until another process is added.
TP_MUST_USE tp_error *tp_perf_tasks_find_process(tp_perf_tasks *tasks, uint32_t pid, tp_perf_process **out);

// The thread that a sample is of, with its labels. It is valid until the next call of either function.
TP_MUST_USE tp_error *tp_perf_tasks_find(tp_perf_tasks *tasks, uint32_t pid, uint32_t tid, const tp_perf_thread **out);

// Where the perf-PID.map and the jitdump of a process can be read. NULL if nothing is known of them.
const tp_perf_jit_paths *tp_perf_tasks_jit_paths(const tp_perf_tasks *tasks, uint32_t pid);

void tp_perf_tasks_free(tp_perf_tasks *tasks);
