// SPDX-License-Identifier: Apache-2.0
// paths.c - finds shortest paths in a dense graph.
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 500, FAR = 1 << 28 };

__attribute__((noinline)) static int *make_graph(void)
{
    int *weights = malloc(sizeof(int[NODES][NODES]));
    for (int i = 0; i < NODES * NODES; i++)
        weights[i] = 1 + i * 37 % 1009;
    return weights;
}

__attribute__((noinline)) static int nearest(const int *lengths, const char *is_done)
{
    int best = -1;
    for (int i = 0; i < NODES; i++)
        if (!is_done[i] && (best < 0 || lengths[i] < lengths[best]))
            best = i;
    return best;
}

__attribute__((noinline)) static void relax(int *lengths, const int *edges, int so_far)
{
    for (int i = 0; i < NODES; i++)
        if (so_far + edges[i] < lengths[i])
            lengths[i] = so_far + edges[i];
}

__attribute__((noinline)) static int *paths_from(const int *weights, int start)
{
    int *lengths = malloc(NODES * sizeof *lengths);
    char is_done[NODES] = {0};
    for (int i = 0; i < NODES; i++)
        lengths[i] = i == start ? 0 : FAR;
    for (long at; (at = nearest(lengths, is_done)) >= 0; is_done[at] = 1)
        relax(lengths, weights + at * NODES, lengths[at]);
    return lengths;
}

int main(void)
{
    int *weights = make_graph(), sum = 0;
    for (int start = 0; start < 80; start++)
        sum += paths_from(weights, start)[7];
    return printf("%d\n", sum) < 0;
}
