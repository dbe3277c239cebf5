// SPDX-License-Identifier: Apache-2.0
// texts.c - keeps and sorts many short texts.
#include "base/texts.h"

#include "base/sort.h"
#include "base/vec.h"

enum { KEY_BYTES = 7, FEWEST_FOR_RADIX = 64 };

tp_error *tp_buffer_take(tp_buffer *buffer, tp_arena *arena, tp_str *text)
{
    TP_TRY(tp_buffer_finish(buffer));
    *text = (tp_str){tp_arena_string(arena, tp_buffer_str(buffer)), buffer->size};
    buffer->size = 0;
    TP_TRY_ALLOC(text->data);
    return NULL;
}

static int compare_texts(const void *a, const void *b, void *unused)
{
    (void)unused;
    return tp_str_compare(*(const tp_str *)a, *(const tp_str *)b);
}

void tp_sort_texts(tp_str *texts, size_t count)
{
    tp_sort(texts, count, sizeof *texts, compare_texts, NULL);
}

// Texts, next to each other in the order so far, whose first `offset` bytes are equal.
typedef struct {
    size_t first, count, offset;
} tie;

// The text's first bytes, and below them how many there are, or KEY_BYTES + 1 if more follow.
static uint64_t key_of(tp_str text)
{
    uint64_t key = 0;
    for (size_t i = 0; i < KEY_BYTES; i++)
        key = key << 8 | (i < text.size ? (uint8_t)text.data[i] : 0);
    return key << 8 | TP_MIN(text.size, KEY_BYTES + 1);
}

static int compare_keyed_texts(const void *a, const void *b, void *texts)
{
    const tp_str *all = texts;
    return tp_str_compare(all[((const tp_keyed *)a)->index], all[((const tp_keyed *)b)->index]);
}

static void rank_by_comparing(const tp_str *texts, tp_keyed *members, tie tied, uint32_t *ranks)
{
    tp_sort(members, tied.count, sizeof *members, compare_keyed_texts, (void *)texts);
    for (size_t i = 0; i < tied.count; i++) {
        bool repeats = i > 0 && tp_str_equal(texts[members[i - 1].index], texts[members[i].index]);
        ranks[members[i].index] = repeats ? ranks[members[i - 1].index] : (uint32_t)(tied.first + i);
    }
}

bool tp_rank_texts(const tp_str *texts, uint32_t count, uint32_t *ranks)
{
    TP_AUTO_FREE tp_keyed *order = tp_alloc_large(count, sizeof *order);
    TP_AUTO_FREE TP_VEC(tie) ties = {0};
    if (!order || !tp_vec_push(&ties, (tie){.count = count}))
        return false;
    for (uint32_t i = 0; i < count; i++)
        order[i].index = i;
    while (ties.count > 0) {
        tie tied = ties.items[--ties.count];
        tp_keyed *members = order + tied.first;
        if (tied.count < FEWEST_FOR_RADIX) {
            rank_by_comparing(texts, members, tied, ranks);
            continue;
        }
        for (size_t i = 0; i < tied.count; i++)
            members[i].key = key_of(tp_str_skip(texts[members[i].index], tied.offset));
        if (!tp_sort_by_key(members, tied.count, sizeof *members))
            return false;
        for (size_t first = 0, end; first < tied.count; first = end) {
            end = tp_keyed_run_end(members, tied.count, first);
            for (size_t i = first; i < end; i++)
                ranks[members[i].index] = (uint32_t)(tied.first + first);
            bool goes_on = end - first > 1 && (uint8_t)members[first].key > KEY_BYTES;
            if (goes_on &&
                !tp_vec_push(
                    &ties, (tie){.first = tied.first + first, .count = end - first, .offset = tied.offset + KEY_BYTES}))
                return false;
        }
    }
    return true;
}
