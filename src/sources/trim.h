// SPDX-License-Identifier: Apache-2.0
// trim.h - the shorter form in which reports show the path of a source file.
#pragma once

#include "base/str.h"

// What is left of a source file's path after -trim_path, or without that, after the last component of a
// -source_path folder. Both are lists separated by colons.
tp_str tp_trim_source_path(tp_str path, const char *trim_path, const char *source_path);
