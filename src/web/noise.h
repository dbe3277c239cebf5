// SPDX-License-Identifier: Apache-2.0
// noise.h - which functions of a comparison changed by more than noise, so that the page can grey out the others.
#pragma once

#include "web/inquiry.h"

// A zeroed one is not known.
typedef struct {
    bool is_known;
    tp_strings standing_out; // by the names that the page selects frames by
} tp_noise;

// Whether the inquiry compares two sides. If so, tp_noise_find needs a view with frames.
bool tp_noise_applies(const tp_inquiry *inquiry);

// Leaves the noise unknown if it does not apply or cannot be judged. Free it whatever the outcome.
TP_MUST_USE tp_error *tp_noise_find(const tp_inquiry *inquiry, const tp_view *view, tp_noise *noise);
void tp_noise_free(tp_noise *noise);

// Adds the member `standing_out`, if the noise is known.
void tp_json_noise(tp_json *json, const tp_noise *noise);
