// SPDX-License-Identifier: Apache-2.0
// function_bounds.h - where functions start and end, by the tables that stripping leaves in a file:
// .eh_frame, PE's exception table, and Mach-O's list of function starts. Every function here is thread-safe.
#pragma once

#include "object/object.h"

typedef struct tp_function_bounds tp_function_bounds;

// One entry of those tables. It is a function, a part that the compiler split off (f.cold), or a whole PLT.
typedef struct {
    uint64_t start, end; // file addresses; `end` is past the last byte, and never beyond the section
    // The kernel returns here from a signal handler. Such an entry may start a byte early, inside an instruction.
    bool is_signal_frame;
} tp_function_range;

// The C library starts the entry of x86's signal trampoline one byte before the aligned code.
static inline uint64_t tp_function_range_first_instruction(tp_function_range range)
{
    return range.start + (range.is_signal_frame && range.start % 8 == 7);
}

// The object's bounds, read on first use and owned by the object. Never NULL. A file without such tables has no
// entries, and damage costs the entries that it touches.
TP_MUST_USE tp_error *tp_object_function_bounds(const tp_context *context, const tp_object *object,
                                                const tp_function_bounds **out);

// False if no entry holds the address.
bool tp_function_bounds_find(const tp_function_bounds *bounds, uint64_t address, tp_function_range *out);
// Where code that starts at the address ends at the latest: with its entry, or if it has none, where the next entry
// starts. UINT64_MAX if the tables do not tell.
uint64_t tp_function_bounds_latest_end(const tp_function_bounds *bounds, uint64_t address);
// The start of the first entry that starts above the address, or UINT64_MAX.
uint64_t tp_function_bounds_next_start(const tp_function_bounds *bounds, uint64_t address);
