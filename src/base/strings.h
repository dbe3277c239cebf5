// SPDX-License-Identifier: Apache-2.0
// strings.h - a table of distinct strings with 32-bit ids. A zeroed table is empty.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"

typedef uint32_t tp_string_id; // 0 is always the empty string

typedef struct {
    TP_VEC(tp_str) texts; // id - 1 to text; each is followed by a NUL, and never moves
    tp_index index;
    tp_arena arena;
} tp_strings;

// Copies the text if it is new.
TP_MUST_USE tp_error *tp_strings_intern(tp_strings *table, tp_str text, tp_string_id *id);
// TP_NONE if the text is not in the table.
tp_string_id tp_strings_find(const tp_strings *table, tp_str text);
// Gives each id of `others` its text's id in the table, without hashing again.
void tp_strings_find_all(const tp_strings *table, const tp_strings *others, tp_string_id *ids);
TP_MUST_USE bool tp_strings_reserve(tp_strings *table, size_t extra);
void tp_strings_free(tp_strings *table);

static inline tp_str tp_strings_get(const tp_strings *table, tp_string_id id)
{
    return id ? table->texts.items[id - 1] : TP_STR("");
}

// One more than the largest id.
static inline size_t tp_strings_count(const tp_strings *table)
{
    return table->texts.count + 1;
}
