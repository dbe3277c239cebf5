// SPDX-License-Identifier: Apache-2.0
// complete.h - what the word before the cursor could become: a command, an option, a function name or a label.
#pragma once

#include "profile/profile.h"

// A zeroed one is empty.
typedef struct {
    size_t typed;          // the bytes before the cursor that a candidate replaces
    tp_strings candidates; // from id 1; none holds a control character
} tp_completion;

// Candidates start with the word; if none does, names that contain it are offered.
TP_MUST_USE tp_error *tp_complete(const tp_profile *profile, tp_str before_cursor, tp_completion *out);
void tp_completion_free(tp_completion *completion);

// The whole characters that all candidates start with.
tp_str tp_completion_common(const tp_completion *completion);
