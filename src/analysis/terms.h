// SPDX-License-Identifier: Apache-2.0
// terms.h - reads the terms of exact filters: `tid=7`, `comm!="a,b"`.
// A word is bare, or in double quotes, where a backslash precedes a quote, a backslash or xNN.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/str.h"

typedef struct {
    tp_str key, value; // borrowed from the text or the arena
    bool is_negated;
} tp_term;

// Consumes a word. A bare one ends before any of `stops`. A bad one gives TP_ERR_USAGE.
TP_MUST_USE tp_error *tp_eat_word(tp_str *text, const char *stops, tp_arena *arena, tp_str *word);

// Consumes KEY=VALUE or KEY!=VALUE. A bare value ends before any of `stops`.
TP_MUST_USE tp_error *tp_eat_term(tp_str *text, const char *stops, tp_arena *arena, tp_term *term);

// Whether the word stands for the text. JSON shows each byte that is not UTF-8 as U+FFFD, so that stands for one.
bool tp_word_is(tp_str word, tp_str text);
