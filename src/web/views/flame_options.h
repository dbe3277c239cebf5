// SPDX-License-Identifier: Apache-2.0
// flame_options.h - the parameters that the flame graph and the flame chart share.
#pragma once

#include "analysis/flame/layout.h"
#include "web/exchange.h"

// Sets the resolution, the zoom from `z`, and the opened frames from `open`; the other options become zero.
TP_MUST_USE tp_error *tp_read_flame_options(tp_exchange *exchange, const tp_flame *flame, tp_flame_options *options);
