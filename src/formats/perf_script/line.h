// SPDX-License-Identifier: Apache-2.0
// line.h - splits one line of perf script's output. The text does not say which fields were chosen,
// so they are told by their shapes and by the widths of their columns.
#pragma once

#include "base/str.h"

// COMM PID/TID [CPU] TIME: PERIOD EVENT: DETAILS FRAME, of which any may be missing.
typedef struct {
    tp_str comm, event;
    tp_str frame;     // of a sample without a call chain; before a call chain it is an address of data
    int64_t pid, tid; // perf prints a lone id for the thread
    uint64_t seconds, fraction, period;
    unsigned decimals;   // of `fraction`, as it was printed
    uint64_t lost_count; // of PERF_RECORD_LOST
    bool has_pid, has_tid, has_time, has_period;
    bool is_other_record; // PERF_RECORD_MMAP and the like
} tp_script_heading;

// `line` includes its indentation. Any text is a heading, if only one of a comm.
tp_script_heading tp_script_parse_heading(tp_str line);

// ADDRESS SYMBOL+OFFSET (FILE), of which the address is required. What perf calls [unknown] is empty.
typedef struct {
    uint64_t address;
    tp_str symbol, file;
    bool has_brackets; // the line has the last field
    tp_str source_file;
    int64_t source_line;
} tp_script_frame;

// Both take a trimmed line. The first is a quick test.
bool tp_script_starts_as_frame(tp_str line);
tp_script_frame tp_script_parse_frame(tp_str line);

// Adds the line that the field srcline puts below a frame.
void tp_script_parse_source(tp_str line, tp_script_frame *frame);
