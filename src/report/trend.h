// SPDX-License-Identifier: Apache-2.0
// trend.h - the parts of -trend that -summary shares.
#pragma once

#include "analysis/trend.h"
#include "base/json.h"

// "+200kB/h", or for a series without times "+200kB", which is from each input to the next.
void tp_put_trend_rate(tp_buffer *out, const tp_trend *trend, double rate);

// Adds `points`, `overall`, `dropped_rows` and `rows` to the open object.
void tp_json_trend_members(tp_json *json, const tp_trend *trend);
