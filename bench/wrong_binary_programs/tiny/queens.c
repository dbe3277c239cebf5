// SPDX-License-Identifier: Apache-2.0
// queens.c - places queens by backtracking, and keeps each solution.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 11 };
static int *kept[3000], solutions;

__attribute__((noinline)) static int is_safe(const int *columns, int row, int column)
{
    for (int above = 0; above < row; above++)
        if (columns[above] == column || abs(columns[above] - column) == row - above)
            return 0;
    return 1;
}

__attribute__((noinline)) static void keep(const int *columns)
{
    kept[solutions++] = memcpy(malloc(SIDE * sizeof *columns), columns, SIDE * sizeof *columns);
}

__attribute__((noinline)) static void place(int *columns, int row)
{
    if (row == SIDE)
        keep(columns);
    for (int column = 0; row < SIDE && column < SIDE; column++) {
        columns[row] = column;
        if (is_safe(columns, row, column))
            place(columns, row + 1);
    }
}

int main(void)
{
    int columns[SIDE];
    place(columns, 0);
    return printf("%d %d\n", solutions, kept[9][3]) < 0;
}
