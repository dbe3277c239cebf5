// SPDX-License-Identifier: Apache-2.0
// samples.h - groups the lines of perf script's output into samples.
#pragma once

#include "formats/lines.h"
#include "formats/perf_script/line.h"

typedef struct {
    tp_str frame, source; // for tp_script_parse_frame and tp_script_parse_source
} tp_script_frame_text;

typedef struct {
    TP_VEC(tp_script_frame_text) frames; // of the current sample, leaf first. First, so that TP_AUTO_FREE frees it.
    tp_script_heading heading;           // of the current sample
    const char *first_byte;              // of its first line
    size_t first_line;                   // its number

    size_t skipped_count, first_skipped; // lines after the first sample that belong to none
    uint64_t lost_count;                 // of the samples that perf says it lost, so far
    bool has_chain, has_tabs; // of the current sample: its frames have lines of their own; these start with tabs
    tp_lines lines;           // at the first line after the current sample
} tp_script_samples;

// Whether a sample starts within the first few lines that are not comments.
bool tp_script_has_samples(tp_bytes input);

tp_script_samples tp_script_samples_of(tp_bytes input);
TP_MUST_USE tp_error *tp_script_next_sample(tp_script_samples *samples, bool *found);

// Where the last sample starts if the end of the input cuts it short, else the input's size. An editor may have
// trimmed the end of a whole text, so a cut is told by comparing the last line with those before it.
TP_MUST_USE tp_error *tp_script_whole_size(const tp_context *context, tp_bytes input, size_t *size);
