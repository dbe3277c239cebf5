// SPDX-License-Identifier: Apache-2.0
// planted_returns.h - return addresses that no call pushed.
// A caller is looked up one byte before its return address, inside the call. But a fiber library or the kernel's signal
// delivery plants a function's first address on the stack, and the byte before that belongs to another function.
#pragma once

#include "symbolize/resolver.h"

// Addresses of one file, already resolved.
typedef struct {
    const tp_object *object;
    tp_resolver *resolver;
    const tp_resolve_options *options;
    uint64_t *addresses;
    const bool *is_return; // the address is one less than a return address
    tp_resolution *resolutions;
    size_t count;
} tp_resolved_batch;

// Moves each address that precedes a planted one on to it, and resolves it again, with frames from `arena`.
TP_MUST_USE tp_error *tp_resolve_planted_returns(const tp_context *context, const tp_resolved_batch *batch,
                                                 tp_arena *arena);
