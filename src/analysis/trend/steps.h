// SPDX-License-Identifier: Apache-2.0
// steps.h - the stages of building a trend.
#pragma once

#include "analysis/trend.h"

// Makes the points from the inputs that the view has chosen. `profile` is the one that still marks the states.
TP_MUST_USE tp_error *tp_trend_order_series(tp_trend *trend, const tp_profile *profile);

// Sets the row's shape and rate. A change no greater than `noise` counts as none. `scratch` has room for every point.
void tp_trend_judge(const tp_trend *trend, double noise, double *scratch, tp_trend_row *row);
