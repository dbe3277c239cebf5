// SPDX-License-Identifier: Apache-2.0
// header.h - tells the legacy formats apart by their headers, which also betray a second profile in one file.
#pragma once

#include "base/cursor.h"
#include "formats/lines.h"

typedef enum {
    TP_LEGACY_NONE,
    TP_LEGACY_SYMBOLS,
    TP_LEGACY_JEMALLOC,
    TP_LEGACY_HEAP,
    TP_LEGACY_GO_COUNT,
    TP_LEGACY_THREADS,
    TP_LEGACY_JAVA_HEAP,
    TP_LEGACY_CONTENTION, // native or Java
} tp_legacy_header;

// Moves to the first header, past any log lines, and gives its kind.
tp_legacy_header tp_legacy_header_find(tp_lines *lines);
tp_legacy_header tp_legacy_header_of_input(tp_bytes input);

// The lines at the start of the input, among which a header may be.
tp_lines tp_legacy_header_window(tp_bytes input);

// Whether the line is "--- Thread ID (name: NAME/TID) stack: ---".
bool tp_legacy_header_is_thread(tp_str line);

// The line without a prefix like glog's "I1220 15:07:15.201776 8272 logger.cc:12] ".
tp_str tp_without_log_prefix(tp_str line);

// The error for a file of several profiles if one starts at the current line, else NULL.
TP_MUST_USE tp_error *tp_refuse_second_profile(const tp_lines *lines);

typedef struct {
    tp_cursor records; // all that follows the header
    unsigned word_size;
    uint64_t period_micros;
    bool is_java;
} tp_cpu_header;

// False unless the input starts with the header of a binary CPU profile.
bool tp_cpu_header_parse(tp_bytes input, tp_cpu_header *header);
