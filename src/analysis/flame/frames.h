// SPDX-License-Identifier: Apache-2.0
// frames.h - names the frames of a flame, and splits those that merge several functions into variants.
#pragma once

#include "analysis/flame/flame.h"

// The frame's function, or else its file, or else "[libfoo.so]".
void tp_put_frame_stem(tp_buffer *out, const tp_frame *frame);

// Fills flame->frames, and `table` with the rows of the view's table as references to those frames.
TP_MUST_USE tp_error *tp_flame_add_frames(tp_flame *flame, tp_stack_table *table);
