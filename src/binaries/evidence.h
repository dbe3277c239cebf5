// SPDX-License-Identifier: Apache-2.0
// evidence.h - tests the code of a file that no build id vouches for against the addresses of a profile.
// docs/translation.md describes the tests, and docs/performance.md has their measured rates.
#pragma once

#include "base/buffer.h"
#include "binaries/biases.h"
#include "binaries/call_sites.h"
#include "binaries/stacks.h"

// The outcome of one test.
typedef struct {
    uint32_t tested, misfits;
    uint32_t differs; // 1 if the misfits show that the file is of another build
} tp_fit_count;

// It has no padding, so that equal evidence has equal bytes.
typedef struct {
    tp_call_evidence calls;    // whether return addresses follow calls, allowing for noisy stacks
    tp_fit_count instructions; // whether the addresses that are certain lie where instructions start and calls end
    tp_fit_count targets;      // whether direct calls lead to the functions that the stacks show below them
    uint32_t functions;        // the number of functions in which `instructions` tested an address
    uint32_t exact;            // the number of those addresses that were running, and are no return addresses
} tp_code_evidence;

// A region of the profile whose addresses a file should explain.
typedef struct {
    uint32_t region;    // its index in the profile
    uint32_t in_biases; // the index, in the table of biases, of the region that places its addresses
    bool is_anonymous;  // it is anonymous memory, and only borrows that region's bias
} tp_tested_region;

// *unexplained is the index of a region with code that the file's segments cannot account for, or TP_NONE. Only in
// that last case is the code tested.
TP_MUST_USE tp_error *tp_test_code(tp_stack_facts *stacks, const tp_context *context, const tp_biases *biases,
                                   const tp_tested_region *regions, size_t count, uint32_t *unexplained,
                                   tp_code_evidence *out);

bool tp_code_differs(const tp_code_evidence *evidence);

// Whether enough addresses fit, and none misfits, to clear a file that is under suspicion. A slight one takes less.
bool tp_code_clears(const tp_code_evidence *evidence, bool is_slight);

// Appends what the tests found, as clauses without a full stop; if the code differs, only what shows that.
void tp_put_code_evidence(tp_buffer *out, const tp_code_evidence *evidence);
