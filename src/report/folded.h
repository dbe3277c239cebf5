// SPDX-License-Identifier: Apache-2.0
// folded.h - names within a folded stack.
#pragma once

#include "base/buffer.h"

// Printable, and with a colon for each semicolon, as semicolons separate the frames.
void tp_put_folded_name(tp_buffer *out, tp_str name);
