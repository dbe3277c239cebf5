// SPDX-License-Identifier: Apache-2.0
// whole_units.h - chooses the unit of a graph for the formats that hold only whole numbers.
#pragma once

#include "report/common.h"

// A unit that -unit names is kept, with a warning if truncating to it takes over 1% from a value. Otherwise the unit is
// the largest, up to that of -top, in which no node or edge loses more than `most_loss`, a fraction of its value.
tp_scale tp_whole_scale(const tp_graph *graph, double most_loss);

// Applies -divide_by and the unit.
TP_MUST_USE tp_error *tp_whole_value(tp_scale scale, tp_weight weight, int64_t *value);
