// SPDX-License-Identifier: Apache-2.0
// sieve.c - counts primes and the gaps between them.
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 6000000 };

__attribute__((noinline)) char *cross_out(void)
{
    char *is_composite = calloc(LIMIT, 1);
    for (long p = 2; p * p < LIMIT; p++)
        for (long at = p * p; !is_composite[p] && at < LIMIT; at += p)
            is_composite[at] = 1;
    return is_composite;
}

__attribute__((noinline)) int *collect(const char *is_composite, int *count)
{
    int *primes = malloc(LIMIT);
    for (int n = 2; n < LIMIT; n++)
        if (!is_composite[n])
            primes[(*count)++] = n;
    return primes;
}

__attribute__((noinline)) int *count_gaps(const int *primes, int count)
{
    int *gaps = calloc(100000, sizeof *gaps);
    for (int round = 0; round < 20; round++)
        for (int i = 1; i < count; i++)
            gaps[primes[i] - primes[i - 1]]++;
    return gaps;
}

int main(void)
{
    int count = 0;
    int *primes = collect(cross_out(), &count);
    printf("%d %d\n", count, count_gaps(primes, count)[2]);
    return 0;
}
