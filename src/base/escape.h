// SPDX-License-Identifier: Apache-2.0
// escape.h - writes untrusted text so that it stays text.
#pragma once

#include "base/buffer.h"

// For terminals and line-based reports: control characters (C0 but for tab, DEL, and C1 in
// UTF-8 or as stray bytes) become \xNN. All else is unchanged.
void tp_put_printable(tp_buffer *out, tp_str text);

// For the content and the quoted attributes of HTML, SVG and XML. What XML forbids becomes U+FFFD.
void tp_put_html(tp_buffer *out, tp_str text);

// A quoted JSON string that is also safe inside a <script> element. Invalid UTF-8 becomes U+FFFD.
void tp_put_json_string(tp_buffer *out, tp_str text);

// One CSV cell, quoted if need be. Text that a spreadsheet would run as a formula gains a leading apostrophe.
void tp_put_csv_cell(tp_buffer *out, tp_str text);

// One word of a POSIX shell command, quoted if need be.
void tp_put_shell_word(tp_buffer *out, tp_str text);
