// SPDX-License-Identifier: Apache-2.0
// path.h - paths as text.
#pragma once

#include "base/buffer.h"

// Appends the shortest path that means the same, judged by its text alone, as Go's filepath.Clean gives it.
// The buffer must have no sink.
void tp_put_shortest_path(tp_buffer *out, tp_str path);
