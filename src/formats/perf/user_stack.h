// SPDX-License-Identifier: Apache-2.0
// user_stack.h - finds the callers of a sample from its registers and its copy of the user stack.
// Start with (tp_perf_user_stacks){.locations = l, .unwinder.context = c}.
#pragma once

#include "binaries/translator.h"
#include "formats/perf/locations.h"
#include "formats/perf/stack_check.h"
#include "unwind/unwinder.h"

typedef struct {
    tp_perf_locations *locations;
    tp_unwinder unwinder;
    TP_VEC(tp_translator *) translators; // by space
    TP_VEC(struct tp_perf_way_up) ways;  // by location
    tp_perf_stack_end last_end;          // of the last call of tp_perf_unwind
    uint64_t stack_switch;               // the address at which that walk met a switch of stacks, or 0
    uint64_t switch_frame_pointer;       // there; 0 if it is unknown
    uint32_t live_tid;                   // the thread of the stack, if it is being recorded now; else 0
    uint64_t stopped;                    // stacks that end early for want of a binary
    tp_string_id missing_path;           // the first such binary
    tp_miss missing_reason;
    bool has_unknown_cpu;
} tp_perf_user_stacks;

// False if the sample has no user registers, or they are of a CPU that is unknown. `pc` is 0 if it was not recorded.
bool tp_perf_user_frame(tp_perf_user_stacks *stacks, const tp_perf_event *event, const tp_perf_sample *sample,
                        tp_frame_state *out);

// Appends the locations of the frame and of its callers.
TP_MUST_USE tp_error *tp_perf_unwind(tp_perf_user_stacks *stacks, const tp_address_map *map, tp_frame_state *frame,
                                     tp_u32_vec *out);

// A chain of frame pointers skips the caller of a function that has not saved its link register. This gives that
// return address for the function at the location `leaf`, or 0.
TP_MUST_USE tp_error *tp_perf_unsaved_return_address(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                                     const tp_frame_state *frame, uint32_t leaf, uint64_t *out);

// After a walk that ended at a switch of stacks, as Go makes for its runtime and for C: appends the callers that the
// kernel found beyond it by frame pointers. `chain` holds the user's addresses.
TP_MUST_USE tp_error *tp_perf_cross_stack_switch(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                                 tp_cursor chain, tp_u32_vec *out);

// Where a location lies in its binary.
typedef struct {
    const tp_object *object; // NULL if it is in none
    uint64_t address, start;
    bool is_bounded; // the unwind tables tell the function's start
} tp_perf_function;

TP_MUST_USE tp_error *tp_perf_find_function(tp_perf_user_stacks *stacks, uint32_t location, tp_perf_function *out);

// Warns of stacks that could not be unwound for want of a binary, or on this CPU.
TP_MUST_USE tp_error *tp_perf_user_stacks_report(const tp_perf_user_stacks *stacks);
void tp_perf_user_stacks_free(tp_perf_user_stacks *stacks);
