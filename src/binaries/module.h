// SPDX-License-Identifier: Apache-2.0
// module.h - what a region's name stands for, and the record of the search for its file.
#pragma once

#include "binaries/binaries.h"
#include "binaries/build_id.h"
#include "binaries/evidence.h"

typedef enum {
    TP_MEMORY_FILE,
    TP_MEMORY_ANONYMOUS, // also the heap, devices and huge pages
    TP_MEMORY_UNNAMED,   // a file whose name was not recorded, or all memory in a profile without a map
    TP_MEMORY_VDSO,
    TP_MEMORY_KERNEL,
    TP_MEMORY_KERNEL_MODULE,
} tp_memory_kind;

// Whether a path is that of a perf-PID.map, which stands for generated code.
bool tp_is_jit_map(tp_str path);

// The region's path, without the " (deleted)" that the kernel adds once the file is removed or replaced.
tp_str tp_region_path(const tp_strings *strings, const tp_region *region);
// Whether the path had that mark, or the reader has set is_deleted.
bool tp_region_is_deleted(const tp_strings *strings, const tp_region *region);
tp_memory_kind tp_classify_region(const tp_strings *strings, const tp_region *region);

// One search for a mapped file. Regions whose searches went alike, in any input, share one module.
typedef struct {
    tp_memory_kind kind;
    const tp_attempt *attempts; // every path that was tried, in order
    size_t attempt_count;

    const tp_binary *binary;   // the file that was taken, or NULL
    const char *path;          // the path at which the binary was found
    tp_id_check id_check;      // how the binary's build id compares with the recorded one
    bool is_from_process;      // the binary is the very file that the process had mapped
    tp_code_evidence evidence; // how the binary's code fits the profile; zeroed if no test was needed

    tp_attempt failure; // without a binary: the attempt that tells most. Its path is NULL if no file was there.
} tp_module;

// The module of a region's `module` number. NULL for 0.
const tp_module *tp_binaries_module(tp_binaries *binaries, uint32_t number);
