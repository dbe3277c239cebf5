// SPDX-License-Identifier: Apache-2.0
// names.h - the shorter forms in which reports show functions and source files.
#pragma once

#include "base/buffer.h"

// Without Go's import path and version, Java's package and parameters, or C++ namespaces before a class.
void tp_put_short_name(tp_buffer *out, tp_str name);

// What is left of a source file's path after -trim_path, or without that, after the last component of a
// -source_path folder. Both are lists separated by colons.
tp_str tp_trim_source_path(tp_str path, const char *trim_path, const char *source_path);
