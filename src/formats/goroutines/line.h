// SPDX-License-Identifier: Apache-2.0
// line.h - the lines of a traceback of Go. Each may follow a prefix that a log put there, such as a time and a host.
#pragma once

#include "base/str.h"

// "goroutine 7 [chan receive, 5 minutes, locked to thread]:"
typedef struct {
    size_t prefix_size;
    uint64_t id, minutes;
    tp_str state;
    bool is_locked;
    tp_str labels; // those of runtime/pprof, for tp_goroutine_next_label
} tp_goroutine_header;

bool tp_goroutine_parse_header(tp_str line, tp_goroutine_header *out);
// Consumes a key and its value. Escapes stay as they were printed.
bool tp_goroutine_next_label(tp_str *labels, tp_str *key, tp_str *value);

// "\t/src/main.go:18 +0x15", which follows the line that names the function.
typedef struct {
    tp_str file;
    uint64_t line;
    bool has_offset; // an inlined frame has none
    bool is_foreign; // the frame is not Go's, so its function has no arguments
} tp_goroutine_place;

bool tp_goroutine_parse_place(tp_str line, size_t prefix_size, tp_goroutine_place *out);

// "main.(*Store).Put(0xc000010000, {0x4b, 0x3})" and "created by main.main in goroutine 1".
bool tp_goroutine_parse_call(tp_str line, size_t prefix_size, tp_str *function);
bool tp_goroutine_parse_creator(tp_str line, tp_str *function);
// The name of a frame that is not Go's.
tp_str tp_goroutine_foreign_name(tp_str line, size_t prefix_size);
