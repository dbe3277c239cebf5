// SPDX-License-Identifier: Apache-2.0
// recording.h - one run of V8's CPU profiler: a call tree, and the node that was running at each sample.
// A .cpuprofile holds it in one object, and a Chrome trace in one object for each chunk.
#pragma once

#include "formats/json/sample_clock.h"
#include "formats/v8/nodes.h"

// The name of the clock that V8 reads, which counts from the machine's start.
#define TP_V8_CLOCK "v8"

// Where the lists of one object stand in the document; 0 for a list that it lacks.
typedef struct {
    size_t samples, times, lines;
} tp_v8_sample_lists;

// Start with `tree.frames` and `tree.tree.builder` set.
typedef struct {
    tp_v8_tree tree;
    tp_json_reader document; // any reader of the document that the lists stand in
    TP_VEC(tp_v8_sample_lists) lists;
    int64_t start_nanos, end_nanos;
    bool has_tree, has_end;
    bool is_nested; // the layout before 2016, which v8-profiler still writes: its times are seconds and timestamps
} tp_v8_recording;

void tp_v8_recording_free(tp_v8_recording *recording);

// Consumes one object of the recording. They must come in the order of their samples.
TP_MUST_USE tp_error *tp_v8_recording_read(tp_v8_recording *recording, tp_json_reader *json);

// Whether any object has a sample.
bool tp_v8_recording_has_samples(const tp_v8_recording *recording);

// Adds the samples to the columns of sample_clock.h, but for those before `from_nanos`. `labels` may be TP_NONE. The
// clock is stopped on return.
TP_MUST_USE tp_error *tp_v8_recording_count(tp_v8_recording *recording, int64_t from_nanos, uint32_t labels,
                                            tp_sample_clock *clock);
