// SPDX-License-Identifier: Apache-2.0
// inputs.h - the part of an export that turns the chosen inputs into one.
#pragma once

#include "analysis/export.h"

// Replaces the profile's inputs, threads, events and subtotals. Its samples must be the view's, in the view's order.
TP_MUST_USE tp_error *tp_export_inputs(const tp_view *view, tp_arena *arena, tp_profile *profile);
