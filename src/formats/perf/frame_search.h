// SPDX-License-Identifier: Apache-2.0
// frame_search.h - finds a caller from the stack and the machine code, where tables or registers are lacking.
#pragma once

#include "formats/perf/user_stack.h"

// Of a blocked thread, /proc tells only the stack pointer and the address. This sets the frame pointer of the function
// at `location`, unless no word of the stack fits.
TP_MUST_USE tp_error *tp_perf_find_frame_pointer(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                                 uint32_t location, tp_frame_state *frame);

// For a leaf without tables, such as glibc's clone3. If the top of the stack is the return address of a call to just
// before the leaf's address, the leaf has no frame, and this steps to its caller.
TP_MUST_USE tp_error *tp_perf_leave_frameless_leaf(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                                   tp_frame_state *frame, bool *has_left);
