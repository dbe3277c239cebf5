// SPDX-License-Identifier: Apache-2.0
// header.h - what a reply says besides its result: the totals, what stands out from noise, and the warnings.
#pragma once

#include "web/noise.h"

// Fills the summary's `sides` under -base, where the samples hold only differences but their shares still tell
// each side's cost.
TP_MUST_USE tp_error *tp_header_add_sides(const tp_inquiry *inquiry, const tp_view *view, tp_summary *summary);

// Adds the members `header`, `standing_out` and `warnings`, so call it once the result is written.
TP_MUST_USE tp_error *tp_header_write(tp_json *json, const tp_inquiry *inquiry, const tp_view *view,
                                      const tp_summary *summary, const tp_noise *noise);

// Works all that out, and writes it. `view` is the inquiry's, or NULL to open one here.
TP_MUST_USE tp_error *tp_header_make(tp_json *json, const tp_inquiry *inquiry, const tp_view *view);
