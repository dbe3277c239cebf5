// SPDX-License-Identifier: Apache-2.0
// totals.h - the few numbers that head a picture of a view: its cost before and after, and how much has no name.
#pragma once

#include "analysis/view.h"

// A cost as two amounts, neither negative. Without a base, `before` is 0.
typedef struct {
    int64_t after, before;
} tp_balance;

static inline void tp_balance_add(tp_balance *balance, tp_balance more)
{
    balance->after += more.after;
    balance->before += more.before;
}

// What a flame graph draws: both amounts count, so that what has vanished stays in sight.
static inline int64_t tp_balance_width(tp_balance balance)
{
    return balance.after + balance.before;
}

tp_balance tp_sample_balance(const tp_view *view, tp_view_sample sample);

typedef enum {
    TP_COMPARISON_NONE,
    TP_COMPARISON_NET,    // only differences are known, as with -base: `after` is what grew, `before` what shrank
    TP_COMPARISON_TOTALS, // each side's own cost is known, as with -diff_base
} tp_comparison_kind;

typedef struct {
    tp_comparison_kind comparison;
    tp_balance shown;                  // of the samples that pass the filters
    tp_balance sides;                  // each side's own cost, under -base if subtotals were kept; otherwise zero
    int64_t unnamed_leaf, unnamed_any; // the width of those whose leaf, or any frame, has no name
} tp_totals;

// Fails if the width of all samples overflows, so that no sum of distinct samples' balances needs a check.
TP_MUST_USE tp_error *tp_view_totals(const tp_view *view, tp_totals *totals);
