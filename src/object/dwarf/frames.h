// SPDX-License-Identifier: Apache-2.0
// frames.h - answers the queries that fall in one unit.
#pragma once

#include "object/dwarf/unit.h"

// A function, or a call inlined in it, that holds an address that was asked for.
typedef struct {
    uint32_t caller; // its index; TP_NONE for the function
    uint32_t frame_count;
    size_t level;          // of its children, in the tree of entries
    tp_source_frame frame; // with the place of the call, which belongs in the caller's frame
} tp_dwarf_scope;

// One thread's scratch memory, which is reused from unit to unit. Start with the first two members set.
typedef struct {
    const tp_context *context;
    tp_dwarf_options options;
    tp_arena arena; // has the frames
    TP_VEC(tp_dwarf_scope) scopes;
    tp_u64_vec addresses;
    tp_u32_vec innermost; // the scope of each address
    tp_address_range_vec ranges;
} tp_dwarf_worker;

// The queries are sorted by address.
TP_MUST_USE tp_error *tp_dwarf_find_in_unit(tp_dwarf_worker *worker, tp_dwarf_unit *unit,
                                            tp_dwarf_query *const *queries, size_t count);

// Moves the frames to `arena`, and frees the rest.
void tp_dwarf_worker_finish(tp_dwarf_worker *worker, tp_arena *arena);
