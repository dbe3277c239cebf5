// SPDX-License-Identifier: Apache-2.0
// mapped_files.h - tells the decoder of the code that processes map, and opens each file at once, as the process sees
// it. So it does not matter if the path means another file outside a container, or if the file is deleted later.
// Start with the first three members set.
#pragma once

#include "binaries/binaries.h"
#include "formats/perf/live.h"
#include "record/proc.h"

typedef struct {
    const tp_context *context;
    tp_binaries *binaries;
    tp_perf_live *live;

    TP_VEC(struct tp_mapped_file) known;
    tp_index by_identity;
    tp_arena arena;
    uint64_t copied_size;
    uint32_t vdso; // a module, or 0
} tp_mapped_files;

// `tid` is a thread of the process that may still be alive.
TP_MUST_USE tp_error *tp_mapped_files_add(tp_mapped_files *files, pid_t pid, pid_t tid, const tp_code_range *range);

// Adds what the process has mapped now. `known` may be NULL; else its ranges are skipped, and it is brought up to date.
TP_MUST_USE tp_error *tp_mapped_files_scan(tp_mapped_files *files, pid_t pid, pid_t tid, tp_code_ranges *known);

// The kernel and its modules.
TP_MUST_USE tp_error *tp_mapped_files_add_kernel(tp_mapped_files *files);

// At the end: takes the binary away from the regions of each file that was too large to copy and has been overwritten.
TP_MUST_USE tp_error *tp_mapped_files_drop_overwritten(const tp_mapped_files *files, tp_profile *profile);

void tp_mapped_files_free(tp_mapped_files *files);
