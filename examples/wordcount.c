// SPDX-License-Identifier: Apache-2.0
// wordcount.c - the program that ./dev demo profiles. It makes up words, sorts them and counts the distinct ones.
#include <stdint.h>
#include <stdio.h>

enum { WORDS = 200000, LETTERS = 6, ROUNDS = 20 };

typedef struct {
    char letters[LETTERS];
} word;

static word words[WORDS];

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

// Early letters are likelier, so that words repeat.
static inline char pick_letter(uint64_t *state)
{
    char letter = 'a';
    while (letter < 'z' && next_random(state) % 4)
        letter++;
    return letter;
}

__attribute__((noinline)) static void make_words(uint64_t *state)
{
    for (size_t i = 0; i < WORDS; i++)
        for (size_t j = 0; j < LETTERS; j++)
            words[i].letters[j] = pick_letter(state);
}

static inline int compare_words(const word *a, const word *b)
{
    for (size_t i = 0; i < LETTERS; i++)
        if (a->letters[i] != b->letters[i])
            return a->letters[i] - b->letters[i];
    return 0;
}

// Shell's method.
__attribute__((noinline)) static void sort_words(void)
{
    for (size_t gap = WORDS / 3; gap > 0; gap = gap == 2 ? 1 : gap * 2 / 5)
        for (size_t i = gap; i < WORDS; i++) {
            word moved = words[i];
            size_t at = i;
            for (; at >= gap && compare_words(&words[at - gap], &moved) > 0; at -= gap)
                words[at] = words[at - gap];
            words[at] = moved;
        }
}

__attribute__((noinline)) static size_t count_distinct(void)
{
    sort_words();
    size_t distinct = 1;
    for (size_t i = 1; i < WORDS; i++)
        distinct += compare_words(&words[i - 1], &words[i]) != 0;
    return distinct;
}

int main(void)
{
    uint64_t state = 1;
    size_t distinct = 0;
    for (int round = 0; round < ROUNDS; round++) {
        make_words(&state);
        distinct += count_distinct();
    }
    printf("%zu distinct words in an average text of %d\n", distinct / ROUNDS, WORDS);
    return 0;
}
