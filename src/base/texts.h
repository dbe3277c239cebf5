// SPDX-License-Identifier: Apache-2.0
// texts.h - keeps and sorts many short texts that are built one at a time.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

// Copies the buffer's contents into the arena, with a NUL, and empties the buffer. Returns the buffer's failure.
TP_MUST_USE tp_error *tp_buffer_take(tp_buffer *buffer, tp_arena *arena, tp_str *text);

// Bytewise.
void tp_sort_texts(tp_str *texts, size_t count);
// Gives each text the number of those that sort before it, so that later sorts compare integers. False without memory.
TP_MUST_USE bool tp_rank_texts(const tp_str *texts, uint32_t count, uint32_t *ranks);
