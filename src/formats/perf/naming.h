// SPDX-License-Identifier: Apache-2.0
// naming.h - how a profile from perf names its columns, threads, generated code and main program.
#pragma once

#include "profile/builder.h"

// Every sample has a value for each event, so their number is bounded.
#define TP_PERF_MAX_EVENTS 4096

// Each event has two columns.
enum { TP_PERF_COUNT_COLUMN, TP_PERF_PERIOD_COLUMN, TP_PERF_COLUMNS };

// These take an event as perf names it. cpu-clock:u and cpu-clock/freq=99/ are short for cpu-clock.
tp_str tp_perf_short_name(tp_str name);
bool tp_perf_is_clock(tp_str event);   // it counts nanoseconds
bool tp_perf_is_off_cpu(tp_str event); // each sample is a wait, as by perf record --off-cpu
bool tp_perf_is_switch(tp_str event);  // its samples are taken as a thread leaves a CPU

// Sets or renames the sample types, the default type and the period type. There must be an event.
TP_MUST_USE tp_error *tp_perf_name_columns(tp_builder *builder, const tp_str *events, size_t count);

// An empty name or a NULL id gives no label.
TP_MUST_USE tp_error *tp_perf_thread_labels(tp_builder *builder, tp_str comm, const int64_t *pid, const int64_t *tid,
                                            uint32_t *label_set);

// A function that a runtime named. Unless the name is mangled it is kept from the demangler, which would cut
// the brackets out of it.
TP_MUST_USE tp_error *tp_perf_jit_function(tp_builder *builder, tp_str name, uint32_t *index);
TP_MUST_USE tp_error *tp_perf_jit_function_in_file(tp_builder *builder, tp_str name, tp_str file, uint32_t *index);

// Makes a mapping that of the main program, and keeps the order of the others.
void tp_perf_move_mapping_first(tp_profile *profile, uint32_t index);
