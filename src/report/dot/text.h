// SPDX-License-Identifier: Apache-2.0
// text.h - what the parts of the DOT writer share: text inside quotes, and the boxes for a node's labels.
#pragma once

#include "report/common.h"

// Escapes text for a quoted string. `line_break` stands for each line break: "\\n" centres a line, "\\l" aligns it
// left.
void tp_put_dot_text(tp_buffer *out, tp_str text, const char *line_break);

// Whether the text starts with one of the five entities that XML defines, such as "&lt;".
bool tp_starts_with_xml_entity(tp_str text);

// A value with its unit, which may come from the profile.
void tp_put_dot_value(tp_buffer *out, tp_scale scale, int64_t value);

// A frame's short name, broken into lines at its dots and colons, and its place.
void tp_put_dot_frame(tp_buffer *out, const tp_frame *frame);

// Draws the heaviest tags of node `index` as small boxes below it. *any says whether there were some.
TP_MUST_USE tp_error *tp_put_dot_tags(tp_buffer *out, const tp_graph *graph, tp_scale scale, size_t index, bool *any);
