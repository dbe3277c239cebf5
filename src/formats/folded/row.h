// SPDX-License-Identifier: Apache-2.0
// row.h - splits one line of folded stacks, and judges whether it is a stack at all.
#pragma once

#include "base/str.h"

typedef struct {
    int64_t whole, billionths; // both have the count's sign
} tp_folded_count;

// Removes the count from the end of a trimmed line, with the blanks before it. False if there is none.
bool tp_folded_take_count(tp_str *line, tp_folded_count *count);

// A log line that ends in a number has the form of a row, so the text before the count is judged by its words.
typedef enum {
    TP_FOLDED_CODE,     // reads like the name of a function, or has several frames
    TP_FOLDED_DOUBTFUL, // may be the name of a thread or the start of a message: "Web Content", "total"
    TP_FOLDED_PROSE,    // reads like a message: "Listening on port", "Wrote samples:", "Total"
} tp_folded_wording;

tp_folded_wording tp_folded_judge(tp_str stack);

typedef struct {
    tp_str name, file;
    int64_t line, column;
} tp_folded_frame;

// Takes the place out of py-spy's "NAME (FILE:LINE)", rbspy's "NAME - FILE:LINE" and Austin's "FILE:NAME:LINE".
// Any other text is all name.
tp_folded_frame tp_folded_parse_frame(tp_str text);
