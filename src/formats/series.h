// SPDX-License-Identifier: Apache-2.0
// series.h - for a file that holds several states of one process, each of which becomes an input.
#pragma once

#include "formats/format.h"

// Makes the builder's last input a state of the file's process, first adding an input unless it is the first state.
// `what` and `number` name it, as in "massif.out (snapshot 12)". The caller adds its subtotals.
TP_MUST_USE tp_error *tp_series_add_state(const tp_read_context *reader, tp_bytes file, tp_builder *into,
                                          const char *what, int64_t number);
