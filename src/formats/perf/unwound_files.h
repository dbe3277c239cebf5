// SPDX-License-Identifier: Apache-2.0
// unwound_files.h - takes back the callers that were found with the unwind tables of a wrong file.
// Stacks are unwound while the recording is read, when a file without a build id cannot yet be tested against the
// samples. The search that gives the verdict on it comes once they are all known.
#pragma once

#include "formats/perf/user_stack.h"

// A file that unwinding took for a region.
typedef struct {
    uint32_t location; // one in that region
    const tp_object *object;
} tp_perf_unwound_file;

typedef TP_VEC(tp_perf_unwound_file) tp_perf_unwound_files;

// Call it after the last sample, and before the locations are finished.
TP_MUST_USE tp_error *tp_perf_list_unwound_files(tp_perf_user_stacks *stacks, tp_perf_unwound_files *out);

// For the finished profile. Ends each stack at its first frame in a file that the search refuses, and counts such
// stacks among those that were stopped.
TP_MUST_USE tp_error *tp_perf_cut_at_refused_files(tp_perf_user_stacks *stacks, const tp_perf_unwound_files *files);
