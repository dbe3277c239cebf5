// SPDX-License-Identifier: Apache-2.0
// naming.h - the resolver's rules for which source names an address. One thread uses a tp_naming at a time.
#pragma once

#include "object/go_table.h"
#include "symbolize/resolver.h"

// Start with the first five members set.
typedef struct {
    const tp_context *context;
    const tp_resolver_files *files;
    tp_dwarf *dwarf; // may be NULL
    tp_resolve_options options;
    tp_arena *arena; // for frames

    const tp_symbols *symbols; // the object's
    tp_name_source symbols_source;
    tp_go_frame_vec go_frames;
    tp_symbol_vec aliases;
    struct {
        const char *symbol, *function;
        const char *own_symbol; // the function's, if `symbol` is of one that was folded into it
    } last_check;
} tp_naming;

typedef struct {
    const char *name; // NULL if there is no symbol
    const tp_symbols *table;
    uint64_t address, size;
    uint32_t index;
    uint8_t source; // a tp_name_source
    bool code, local;
} tp_found_symbol;

// Looks in the object's own table. It leaves `arena` and `dwarf` alone, so it may run beside tp_dwarf_find.
TP_MUST_USE tp_error *tp_naming_find_symbol(tp_naming *naming, uint64_t address, tp_found_symbol *out);

// Completes DWARF's answer from the symbol and, where both are silent, from the other sources.
TP_MUST_USE tp_error *tp_naming_combine(tp_naming *naming, tp_dwarf_query *query, bool in_code, tp_found_symbol symbol,
                                        tp_resolution *out);

void tp_naming_free(tp_naming *naming);
