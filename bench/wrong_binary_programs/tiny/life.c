// SPDX-License-Identifier: Apache-2.0
// life.c - Conway's game of life.
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 160, CELLS = SIDE * SIDE };

__attribute__((noinline)) static char *sow(void)
{
    char *grid = malloc(CELLS);
    for (int i = 0; i < CELLS; i++)
        grid[i] = (char)(i * i % 17 < 6);
    return grid;
}

__attribute__((noinline)) static int neighbours(const char *grid, int at)
{
    int count = -grid[at];
    for (int row = -SIDE; row <= SIDE; row += SIDE)
        for (int column = -1; column <= 1; column++)
            count += grid[(at + row + column + CELLS) % CELLS];
    return count;
}

__attribute__((noinline)) static char *generation(const char *grid)
{
    char *next = malloc(CELLS);
    for (int i = 0; i < CELLS; i++)
        next[i] = (char)((neighbours(grid, i) | grid[i]) == 3);
    return next;
}

int main(void)
{
    char *grid = sow();
    for (int i = 0; i < 100; i++)
        grid = generation(grid);
    return printf("%d\n", grid[77]) < 0;
}
