// SPDX-License-Identifier: Apache-2.0
// wordcount.c - the program that ./dev demo profiles. It makes up words, sorts them and counts the distinct ones.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 200000, LETTERS = 6, ROUNDS = 20 };

typedef struct {
    char letters[LETTERS];
} word;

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

__attribute__((noinline)) static void make_words(word *words, uint64_t *state)
{
    for (size_t i = 0; i < WORDS; i++)
        for (size_t j = 0; j < LETTERS; j++)
            words[i].letters[j] = pick_letter(state);
}

static int compare_words(const void *left, const void *right)
{
    const word *a = left, *b = right;
    for (size_t i = 0; i < LETTERS; i++)
        if (a->letters[i] != b->letters[i])
            return a->letters[i] - b->letters[i];
    return 0;
}

__attribute__((noinline)) static size_t count_distinct(word *words)
{
    qsort(words, WORDS, sizeof *words, compare_words);
    size_t distinct = 1;
    for (size_t i = 1; i < WORDS; i++)
        distinct += compare_words(&words[i - 1], &words[i]) != 0;
    return distinct;
}

int main(void)
{
    static word words[WORDS];
    uint64_t state = 1;
    size_t distinct = 0;
    for (int round = 0; round < ROUNDS; round++) {
        make_words(words, &state);
        distinct += count_distinct(words);
    }
    printf("%zu distinct words in an average text of %d\n", distinct / ROUNDS, WORDS);
    return 0;
}
