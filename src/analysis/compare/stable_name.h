// SPDX-License-Identifier: Apache-2.0
// stable_name.h - a function's name without what changes from one build to the next.
#pragma once

#include "base/buffer.h"

// Leaves out the suffixes of compilers' clones and Rust's hashes. `file` is the function's source, or empty.
void tp_put_stable_name(tp_buffer *out, tp_str name, tp_str file);
