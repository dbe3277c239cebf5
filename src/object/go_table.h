// SPDX-License-Identifier: Apache-2.0
// go_table.h - the table of functions and lines (pclntab) that every Go program since 1.2 carries. Thread-safe.
#pragma once

#include "base/vec.h"
#include "object/object.h"

typedef struct tp_go_table tp_go_table;

// Strings live as long as the object.
typedef struct {
    const char *function, *file; // "" if unknown
    uint32_t line, start_line;   // 0 if unknown; start lines came with Go 1.20
    uint64_t entry, end;         // of the outermost function
} tp_go_frame;

typedef TP_VEC(tp_go_frame) tp_go_frame_vec;

// The object's table, made once and owned by the object; NULL if it has none, which is cheap to learn.
// A table that cannot be used draws a warning and gives NULL.
TP_MUST_USE tp_error *tp_object_go_table(const tp_context *context, const tp_object *object, const tp_go_table **out);

// Appends the frames of an address, innermost first; none if it is not in a Go function.
TP_MUST_USE tp_error *tp_go_table_find(const tp_context *context, const tp_go_table *table, uint64_t address,
                                       tp_go_frame_vec *out);

// What an instruction's function has done to the stack.
typedef struct {
    const char *function;
    uint32_t frame_size; // without a return address that the call pushed
    bool switches_stacks;
} tp_go_stack_use;

// False if the address is not in a Go function.
bool tp_go_table_find_stack_use(const tp_go_table *table, uint64_t address, tp_go_stack_use *out);
