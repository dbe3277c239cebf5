// SPDX-License-Identifier: Apache-2.0
// gate.c - decides whether a comparison fails a build.
#include "analysis/compare.h"

// With one run a side, nothing measures how the machine's speed differs between runs. The rest of the program is then
// the only control: a cost must also have outgrown it.
static bool outgrew_the_rest(const tp_comparison *comparison, tp_change change)
{
    if (comparison->sampling != TP_SAMPLED_EVENTS ||
        comparison->sides[TP_BEFORE].runs + comparison->sides[TP_AFTER].runs > 2)
        return true;
    double rest_before = comparison->total.before - change.before, rest_after = comparison->total.after - change.after;
    if (rest_before < change.before / 4) // too little of it to judge by, so the total decides
        return false;
    change.before *= fmax(rest_after / rest_before, 1);
    return tp_change_amount(change) > change.margin;
}

static bool fails(const tp_comparison *comparison, tp_change change, double limit)
{
    return tp_change_stands_out(change) && tp_change_amount(change) > limit && outgrew_the_rest(comparison, change);
}

tp_gate tp_comparison_gate(const tp_comparison *comparison, double fraction)
{
    double limit = fraction * fabs(comparison->reference) * (1 + 1e-12); // growth of exactly the limit passes
    for (size_t i = 0; i < comparison->causes.count; i++) {
        tp_cause cause = comparison->causes.items[i];
        tp_change change = comparison->entries.items[cause.entry].costs[cause.kind];
        if (fails(comparison, change, limit))
            return (tp_gate){true, cause.entry, change};
    }
    tp_change total = comparison->total;
    if (tp_change_stands_out(total) && tp_change_amount(total) - total.margin > limit)
        return (tp_gate){true, TP_NONE, total};
    for (size_t kind = 0; kind < TP_COST_KINDS; kind++)
        for (uint32_t i = 0; i < comparison->entries.count; i++)
            if (fails(comparison, comparison->entries.items[i].costs[kind], limit))
                return (tp_gate){true, i, comparison->entries.items[i].costs[kind]};
    return (tp_gate){.entry = TP_NONE};
}
