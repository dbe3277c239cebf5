// SPDX-License-Identifier: Apache-2.0
// times.h - dates and durations in the forms that pprof prints. Dates are local.
#pragma once

#include "base/buffer.h"

// "2024-05-01 12:30:00 CEST", or if `in_full`, "2024-05-01 12:30:00.25 +0200 CEST".
void tp_put_date(tp_buffer *out, int64_t nanos, bool in_full);

// As Go writes it: "1h2m0.5s", "1.5ms".
void tp_put_duration(tp_buffer *out, int64_t nanos);
