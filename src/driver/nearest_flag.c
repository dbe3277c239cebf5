// SPDX-License-Identifier: Apache-2.0
// nearest_flag.c - ranks the commands and options by their distance from a word.
#include "driver/nearest_flag.h"

#include "base/sort.h"
#include "driver/flag_list.h"

enum { LONGEST_NAME = 64 };

// Edits from one word to the other, where swapping two neighbours counts as one.
static size_t edit_distance(tp_str a, tp_str b)
{
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i && j)
                best = TP_MIN(TP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + (a.data[i - 1] != b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = TP_MIN(best, cost[i - 2][j - 2] + (size_t)1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a.size][b.size];
}

typedef struct {
    tp_str typed;
    const char *best;
    size_t distance;
} search;

static void consider(search *self, const char *name)
{
    tp_str known = tp_str_of(name);
    size_t distance = edit_distance(self->typed, known);
    if (self->typed.size >= 3 && tp_str_equal(tp_str_head(known, self->typed.size), self->typed))
        distance = TP_MIN(distance, 2); // an abbreviation
    if (distance < self->distance)
        *self = (search){self->typed, name, distance};
}

const char *tp_nearest_flag(tp_str name, bool in_shell)
{
    search self = {tp_str_head(name, LONGEST_NAME), NULL, TP_MIN(name.size / 3 + 2, 4)};
    tp_flag flags[TP_MAX_FLAGS];
    for (size_t i = 0, count = tp_list_flags(flags); i < count; i++)
        if (!in_shell || flags[i].in_shell)
            consider(&self, flags[i].name);
    static const char *const shell_words[] = {"help", "options", "quit", "sort", "granularity"};
    for (size_t i = 0; in_shell && i < TP_COUNT_OF(shell_words); i++)
        consider(&self, shell_words[i]);
    return self.best;
}
