// SPDX-License-Identifier: Apache-2.0
// captions.h - what a box of a flame graph shows of its frame: ever shorter names, and a colour.
#pragma once

#include "analysis/flame/flame.h"

#define TP_MAX_CAPTIONS 5

typedef struct {
    tp_str texts[TP_MAX_CAPTIONS]; // the full name first; each is shorter than the one before
    size_t count;
    uint32_t family; // a hash of the package, namespace, folder or file, for choosing a colour
} tp_captions;

// False for code that is known only by its binary, or by a placeholder.
bool tp_flame_frame_is_named(const tp_flame_frame *frame);

// Even the shortest keeps the part that tells functions apart: an operator's symbol, the function around
// a lambda, the method of a Rust trait. The texts live as long as the frame and `arena`.
TP_MUST_USE tp_error *tp_flame_captions(const tp_flame_frame *frame, tp_arena *arena, tp_captions *captions);
