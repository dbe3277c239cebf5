// SPDX-License-Identifier: Apache-2.0
// sorting.c - sorts records through the C library, which calls back.
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 150000 };

__attribute__((noinline)) int by_value(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

__attribute__((noinline)) int by_digits(const void *a, const void *b)
{
    int difference = 0;
    for (int x = *(const int *)a, y = *(const int *)b; x || y; x /= 10, y /= 10)
        difference += x % 10 - y % 10;
    return difference;
}

__attribute__((noinline)) int *sorted_numbers(int (*compare)(const void *, const void *))
{
    int *numbers = malloc(COUNT * sizeof *numbers);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (int)(i * 7919L % 99991);
    qsort(numbers, COUNT, sizeof *numbers, compare);
    return numbers;
}

int main(void)
{
    int *plain = sorted_numbers(by_value), *odd = sorted_numbers(by_digits);
    printf("%d %d\n", plain[99], odd[99]);
    return 0;
}
