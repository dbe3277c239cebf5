// SPDX-License-Identifier: Apache-2.0
// table.c - counts words in a hash table with chains.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 256 };
typedef struct entry {
    struct entry *next;
    char *word;
    int count;
} entry;

__attribute__((noinline)) static unsigned hash(const char *word)
{
    unsigned value = 5381;
    while (*word)
        value = value * 33 + (unsigned char)*word++;
    return value;
}

__attribute__((noinline)) static entry *add_entry(entry **bucket, const char *word)
{
    entry *added = malloc(sizeof *added);
    *added = (entry){.next = *bucket, .word = strdup(word)};
    return *bucket = added;
}

__attribute__((noinline)) static int count_word(entry **table, const char *word)
{
    entry **bucket = &table[hash(word) % BUCKETS], *at = *bucket;
    while (at && strcmp(at->word, word) != 0)
        at = at->next;
    return ++(at ? at : add_entry(bucket, word))->count;
}

int main(void)
{
    entry **table = calloc(BUCKETS, sizeof(entry *));
    char word[32];
    long sum = 0;
    for (long i = 0; i < 250000; i++) {
        snprintf(word, sizeof word, "word%ld", i * 31 % 9973);
        sum += count_word(table, word);
    }
    return printf("%ld\n", sum) < 0;
}
