// SPDX-License-Identifier: Apache-2.0
// export.h - a view as a profile again, for the reports that write one out.
#pragma once

#include "analysis/view.h"

// An export keeps events only if it is of at most this many inputs, so that a merge of a fleet stays small.
enum { TP_MOST_INPUTS_WITH_SAVED_EVENTS = 16 };

typedef struct {
    tp_profile profile; // borrows from the view and from the other members; never free it
    tp_profile rebuilt;
    tp_arena arena;
} tp_export;

#define TP_AUTO_EXPORT TP_CLEANUP(tp_export_free) tp_export

// Only the selected samples that passed the filters, with what is left of their stacks, less inlined frames under
// -noinlines. Granularity plays no part. The chosen inputs become one, and without a base it has their events, on one
// clock. Free the export whatever the outcome.
TP_MUST_USE tp_error *tp_view_export(const tp_view *view, tp_export *export);
void tp_export_free(tp_export *export);
