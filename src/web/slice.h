// SPDX-License-Identifier: Apache-2.0
// slice.h - reads the URL parameters that choose sources (`src`), a base (`base`) and a range of time (`t`).
#pragma once

#include "analysis/timeline.h"
#include "web/exchange.h"

// *is_whole tells that the slice is the profile as it was loaded. The flags are allocated in `arena`.
TP_MUST_USE tp_error *tp_slice_parse(const tp_exchange *exchange, tp_arena *arena, tp_slice *slice, bool *is_whole);
