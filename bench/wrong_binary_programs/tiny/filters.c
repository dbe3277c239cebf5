// SPDX-License-Identifier: Apache-2.0
// filters.c - three image filters of nearly one shape.
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1 << 20, ROUNDS = 12 };
typedef volatile unsigned char pixel;

__attribute__((noinline)) pixel *soften(const pixel *in)
{
    pixel *out = calloc(SIZE, 1);
    for (int i = 0; i < ROUNDS * SIZE; i++)
        out[i % SIZE] = in[i % SIZE] + in[(i + 1) % SIZE];
    return out;
}

__attribute__((noinline)) pixel *outline(const pixel *in)
{
    pixel *out = calloc(SIZE, 1);
    for (int i = 0; i < ROUNDS * SIZE; i++)
        out[i % SIZE] = in[i % SIZE] ^ in[(i + 1) % SIZE];
    return out;
}

__attribute__((noinline)) pixel *erode(const pixel *in)
{
    pixel *out = calloc(SIZE, 1);
    for (int i = 0; i < ROUNDS * SIZE; i++)
        out[i % SIZE] = in[i % SIZE] & in[(i + 1) % SIZE];
    return out;
}

int main(void)
{
    printf("%d\n", erode(outline(soften(calloc(SIZE, 1))))[5]);
    return 0;
}
