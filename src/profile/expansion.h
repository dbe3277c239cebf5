// SPDX-License-Identifier: Apache-2.0
// expansion.h - refuses a small input that stands for a huge profile.
// Compression, call trees and shared names multiply, so that a few kilobytes can spell terabytes while each stays
// within its own limit. Both checks compare with the profile's `input_size`, and pass whatever is small anyway.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

// For a reader that is about to hold, or to walk, this many bytes of stacks and values.
TP_MUST_USE tp_error *tp_check_expansion_in_memory(const tp_context *context, const tp_profile *profile,
                                                   uint64_t bytes);

// Weighs the profile with each name written out wherever it is used, as reports do.
TP_MUST_USE tp_error *tp_check_expansion_as_text(const tp_context *context, const tp_profile *profile);
