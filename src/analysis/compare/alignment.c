// SPDX-License-Identifier: Apache-2.0
// alignment.c - finds the longest common subsequence of two texts' lines, and then pairs the lines between.
#include "analysis/compare/alignment.h"

#include "base/sort.h"
#include "base/strings.h"

// A group has the number of one of its lines: those of the old text come first.
typedef struct {
    const tp_aligned_text *older, *newer;
    tp_string_id *old_ids, *new_ids; // equal lines have equal ids
    bool *is_common;                 // by the number of a line
} aligner;

static tp_error *number_lines(tp_strings *table, const tp_aligned_text *text, tp_string_id *ids)
{
    for (size_t i = 0; i < text->count; i++) {
        TP_TRY(tp_strings_intern(table, tp_str_trim(text->lines[i]), &ids[i]));
        text->groups[i] = TP_NONE;
    }
    return NULL;
}

static void pair(const aligner *self, size_t old_line, size_t new_line)
{
    self->older->groups[old_line] = self->newer->groups[new_line] = (uint32_t)old_line;
}

static tp_error *pair_common_lines(const aligner *self, tp_arena *arena)
{
    size_t width = self->newer->count + 1;
    uint16_t *lengths = TP_NEW(arena, uint16_t, (self->older->count + 1) * width); // for the texts from these lines on
    TP_TRY_ALLOC(lengths);
    for (size_t i = self->older->count; i--;)
        for (size_t j = self->newer->count; j--;) {
            uint16_t *at = &lengths[i * width + j];
            *at = self->old_ids[i] == self->new_ids[j] ? (uint16_t)(at[width + 1] + 1) : TP_MAX(at[width], at[1]);
        }
    for (size_t i = 0, j = 0; i < self->older->count && j < self->newer->count;) {
        if (self->old_ids[i] == self->new_ids[j]) {
            self->is_common[i] = self->is_common[self->older->count + j] = true;
            pair(self, i++, j++);
        } else if (lengths[(i + 1) * width + j] >= lengths[i * width + j + 1]) {
            i++;
        } else {
            j++;
        }
    }
    return NULL;
}

static void pair_moved_lines(const aligner *self)
{
    for (size_t i = 0; i < self->older->count; i++)
        for (size_t j = 0; j < self->newer->count && self->older->groups[i] == TP_NONE; j++)
            if (self->newer->groups[j] == TP_NONE && self->old_ids[i] == self->new_ids[j])
                pair(self, i, j);
}

// Moves past the lines before the next common one, and returns how many of them have no group.
static size_t skip_gap(const tp_aligned_text *text, const bool *is_common, size_t *at)
{
    size_t count = 0;
    for (; *at < text->count && !is_common[*at]; ++*at)
        count += text->groups[*at] == TP_NONE;
    return count;
}

static void pair_edited_lines(const aligner *self)
{
    uint32_t *old_groups = self->older->groups, *new_groups = self->newer->groups;
    for (size_t old_end = 0, new_end = 0; old_end < self->older->count || new_end < self->newer->count;
         old_end++, new_end++) {
        size_t i = old_end, j = new_end;
        size_t removed = skip_gap(self->older, self->is_common, &old_end);
        size_t added = skip_gap(self->newer, self->is_common + self->older->count, &new_end);
        uint32_t shared = TP_NONE;
        for (; i < old_end; i++) {
            if (old_groups[i] != TP_NONE)
                continue;
            old_groups[i] = shared == TP_NONE ? (uint32_t)i : shared;
            if (added && added != removed)
                shared = old_groups[i];
            if (added != removed)
                continue;
            while (new_groups[j] != TP_NONE)
                j++;
            new_groups[j] = old_groups[i];
        }
        for (; j < new_end; j++)
            if (new_groups[j] == TP_NONE)
                new_groups[j] = shared == TP_NONE ? (uint32_t)(self->older->count + j) : shared;
    }
}

tp_error *tp_align_texts(const tp_aligned_text texts[2])
{
    TP_AUTO_ARENA arena = {0};
    TP_CLEANUP(tp_strings_free) tp_strings table = {0};
    aligner self = {
        .older = &texts[0],
        .newer = &texts[1],
        .old_ids = TP_NEW(&arena, tp_string_id, texts[0].count),
        .new_ids = TP_NEW(&arena, tp_string_id, texts[1].count),
        .is_common = TP_NEW(&arena, bool, texts[0].count + texts[1].count),
    };
    TP_TRY_ALLOC(self.old_ids && self.new_ids && self.is_common);
    TP_TRY(number_lines(&table, self.older, self.old_ids));
    TP_TRY(number_lines(&table, self.newer, self.new_ids));
    TP_TRY(pair_common_lines(&self, &arena));
    pair_moved_lines(&self);
    pair_edited_lines(&self);
    return NULL;
}
