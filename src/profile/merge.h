// SPDX-License-Identifier: Apache-2.0
// merge.h - folds profiles into one as they arrive, so that memory follows the result and not the inputs.
// Start with (tp_merger){.context = c}, and do not move it once it has a profile.
#pragma once

#include "profile/importer.h"

typedef struct {
    const tp_context *context;
    size_t count; // of the profiles added
    const char *first_name;
    tp_profile result;
    tp_importer importer; // into `result`, from the second profile on
} tp_merger;

// Consumes *input, whatever the outcome. The name is for errors, and must outlive the merger.
TP_MUST_USE tp_error *tp_merger_add(tp_merger *merger, tp_profile *input, const char *name);

// Moves the result into the empty *out. pprof: a single profile is left as it was, duplicates, zeros and ids included.
TP_MUST_USE tp_error *tp_merger_finish(tp_merger *merger, tp_profile *out);

void tp_merger_free(tp_merger *merger);
