// SPDX-License-Identifier: Apache-2.0
// compare.c - -compare and -fail_above: makes the comparison and chooses its rows.
#include "base/sort.h"
#include "report/common.h"
#include "report/compare/contents.h"
#include "report/compare/evidence.h"

enum { DEFAULT_ROW_COUNT = 20 };

const char *tp_verdict_name(const tp_compared *entry, tp_change change)
{
    if (!tp_change_stands_out(change))
        return "noise";
    if (entry && entry->costs[TP_COST_CUM].before == 0)
        return "appeared";
    if (entry && entry->costs[TP_COST_CUM].after == 0)
        return "vanished";
    return tp_change_amount(change) > 0 ? "grew" : "shrank";
}

const char *tp_cost_name(tp_cost_kind kind)
{
    return kind == TP_COST_FLAT ? "flat" : kind == TP_COST_OWN ? "own" : "cum";
}

static void free_contents(tp_compare_contents *contents)
{
    tp_comparison_free(&contents->comparison);
    tp_vec_free(&contents->rows);
}

static tp_error *parse_percentage(const char *option, const char *text, double *fraction)
{
    char *end;
    *fraction = strtod(text, &end) / 100;
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*fraction >= 0 && isfinite(*fraction)))
        return tp_error_new(TP_ERR_USAGE, "invalid value \"%s\" for %s: expected a percentage, such as 5%%", text,
                            option);
    return NULL;
}

static int compare_rows(const void *left, const void *right, void *shared)
{
    const tp_compare_contents *contents = shared;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const tp_compared *a = &contents->comparison.entries.items[first], *b = &contents->comparison.entries.items[second];
    tp_change of_a = a->costs[contents->shown], of_b = b->costs[contents->shown];
    int order = tp_change_stands_out(of_b) - tp_change_stands_out(of_a);
    order = order ? order : TP_COMPARE(fabs(tp_change_amount(of_b)), fabs(tp_change_amount(of_a)));
    order = order ? order : TP_COMPARE(fabs(of_b.after), fabs(of_a.after));
    order = order ? order : tp_str_compare(a->name, b->name);
    return order ? order : TP_COMPARE(first, second);
}

static bool is_for_people(const tp_compare_contents *contents)
{
    return contents->format == TP_FORMAT_TEXT || contents->format == TP_FORMAT_MARKDOWN;
}

static bool deserves_row(const tp_compare_contents *contents, const tp_compared *entry)
{
    const tp_query *query = &contents->view->query;
    tp_change cum = entry->costs[TP_COST_CUM], shown = entry->costs[contents->shown];
    double least = query->trim ? query->nodefraction * fabs(contents->comparison.reference) : 0;
    if (query->drop_negative && tp_change_amount(shown) < 0)
        return false;
    if (query->trim && is_for_people(contents) && shown.before == 0 && shown.after == 0)
        return false;
    return tp_compared_stands_out(entry) || fmax(fabs(cum.before), fabs(cum.after)) >= least;
}

static tp_error *choose_rows(tp_compare_contents *contents)
{
    const tp_comparison *comparison = &contents->comparison;
    const tp_query *query = &contents->view->query;
    tp_u32_vec *rows = &contents->rows;
    size_t present = 0;
    TP_TRY_ALLOC(tp_vec_reserve(rows, comparison->entries.count + 1));
    for (size_t i = 0; i < comparison->causes.count; i++)
        if (deserves_row(contents, &comparison->entries.items[comparison->causes.items[i].entry]))
            rows->items[rows->count++] = comparison->causes.items[i].entry;
    size_t causes = rows->count;
    contents->changed = tp_change_stands_out(comparison->total);
    for (uint32_t i = 0; i < comparison->entries.count; i++) {
        const tp_compared *entry = &comparison->entries.items[i];
        if (entry->costs[TP_COST_CUM].before == 0 && entry->costs[TP_COST_CUM].after == 0)
            continue;
        present++;
        contents->changed |= tp_compared_stands_out(entry);
        if (deserves_row(contents, entry) && !tp_is_cause(comparison, i))
            rows->items[rows->count++] = i;
    }
    tp_sort(rows->items + causes, rows->count - causes, sizeof *rows->items, compare_rows, contents);
    int64_t most = !query->trim                                      ? 0
                   : query->nodecount < 0 && is_for_people(contents) ? DEFAULT_ROW_COUNT
                                                                     : query->nodecount;
    if (most > 0)
        rows->count = TP_MIN(rows->count, (size_t)most);
    contents->dropped_rows = present > rows->count ? present - rows->count : 0;
    return NULL;
}

tp_error *tp_report_compare(const tp_report_request *request, tp_buffer *out)
{
    tp_query query = *request->query;
    TP_AUTO_VIEW view = {0};
    TP_CLEANUP(free_contents)
    tp_compare_contents contents = {
        .view = &view,
        .format = request->format,
        .shown = query.sort == TP_SORT_CUM ? TP_COST_CUM : TP_COST_FLAT,
        .has_gate = *query.fail_above,
    };
    if (query.mean)
        return tp_error_new(TP_ERR_USAGE, "-compare works on sums, and cannot give an interval for -mean");
    if (contents.has_gate)
        TP_TRY(parse_percentage("fail_above", query.fail_above, &contents.limit));

    // Causes need lines whatever the granularity, and addresses mean nothing across builds.
    tp_compare_options options = {
        .granularity = query.granularity == TP_GRANULARITY_ADDRESSES ? TP_GRANULARITY_LINES : query.granularity,
        .finds_causes = true,
        .knows_drift = *query.drift,
        .has_gate = contents.has_gate,
        .limit = contents.limit,
    };
    if (options.knows_drift)
        TP_TRY(parse_percentage("drift", query.drift, &options.drift));
    if (query.granularity != TP_GRANULARITY_BINARIES)
        query.granularity = TP_GRANULARITY_LINES;
    TP_TRY(tp_comparison_open_view(&view, request->context, request->profile, &query, true));
    if (contents.has_gate)
        TP_TRY(tp_gate_check_inputs(request, &view));
    TP_TRY(tp_comparison_build(&contents.comparison, &view, options));
    if (contents.has_gate)
        TP_TRY(tp_gate_check_costs(&contents.comparison, &view, contents.limit));
    TP_TRY(tp_comparison_warn(&contents.comparison, &view));
    TP_TRY(choose_rows(&contents));
    if (request->gate_failed)
        *request->gate_failed = contents.comparison.gate.failed;

    if (request->format == TP_FORMAT_JSON)
        tp_put_comparison_json(out, &contents);
    else if (request->format == TP_FORMAT_CSV)
        tp_put_comparison_csv(out, &contents);
    else
        tp_put_comparison(out, &contents);
    return NULL;
}
