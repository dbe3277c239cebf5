// SPDX-License-Identifier: Apache-2.0
// diagnosis.h - puts into words why a file's addresses have no names, and what would mend that.
#pragma once

#include "binaries/translator.h"

typedef struct {
    tp_miss miss;
    const char *path, *build_id; // as recorded
    const tp_finding *finding;   // NULL if the addresses are in no region
    const tp_binary *binary;     // or NULL
    const char *jit_map;         // the name of the perf-PID.map that was looked for, or NULL
} tp_complaint;

// Fills a complaint about a location of the translator's profile.
TP_MUST_USE tp_error *tp_complaint_of(tp_binaries *binaries, tp_translator *translator, const tp_profile *profile,
                                      const tp_location *location, tp_miss miss, tp_complaint *out);

// Each appends a clause without a full stop. Failure latches in the buffer.
void tp_put_cause(tp_buffer *out, const tp_context *context, const tp_complaint *complaint);
void tp_put_remedy(tp_buffer *out, const tp_context *context, const tp_complaint *complaint);

// "12.5%"; a share above zero never shows as zero.
void tp_put_share_of_samples(tp_buffer *out, double share);
