// SPDX-License-Identifier: Apache-2.0
// pipeline.c - fixed work in stages of different kinds, for bench/gate_rates.py.
// Usage: pipeline ROUNDS [STAGE FACTOR], where the stage does FACTOR times its usual work.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STAGE __attribute__((noinline)) static void
enum { TABLE_SIZE = 1 << 12, KEY_COUNT = 64 };

static uint64_t state = 1;
static uint32_t table[TABLE_SIZE];

static inline uint64_t next(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
}

STAGE stage_hash(long work)
{
    for (long i = 0; i < work * 400; i++)
        state ^= next();
}

STAGE stage_lookup(long work)
{
    for (long i = 0; i < work * 100; i++)
        state += table[next() % TABLE_SIZE]++;
}

STAGE stage_divide(long work)
{
    for (long i = 0; i < work * 100; i++)
        state += state / (next() | 1);
}

STAGE stage_format(long work)
{
    char text[64];
    for (long i = 0; i < work * 4; i++)
        state += (uint64_t)snprintf(text, sizeof text, "%ld:%g", i, (double)next());
}

STAGE stage_allocate(long work)
{
    for (long i = 0; i < work * 20; i++) {
        char *volatile block = malloc(next() % 4096 + 1);
        free(block);
    }
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

STAGE stage_sort(long work)
{
    uint64_t keys[KEY_COUNT];
    for (long i = 0; i < work / 2; i++) {
        for (int k = 0; k < KEY_COUNT; k++)
            keys[k] = next();
        qsort(keys, KEY_COUNT, sizeof *keys, compare_keys);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long);
    } stages[] = {{"stage_hash", stage_hash},     {"stage_lookup", stage_lookup},     {"stage_divide", stage_divide},
                  {"stage_format", stage_format}, {"stage_allocate", stage_allocate}, {"stage_sort", stage_sort}};
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--)
        for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
            double factor = argc > 3 && strcmp(argv[2], stages[i].name) == 0 ? strtod(argv[3], NULL) : 1;
            stages[i].run((long)(factor * (double)(100 + next() % 200)));
        }
    return state == 0;
}
