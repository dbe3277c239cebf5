// SPDX-License-Identifier: Apache-2.0
// symbols.h - asks symbol tables and resolvers all that their users do.
#pragma once

#include "support/fuzz.h"
#include "symbolize/resolver.h"

TP_MUST_USE tp_error *fuzz_symbols(const tp_symbols *symbols);

// Bits of `variant` choose the options.
TP_MUST_USE tp_error *fuzz_resolve(tp_resolver *resolver, unsigned variant, const uint64_t *addresses, size_t count);

static inline void fuzz_free_resolver(tp_resolver **resolver)
{
    tp_resolver_free(*resolver);
}
#define AUTO_FUZZ_RESOLVER TP_CLEANUP(fuzz_free_resolver) tp_resolver
