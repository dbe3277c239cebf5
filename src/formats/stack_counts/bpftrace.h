// SPDX-License-Identifier: Apache-2.0
// bpftrace.h - reads the maps that bpftrace prints: "@NAME[KEY, KEY]: COUNT", where a stack is a key of many lines.
#pragma once

#include "formats/stack_counts/entry.h"

// Whether the line opens an entry whose next key is a stack.
bool tp_bpftrace_opens_stack(tp_str line);

TP_MUST_USE tp_error *tp_bpftrace_read(tp_lines lines, tp_stack_entry *entry);
