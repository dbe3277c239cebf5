// SPDX-License-Identifier: Apache-2.0
// utf8.h - the characters of a text that may not be valid UTF-8.
#pragma once

#include "base/str.h"

#define TP_REPLACEMENT_CHARACTER "\xef\xbf\xbd" // U+FFFD

// The size of the valid UTF-8 character that starts the text, or 0.
size_t tp_utf8_size(tp_str text);
// The width that Go's formatting counts: characters, and one for each invalid byte.
size_t tp_utf8_count(tp_str text);
