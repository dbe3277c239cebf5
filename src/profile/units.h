// SPDX-License-Identifier: Apache-2.0
// units.h - pprof's units of memory, time and GCU, and how it prints values.
#pragma once

#include "base/buffer.h"

// Converts a value to unit `to`, which may be "auto" or "minimum". *unit gets the name to print after it:
// a static string, `to` itself, or "".
double tp_unit_scale(int64_t value, const char *from, const char *to, const char **unit);

// Whether both units are known and measure the same thing.
bool tp_units_compatible(const char *a, const char *b);

// "1.50MB", "20ms", "0".
void tp_put_value(tp_buffer *out, int64_t value, const char *from, const char *to);

// Six columns, without a sign: "  100%", "12.50%", " 0.25%".
void tp_put_percentage(tp_buffer *out, int64_t value, int64_t total);
