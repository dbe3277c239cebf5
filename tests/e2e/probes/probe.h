// SPDX-License-Identifier: Apache-2.0
// probe.h - functions that report their own names and lines, so that no symbolizer has a part in the truth.
#pragma once

void report(const char *function, int line);
void run_library(void);

// PAD, a string, is the number of no-ops before each call; another value gives another build.
#ifndef PAD
#define PAD "0"
#endif
#define PROBE(name)                                  \
    __attribute__((noinline)) static void name(void) \
    {                                                \
        __asm__(".rept " PAD "\nnop\n.endr");        \
        report(__func__, __LINE__);                  \
        __asm__("");                                 \
    }

#define FAR_PROBE(name) __attribute__((section(".fartext"))) PROBE(name)
