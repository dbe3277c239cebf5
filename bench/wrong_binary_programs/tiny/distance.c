// SPDX-License-Identifier: Apache-2.0
// distance.c - the edit distance of two texts, nearly all in one loop.
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 4000 };

__attribute__((noinline)) char *make_text(int step)
{
    char *text = malloc(LENGTH);
    for (int i = 0; i < LENGTH; i++)
        text[i] = (char)('a' + i * step % 23);
    return text;
}

__attribute__((noinline)) int distance(const char *a, const char *b)
{
    int *row = malloc((LENGTH + 1) * sizeof *row);
    for (int j = 0; j <= LENGTH; j++)
        row[j] = j;
    for (int i = 1; i <= LENGTH; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= LENGTH; j++) {
            int gap = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]), change = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            row[j] = gap < change ? gap : change;
        }
    }
    return row[LENGTH];
}

int main(void)
{
    printf("%d\n", distance(make_text(3), make_text(5)));
    return 0;
}
