// SPDX-License-Identifier: Apache-2.0
// nearest_names.h - finds what a user may have meant by a pattern that matches nothing.
#pragma once

#include "base/buffer.h"

// Appends " (nearest names: A, B, C)", or nothing if no name is near. The pattern may be any part of a name.
void tp_put_nearest_names(tp_buffer *out, tp_str pattern, const tp_str *names, size_t count);
