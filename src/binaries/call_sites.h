// SPDX-License-Identifier: Apache-2.0
// call_sites.h - tells a wrong binary by its code: in the right one, return addresses follow call instructions.
#pragma once

#include "object/object.h"

// Whether the file has its code, for a CPU whose calls are known.
bool tp_can_test_calls(const tp_object *object);

// Whether a call instruction ends at the address.
bool tp_follows_call(const tp_object *object, uint64_t return_address);

typedef struct {
    uint64_t address; // in the file
    bool follows_call;
} tp_call_site;

typedef enum {
    TP_CALLS_UNTESTED,
    TP_CALLS_TOO_FEW, // nothing speaks against the file, and little for it
    TP_CALLS_MATCH,
    TP_CALLS_DIFFER,
} tp_call_verdict;

typedef struct {
    tp_call_verdict verdict;
    uint32_t tested, following; // return addresses, and those of them that follow a call
    // The stretch of the file that speaks most against it.
    uint32_t worst_tested, worst_following, worst_misses;
    uint64_t worst_first, worst_last;
} tp_call_evidence;

// Go's stacks, and those of a walk that often went astray, hold more addresses that follow no call.
typedef enum { TP_STACKS_CLEAN, TP_STACKS_BROKEN, TP_STACKS_OF_GO } tp_stack_quality;

// `sites` are distinct and sorted by address.
tp_call_evidence tp_weigh_call_sites(const tp_call_site *sites, size_t count, tp_stack_quality stacks);
