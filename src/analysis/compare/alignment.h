// SPDX-License-Identifier: Apache-2.0
// alignment.h - pairs the lines of two versions of a text.
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { TP_MOST_ALIGNED_LINES = 2000 };

typedef struct {
    const tp_str *lines;
    size_t count;     // at most TP_MOST_ALIGNED_LINES
    uint32_t *groups; // gets a number for each line
} tp_aligned_text;

// Gives one number to a line and to what it became: the same text but for white space around it, also if it moved, or
// its edited form. Where some lines gave way to a different number of others, all of them share a number.
TP_MUST_USE tp_error *tp_align_texts(const tp_aligned_text texts[2]);
