// SPDX-License-Identifier: Apache-2.0
// orbits.c - steps bodies under gravity, with calls into the maths library.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BODIES = 200, STEPS = 60 };

__attribute__((noinline)) double pull(double from, double to)
{
    return (to - from) / pow(fabs(to - from) + 0.1, 2.5);
}

__attribute__((noinline)) double *forces(const double *places)
{
    double *force = calloc(BODIES, sizeof *force);
    for (int i = 0; i < BODIES; i++)
        for (int j = 0; j < BODIES; j++)
            force[i] += pull(places[i], places[j]);
    return force;
}

__attribute__((noinline)) double *advance(const double *places)
{
    double *force = forces(places), *next = malloc(BODIES * sizeof *next);
    for (int i = 0; i < BODIES; i++)
        next[i] = places[i] + force[i] * 1e-4 + sin(i) * 1e-2;
    return next;
}

int main(void)
{
    double *places = calloc(BODIES, sizeof *places);
    for (int step = 0; step < STEPS; step++)
        places = advance(places);
    printf("%g\n", places[1]);
    return 0;
}
