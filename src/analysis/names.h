// SPDX-License-Identifier: Apache-2.0
// names.h - the shorter form in which reports show functions.
#pragma once

#include "base/buffer.h"

// Without Go's import path and version, Java's package and parameters, or C++ namespaces before a class.
void tp_put_short_name(tp_buffer *out, tp_str name);
