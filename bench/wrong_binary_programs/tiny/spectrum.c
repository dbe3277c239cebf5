// SPDX-License-Identifier: Apache-2.0
// spectrum.c - smooths a signal and takes its Fourier transform.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 1400, WINDOW = 4000 };

__attribute__((noinline)) static double *make_signal(void)
{
    double *signal = malloc(POINTS * sizeof *signal);
    for (int i = 0; i < POINTS; i++)
        signal[i] = i % 50 - i % 7;
    return signal;
}

__attribute__((noinline)) static double *smooth(const double *signal)
{
    double *mean = calloc(POINTS, sizeof *mean);
    for (int i = 0; i < POINTS; i++)
        for (int j = 0; j < WINDOW; j++)
            mean[i] += signal[(i + j) % POINTS] / (j + 1);
    return mean;
}

__attribute__((noinline)) static double *transform(const double *signal)
{
    double *power = calloc(POINTS, sizeof *power);
    for (int k = 0; k < POINTS; k++)
        for (int i = 0; i < POINTS; i++)
            power[k] += signal[i] * cos(2 * M_PI * (k * i % POINTS) / POINTS);
    return power;
}

int main(void)
{
    return printf("%g\n", transform(smooth(make_signal()))[28]) < 0;
}
