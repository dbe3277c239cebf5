// SPDX-License-Identifier: Apache-2.0
// regexp.h - patterns in Go's syntax, matched in linear time by RE2. One thread at a time may use one.
// libtrueprof does not link this file.
#pragma once

#include "base/error.h"
#include "base/str.h"

typedef struct tp_regexp tp_regexp;

// A bad pattern gives TP_ERR_USAGE: "error parsing regexp: CAUSE: `PART`".
TP_MUST_USE tp_error *tp_regexp_new(tp_str pattern, tp_regexp **out);
void tp_regexp_free(tp_regexp *regexp);

// Unanchored. As in Go, a byte that is not valid UTF-8 counts as one character, U+FFFD.
// After an error the regexp can only be freed.
TP_MUST_USE tp_error *tp_regexp_matches(const tp_regexp *regexp, tp_str text, bool *matches);

static inline void tp_regexp_cleanup(tp_regexp **regexp)
{
    tp_regexp_free(*regexp);
}
#define TP_AUTO_REGEXP TP_CLEANUP(tp_regexp_cleanup) tp_regexp
