// SPDX-License-Identifier: Apache-2.0
// finding.h - what a region's name stands for, and the outcome of the search for its file.
#pragma once

#include "binaries/binaries.h"
#include "binaries/build_id.h"
#include "binaries/call_sites.h"
#include "binaries/layout.h"

typedef enum {
    TP_MEMORY_FILE,
    TP_MEMORY_ANONYMOUS, // also the heap, devices and huge pages
    TP_MEMORY_UNNAMED,   // a file whose name was not recorded, or all memory in a profile without a map
    TP_MEMORY_VDSO,
    TP_MEMORY_KERNEL,
    TP_MEMORY_MODULE,
} tp_memory_kind;

// Whether a path is that of a perf-PID.map, which stands for generated code.
bool tp_is_jit_map(tp_str path);

// The region's path, without the " (deleted)" that the kernel adds once the file is removed or replaced.
tp_str tp_region_path(const tp_strings *strings, const tp_region *region);
tp_memory_kind tp_classify_region(const tp_strings *strings, const tp_region *region);

typedef struct {
    tp_memory_kind kind;
    const tp_binary *binary; // or NULL
    const char *path;        // where it was found
    tp_id_check id_check;
    tp_call_evidence calls;
    const tp_attempt *attempts;
    size_t attempt_count;
    tp_attempt failure; // without a binary: the attempt that tells most. Its path is NULL if no file was there.
} tp_finding;
