// SPDX-License-Identifier: Apache-2.0
// stacks.h - what the stacks of a profile tell about its locations, whatever the binaries are. For evidence.c.
#pragma once

#include "profile/profile.h"

// In `callees`, in place of a location.
#define TP_NEVER_SEEN TP_NONE
#define TP_IS_A_LEAF (TP_NONE - 1)

// Start with (tp_stack_facts){.profile = p}. Each function below fills its members on its first call.
typedef struct {
    const tp_profile *profile;

    tp_u32_vec ends, locations; // the locations of each region, one region after another

    tp_u32_vec callees; // for each location, the first one that was seen below it

    // These come from a few thousand of the stacks.
    bool is_surveyed;
    bool has_exact_addresses; // it sampled running code, as a heap profile does not
    bool are_clean;           // nearly all of the cost is in stacks that have callers, all in code
    TP_VEC(bool) has_context; // for each location: some stack has only code from its leaf up to this one's caller
    tp_u64_vec calls;         // caller << 32 | callee, for locations of one region; sorted and distinct
} tp_stack_facts;

void tp_stack_facts_free(tp_stack_facts *facts);

// The locations whose recorded address lies in a region.
TP_MUST_USE tp_error *tp_locations_in_region(tp_stack_facts *facts, uint32_t region, const uint32_t **locations,
                                             size_t *count);
TP_MUST_USE tp_error *tp_find_callees(tp_stack_facts *facts);
TP_MUST_USE tp_error *tp_survey_stacks(tp_stack_facts *facts);

// Whether the location lies in a region of code.
bool tp_is_in_code_region(const tp_profile *profile, uint32_t location);
