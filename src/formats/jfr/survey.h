// SPDX-License-Identifier: Apache-2.0
// survey.h - a first pass over a recording, which learns what its events mean before any of them is counted.
#pragma once

#include "formats/jfr/chunk.h"

// What async-profiler was asked to sample. All of it is zero for the JDK's own recorder.
typedef struct {
    int64_t cpu_interval;  // the nanoseconds that a sample stands for; 0 if samples do not measure CPU time
    int64_t wall_interval; // likewise for the samples of all threads, running or not
    bool is_wall_only;
} tp_jfr_sampling;

typedef struct {
    tp_jfr_header header;
    tp_jfr_sampling sampling;
    int64_t pid;
    bool has[TP_JFR_EVENT_COUNT];
    size_t first_checkpoint, checkpoint_count; // in `checkpoints`
    size_t first_stretch, stretch_count;       // in `stretches`
} tp_jfr_chunk_survey;

// A zeroed survey is empty.
typedef struct {
    TP_VEC(tp_jfr_chunk_survey) chunks;
    TP_VEC(tp_cursor) checkpoints; // the fields of each checkpoint event
    TP_VEC(tp_bytes) stretches;    // whole events, among which are all those that have a cost
    uint64_t lost_samples, lost_bytes;
    size_t sound_size; // where the last chunk that can be read ends
    bool is_cut_short;
} tp_jfr_survey;

void tp_jfr_survey_free(tp_jfr_survey *survey);

// Checks the size of every event. `chunk` is working memory, which keeps the last metadata.
TP_MUST_USE tp_error *tp_jfr_take_survey(const tp_context *context, tp_bytes input, tp_jfr_chunk *chunk,
                                         tp_jfr_survey *out);
