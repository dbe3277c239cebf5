// SPDX-License-Identifier: Apache-2.0
// idle.h - the samples that were taken while there was nothing to do.
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

// Gives a flag for each of the profile's samples, or NULL if it has no function that idles.
TP_MUST_USE tp_error *tp_find_idle_samples(const tp_profile *profile, tp_arena *arena, const bool **out);
