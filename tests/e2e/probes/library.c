// SPDX-License-Identifier: Apache-2.0
// library.c - the probes of the shared library.
#include "probe.h"

PROBE(library_near)
FAR_PROBE(library_far)

void run_library(void)
{
    library_near();
    library_far();
}
