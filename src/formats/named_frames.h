// SPDX-License-Identifier: Apache-2.0
// named_frames.h - locations for formats whose frames are a name, a file and a line, and need no symbolizing.
// Start with (tp_named_frames){.into = builder}.
#pragma once

#include "profile/builder.h"

// Stands at the root of a stack whose outer frames were not recorded.
#define TP_TRUNCATED_FRAME "[truncated]"

typedef struct {
    tp_builder *into;
    tp_map locations; // by function and line
} tp_named_frames;

void tp_named_frames_free(tp_named_frames *frames); // leaves the builder

// Both find the location or add it. A line outside of 1 to 2^32 - 1 counts as unknown.
TP_MUST_USE tp_error *tp_named_frames_locate(tp_named_frames *frames, uint32_t function, uint64_t line,
                                             uint32_t *location);
// The name is shown as it is, never demangled or shortened.
TP_MUST_USE tp_error *tp_named_frames_verbatim(tp_named_frames *frames, tp_str name, tp_str file, uint64_t line,
                                               uint32_t *location);

// A function of native code, whose name another tool may have demangled. A C++ name is shortened later, as ours are.
TP_MUST_USE tp_error *tp_native_function(tp_builder *into, tp_string_id name, tp_string_id file, uint32_t *function);

// The function that stands for all unnamed code of a module: "[libc.so.6]", or without a module "[unknown]".
TP_MUST_USE tp_error *tp_unnamed_function(tp_builder *into, tp_str module_path, uint32_t *function);
