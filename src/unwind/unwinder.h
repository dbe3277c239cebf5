// SPDX-License-Identifier: Apache-2.0
// unwinder.h - finds the step for an instruction of a binary. One thread uses it at a time.
// Start with (tp_unwinder){.context = c}.
#pragma once

#include "binaries/binaries.h"
#include "unwind/step.h"

typedef struct {
    const tp_context *context;
    TP_VEC(struct tp_binary_tables) tables; // by the binary's number
    tp_arena steps;
} tp_unwinder;

// Tries .eh_frame, Go's table, then .debug_frame of the binary or of its debug file. *out is NULL if none covers the
// address. It lives as long as the unwinder. Each call reads the tables anew, so keep the result.
TP_MUST_USE tp_error *tp_unwinder_find_step(tp_unwinder *unwinder, const tp_binary *binary, uint64_t address,
                                            const tp_step **out);

void tp_unwinder_free(tp_unwinder *unwinder);
