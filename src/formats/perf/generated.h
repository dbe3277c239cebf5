// SPDX-License-Identifier: Apache-2.0
// generated.h - names the code that runtimes generate. Set `reader` and `tasks` before adding a location.
//
// A runtime reuses its memory, so one address may hold several functions in turn. A jitdump says when, and such an
// address then gets a location for each. A perf-PID.map has no times, so an address for which it has different names
// gets none. A runtime that is still being recorded has not written all of its jitdump. Its addresses are named at the
// end, if they held one function from their first sample to their last.
#pragma once

#include "formats/format.h"
#include "formats/perf/tasks.h"

typedef struct {
    const tp_read_context *reader;
    const tp_perf_tasks *tasks;
    TP_VEC(struct tp_perf_runtime) runtimes;
    tp_map runtime_by_file;
    TP_VEC(struct tp_perf_site) sites; // one for each location of generated code
    tp_u32_vec site_plus_one_by_location;
    tp_map location_by_site_and_code;
    tp_address_map_pool pool; // also holds paths
} tp_perf_generated;

// Takes note of a new location in a file of the kind TP_PERF_GENERATED.
TP_MUST_USE tp_error *tp_perf_generated_add(tp_perf_generated *generated, uint32_t file, uint32_t location);

// Says that a stack was seen at this time, and replaces the locations that have come to hold other code.
// Times should not go back.
TP_MUST_USE tp_error *tp_perf_generated_visit(tp_perf_generated *generated, uint32_t *stack, size_t depth,
                                              uint64_t time);

// Names the locations, and warns of those that have several names. The profile's samples must be complete.
TP_MUST_USE tp_error *tp_perf_generated_finish(tp_perf_generated *generated);
void tp_perf_generated_free(tp_perf_generated *generated);
