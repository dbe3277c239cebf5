// SPDX-License-Identifier: Apache-2.0
// process_state.h - tells which process a dump is a state of, so that dumps of one process are not added up.
// No format records that. The evidence is the name that the profiler gave the file, and the addresses that the kernel
// chose at random when the process started. An input with neither stays a plain input.
#pragma once

#include "formats/lines.h"

// For a heap dump of gperftools or jemalloc whose memory map has been read. `allocated_bytes` is the total since the
// start, or 0; it orders dumps that were renamed.
TP_MUST_USE tp_error *tp_note_heap_dump_state(const tp_read_context *reader, int64_t allocated_bytes, tp_builder *into);

// For a text profile of Go that has been read. `lines` is at its header.
TP_MUST_USE tp_error *tp_note_go_text_state(tp_lines lines, tp_builder *into);

// For any profile.proto that has been read. Only a heap or goroutine profile of one instant is a state.
TP_MUST_USE tp_error *tp_note_proto_state(tp_builder *into);
