// SPDX-License-Identifier: Apache-2.0
// evidence.h - tests a file that has no build id to check against the addresses of a profile.
#pragma once

#include "binaries/call_sites.h"
#include "binaries/layout.h"

// Start with (tp_evidence){.profile = p}. The rest is built on first use.
typedef struct {
    const tp_profile *profile;
    tp_u32_vec ends, locations; // the locations of each region, one region after another
    tp_u32_vec callees;         // for each location
} tp_evidence;

void tp_evidence_free(tp_evidence *evidence);

// A region of the profile whose addresses a file should explain.
typedef struct {
    uint32_t region;    // in the profile
    uint32_t in_layout; // the region of the layout that places its addresses
    bool is_anonymous;  // it only borrows that region's bias
} tp_witness;

typedef struct {
    uint32_t unexplained; // a witness with code that the file's segments cannot account for, or TP_NONE
    tp_call_evidence calls;
} tp_testimony;

TP_MUST_USE tp_error *tp_evidence_examine(tp_evidence *evidence, const tp_context *context, const tp_layout *layout,
                                          const tp_witness *witnesses, size_t count, tp_testimony *out);

// The locations whose origin lies in a region.
TP_MUST_USE tp_error *tp_evidence_locations(tp_evidence *evidence, uint32_t region, const uint32_t **locations,
                                            size_t *count);
