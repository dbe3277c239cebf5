// SPDX-License-Identifier: Apache-2.0
// path.h - paths as text.
#pragma once

#include "base/buffer.h"

// The parts of a path after and before its last slash. The folder of a bare name is ".".
tp_str tp_path_base(tp_str path);
tp_str tp_path_folder(tp_str path);
// The last component, as Go's filepath.Base gives it: slashes at the end do not count, and "" gives ".".
tp_str tp_last_component(tp_str path);

// Appends the shortest path that means the same, judged by its text alone, as Go's filepath.Clean gives it.
// The buffer must have no sink.
void tp_put_shortest_path(tp_buffer *out, tp_str path);
