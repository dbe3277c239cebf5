// SPDX-License-Identifier: Apache-2.0
// entry.h - makes a sample of one entry of a tracer's table: one or two stacks, other keys, and a count.
#pragma once

#include "formats/lines.h"

// Start with (tp_stack_entry){.reader = r, .into = b}. Each sample that is added empties it for the next.
typedef struct {
    const tp_read_context *reader;
    tp_builder *into;
    TP_VEC(tp_str) frames; // as they were printed, leaf first
    size_t second_stack;   // where in `frames` it starts, or 0
    TP_VEC(tp_label) labels;
    size_t key_count;

    tp_strings frame_texts; // a frame's location is its id less one
    tp_map mapping_by_file;
    tp_u32_vec stack;
    tp_i64_vec values;
    int64_t last_count;
    bool is_unsorted;
} tp_stack_entry;

void tp_stack_entry_free(tp_stack_entry *entry);

TP_MUST_USE tp_error *tp_stack_entry_add_frame(tp_stack_entry *entry, tp_str text);
// Later frames belong to another stack: the user's after the kernel's, or the other way round.
void tp_stack_entry_end_stack(tp_stack_entry *entry);

// A key that the tracer does not name. The labels are "key", "key2" and so on. An empty key gives none.
TP_MUST_USE tp_error *tp_stack_entry_add_key(tp_stack_entry *entry, tp_str text);
// The label has the text, or if that is empty the number.
TP_MUST_USE tp_error *tp_stack_entry_add_label(tp_stack_entry *entry, const char *key, tp_str text, int64_t number);

// `lines` is at the count.
TP_MUST_USE tp_error *tp_stack_entry_add_sample(tp_stack_entry *entry, const tp_lines *lines, size_t column,
                                                int64_t count);
void tp_stack_entry_clear(tp_stack_entry *entry);

// Whether all of the text is a decimal number.
static inline bool tp_parse_stack_count(tp_str text, int64_t *count)
{
    return tp_str_eat_int(&text, count) && text.size == 0;
}
