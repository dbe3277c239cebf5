// SPDX-License-Identifier: Apache-2.0
// runs.c - sorts the sources into two sides, and puts their values on one basis.
#include "analysis/compare/steps.h"
#include "base/sort.h"

bool tp_compare_keeps_share(const tp_comparer *comparer, tp_share share)
{
    const tp_slice *slice = comparer->options.slice;
    const tp_compared_run *run = &comparer->runs[share.source];
    uint64_t time = (uint64_t)share.time_nanos - (uint64_t)run->first_nanos;
    return run->counts && (!slice || (time >= slice->from && (time < slice->to || slice->to == UINT64_MAX)));
}

static void choose_runs(tp_comparer *self)
{
    const tp_profile *profile = &self->view->profile;
    const tp_slice *slice = self->options.slice;
    for (size_t i = 0; i < profile->sources.count; i++) {
        bool has_own_base = slice && slice->bases;
        bool is_base = has_own_base ? slice->bases[i] : profile->sources.items[i].is_base;
        self->runs[i] = (tp_compared_run){
            .counts = !slice || slice->sources[i] || (has_own_base && is_base),
            .side = is_base ? TP_BEFORE : TP_AFTER,
            .factor = 1,
            .first_nanos = INT64_MAX,
        };
    }
    for (size_t i = 0; i < profile->shares.count; i++) {
        tp_compared_run *run = &self->runs[profile->shares.items[i].source];
        run->first_nanos = TP_MIN(run->first_nanos, profile->shares.items[i].time_nanos);
    }
    for (size_t i = 0; i < profile->shares.count; i++)
        if (tp_compare_keeps_share(self, profile->shares.items[i]))
            self->runs[profile->shares.items[i].source].total += tp_share_cost(self->view, i);
}

static void summarize_side(tp_comparer *self, tp_side side)
{
    const tp_profile *profile = &self->view->profile;
    tp_side_summary *summary = &self->result->sides[side];
    bool knows_durations = true;
    for (size_t i = 0; i < profile->sources.count; i++) {
        const tp_source *source = &profile->sources.items[i];
        if (!self->runs[i].counts || self->runs[i].side != side)
            continue;
        if (summary->runs++ == 0)
            summary->period = source->period;
        summary->has_mixed_periods |= source->period != summary->period;
        summary->duration_nanos += (double)source->duration_nanos;
        knows_durations &= source->duration_nanos > 0;
    }
    summary->duration_nanos = knows_durations && summary->runs ? summary->duration_nanos / (double)summary->runs : 0;
}

static tp_error *parse_per(const char *text, double requests[2])
{
    char *end;
    requests[TP_BEFORE] = strtod(text, &end);
    requests[TP_AFTER] = *end == ':' ? strtod(end + 1, &end) : 0;
    for (size_t side = 0; side < 2; side++)
        if (*end || !(requests[side] >= 1e-18 && requests[side] <= 1e18))
            return tp_error_new(TP_ERR_USAGE,
                                "invalid value \"%s\" for per: expected OLD:NEW, the positive numbers of requests "
                                "that the two sides served, such as 1000:1200",
                                text);
    return NULL;
}

static tp_error *apply_basis(tp_comparer *self)
{
    const tp_profile *profile = &self->view->profile;
    const tp_query *query = &self->view->query;
    double requests[2] = {0};
    if (*query->per && query->per_second)
        return tp_error_new(TP_ERR_USAGE, "-per and -per_second are two bases for a comparison: give one of them");
    if (*query->per)
        TP_TRY(parse_per(query->per, requests));
    for (size_t i = 0; i < profile->sources.count; i++) {
        const tp_source *source = &profile->sources.items[i];
        tp_compared_run *run = &self->runs[i];
        if (!run->counts)
            continue;
        if (query->per_second && source->duration_nanos <= 0)
            return tp_error_new(
                TP_ERR_USAGE, "-per_second: %s does not record its duration; -per=OLD:NEW can give each side's seconds",
                tp_profile_string(profile, source->name).data);
        if (query->per_second)
            run->factor = 1e9 / (double)source->duration_nanos;
        if (*query->per)
            run->factor = (double)self->result->sides[run->side].runs / requests[run->side];
    }
    return NULL;
}

tp_error *tp_compare_weigh_runs(tp_comparer *comparer)
{
    size_t count = comparer->view->profile.sources.count;
    tp_comparison *result = comparer->result;
    TP_TRY_ALLOC(comparer->runs = TP_NEW(&comparer->arena, tp_compared_run, count));
    choose_runs(comparer);
    summarize_side(comparer, TP_BEFORE);
    summarize_side(comparer, TP_AFTER);
    if (!result->sides[TP_BEFORE].runs || !result->sides[TP_AFTER].runs)
        return tp_error_new(TP_ERR_USAGE, "a comparison needs a profile and a base: give -diff_base=OLD");
    TP_TRY(apply_basis(comparer));
    for (tp_compared_run *run = comparer->runs; run < comparer->runs + count; run++)
        if (run->counts && run->side == TP_BEFORE)
            result->reference += run->total * run->factor / (double)result->sides[TP_BEFORE].runs;
    for (tp_compared_run *run = comparer->runs; comparer->view->query.normalize && run < comparer->runs + count; run++)
        if (run->total != 0)
            run->factor = result->reference / run->total;
    return NULL;
}
