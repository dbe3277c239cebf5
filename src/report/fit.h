// SPDX-License-Identifier: Apache-2.0
// fit.h - writes text from a profile into a given number of columns. A character counts as one column.
#pragma once

#include "base/buffer.h"

// Printable, with blanks for tabs. A longer text loses its middle to "…". Returns the columns that it took.
size_t tp_put_fitted(tp_buffer *out, tp_str text, size_t columns);

// The columns of the text as tp_put_fitted writes it with room to spare. Only a failure goes to `out`.
size_t tp_fitted_columns(tp_buffer *out, tp_str text);

// The first characters of the text, at most `count`.
tp_str tp_first_characters(tp_str text, size_t count);
