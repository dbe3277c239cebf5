// SPDX-License-Identifier: Apache-2.0
// restate.h - restates a command line, so that the commands which a report suggests see the same samples.
#pragma once

#include "driver/options.h"

// Keeps the options that bear on what is loaded or shown, but for -time and -sample_index, and the operands. PROFILE
// stands for one that cannot be read again or may hold a secret: standard input, a pipe or a URL.
// The result lies in the arena.
TP_MUST_USE tp_error *tp_restate_arguments(const tp_settings *settings, const char *const *operands, size_t count,
                                           tp_arena *arena, tp_restated_arguments *out);
