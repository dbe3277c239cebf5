// SPDX-License-Identifier: Apache-2.0
// gate.c - decides whether a comparison fails a build.
#include "analysis/compare.h"

// A busy machine slows some code more than other. A cost may follow the rest of the program to this power.
static const double sensitivity = 1.5;

// Whether a slower machine would explain the growth. The rest of the program is the only control for that.
static bool follows_rest(const tp_comparison *comparison, tp_change total, tp_change change, double limit)
{
    double rest_before = total.before - change.before, rest_after = total.after - change.after;
    if (rest_before < change.before / 4) // too little of it to judge by, so the total decides
        return true;
    double rest = fmax(rest_after / rest_before, 1);
    change.before *= rest * pow(fmin(rest, 1 + comparison->drift), sensitivity - 1);
    return tp_change_amount(change) <= fmax(change.margin, limit);
}

// What the filters leave out is a control too.
static bool is_drift(const tp_comparison *comparison, tp_change change, double limit)
{
    return comparison->drift > 0 && follows_rest(comparison, comparison->total, change, limit) &&
           follows_rest(comparison, comparison->unfiltered, change, limit);
}

typedef struct {
    const tp_comparison *comparison;
    double limit;
    tp_gate gate;
} judge;

static void convict(judge *self, uint32_t entry, bool may_be_drift)
{
    if (!self->gate.failed)
        self->gate = may_be_drift ? (tp_gate){.entry = TP_NONE, .within_drift = true} : (tp_gate){true, entry};
}

static void judge_cost(judge *self, uint32_t entry, tp_change change)
{
    if (tp_change_stands_out(change) && tp_change_amount(change) > self->limit)
        convict(self, entry, is_drift(self->comparison, change, self->limit));
}

tp_gate tp_comparison_gate(const tp_comparison *comparison, double fraction)
{
    // Growth of exactly the limit passes.
    judge self = {comparison, fraction * fabs(comparison->reference) * (1 + 1e-12), {.entry = TP_NONE}};
    for (size_t i = 0; i < comparison->causes.count; i++)
        judge_cost(&self, comparison->causes.items[i].entry, comparison->causes.items[i].change);
    tp_change total = comparison->total;
    if (tp_change_stands_out(total) && tp_change_amount(total) - total.margin > self.limit)
        convict(&self, TP_NONE,
                tp_change_amount(total) <= comparison->drift * total.before && is_drift(comparison, total, self.limit));
    for (size_t kind = 0; kind < TP_COST_KINDS; kind++)
        for (uint32_t i = 0; i < comparison->entries.count; i++)
            judge_cost(&self, i, comparison->entries.items[i].costs[kind]);
    return self.gate;
}
