// SPDX-License-Identifier: Apache-2.0
// diagnosis.h - puts into words why a file's addresses have no names, and what would mend that.
#pragma once

#include "binaries/module.h"
#include "report/explain/coverage.h"

typedef struct {
    tp_miss miss;
    const char *path, *build_id; // as recorded
    const tp_module *module;     // the search for the file; NULL if there was none
    const tp_binary *binary;     // or NULL
    const char *jit_map;         // the name of the perf-PID.map that was looked for, or NULL
} tp_unnamed_cause;

// `location` need not be one of the profile's.
tp_unnamed_cause tp_find_unnamed_cause(tp_binaries *binaries, const tp_profile *profile, const tp_location *location,
                                       tp_miss miss);

// Whether the file as a whole is at fault, and not some of its addresses.
bool tp_is_unusable(const tp_file_coverage *file, const tp_unnamed_cause *cause);

// Each appends a clause without a full stop. Failure latches in the buffer.
void tp_put_cause(tp_buffer *out, const tp_context *context, const tp_unnamed_cause *cause);
void tp_put_remedy(tp_buffer *out, const tp_context *context, const tp_unnamed_cause *cause);

// "12.5%"; a share above zero never shows as zero.
void tp_put_share_of_samples(tp_buffer *out, double share);
