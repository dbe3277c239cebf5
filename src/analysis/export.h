// SPDX-License-Identifier: Apache-2.0
// export.h - a view as a profile again, for the reports that write one out.
#pragma once

#include "analysis/view.h"

// Only the samples that passed the filters, with what is left of their stacks, less inlined frames under -noinlines.
// Granularity plays no part. The result borrows from the view and the arena, and is never freed; without
// filters nothing is copied.
TP_MUST_USE tp_error *tp_view_export(const tp_view *view, tp_arena *arena, tp_profile *profile);
