// SPDX-License-Identifier: Apache-2.0
// prune.h - removes the frames that a profile itself marks as uninteresting, such as an allocator's.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

// Applies drop_frames and keep_frames, after symbolizing. Only samples' and locations' ranges change, so
// samples may share frames. An invalid pattern draws a warning and drops nothing.
TP_MUST_USE tp_error *tp_apply_drop_frames(const tp_context *context, tp_profile *profile);

// The part of a function's name that drop_frames and -prune_from match: no leading dot and no parameters.
tp_str tp_name_for_pruning(tp_str name);
