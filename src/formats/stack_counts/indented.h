// SPDX-License-Identifier: Apache-2.0
// indented.h - reads the stacks that DTrace and the tools of bcc print: a line for each frame, then one for the count.
#pragma once

#include "formats/stack_counts/entry.h"

// Whether the current line, after the one before it, shows this format.
bool tp_indented_is_evident(const tp_lines *lines, const tp_lines *previous);

TP_MUST_USE tp_error *tp_indented_read(tp_lines lines, tp_stack_entry *entry);
