// SPDX-License-Identifier: Apache-2.0
// cpu.h - the binary CPU profile, for formats that embed one.
#pragma once

#include "formats/format.h"

// Reads a profile that the Perl pprof wrote back: it has already removed the signal handler's frames.
TP_MUST_USE tp_error *tp_cpu_read_rewritten(const tp_read_context *source, tp_bytes input, tp_builder *into);
