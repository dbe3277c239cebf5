// SPDX-License-Identifier: Apache-2.0
// structured.c - -compare as JSON and CSV. docs/json.md has the schemas.
#include "report/structured.h"

#include "report/compare/contents.h"

static void json_change_members(tp_json *json, const tp_compared *entry, tp_change change)
{
    double amount = tp_change_amount(change);
    tp_json_double(json, "before", change.before);
    tp_json_double(json, "after", change.after);
    tp_json_double(json, "change", amount);
    tp_json_double(json, "low", amount - change.margin);
    tp_json_double(json, "high", amount + change.margin);
    tp_json_bool(json, "significant", tp_change_stands_out(change));
    tp_json_string(json, "verdict", tp_verdict_name(entry, change));
}

static void json_change(tp_json *json, const char *key, const tp_compared *entry, tp_change change)
{
    tp_json_begin_object(json, key);
    json_change_members(json, entry, change);
    tp_json_end_object(json);
}

static void json_side(tp_json *json, const char *key, const tp_side_summary *side)
{
    tp_json_begin_object(json, key);
    tp_json_uint(json, "runs", side->runs);
    tp_json_double(json, "samples", round(side->samples));
    tp_json_double(json, "duration_nanos", round(side->duration_nanos));
    tp_json_int(json, "period", side->period);
    tp_json_double(json, "idle", side->idle);
    tp_json_end_object(json);
}

static void json_range(tp_json *json, const tp_selection *selection)
{
    tp_json_begin_object(json, "range");
    tp_json_uint(json, "start_nanos", selection->range.start);
    if (selection->range.end != UINT64_MAX)
        tp_json_uint(json, "end_nanos", selection->range.end);
    tp_json_bool(json, "base_is_rest", selection->base_is_rest);
    tp_json_end_object(json);
}

static void json_method(tp_json *json, const tp_compare_contents *contents)
{
    static const char *const samplings[] = {"exact", "events", "allocations", "measured"};
    const tp_comparison *comparison = &contents->comparison;
    const tp_query *query = &contents->view->query;
    tp_json_string(json, "basis", query->per_second ? "second" : *query->per ? "request" : "run");
    tp_json_bool(json, "normalized", query->normalize);
    tp_json_string(json, "sampling", samplings[comparison->sampling]);
    tp_json_bool(json, "samples_estimated", comparison->has_estimated_samples);
    tp_json_double(json, "confidence", TP_CONFIDENCE);
    tp_json_uint(json, "tests", comparison->tests);
    tp_json_double(json, "drift", comparison->drift);
    if (contents->view->selection.has_range)
        json_range(json, &contents->view->selection);
    json_side(json, "base", &comparison->sides[TP_BEFORE]);
    json_side(json, "new", &comparison->sides[TP_AFTER]);
}

// An entry, with the file and line of one of its frames.
static void json_place_members(tp_json *json, const tp_compare_contents *contents, uint32_t frame, bool with_line)
{
    const tp_compared *entry = tp_entry_of_frame(contents, frame);
    tp_frame place = entry->frame;
    if (!place.line) {
        place.file = contents->view->frames.items[frame].file;
        place.line = with_line ? contents->view->frames.items[frame].line : 0;
    }
    tp_json_frame_members(json, &place, entry->name);
}

static void json_cause(tp_json *json, const tp_compare_contents *contents, const tp_cause *cause)
{
    const tp_compared *entry = &contents->comparison.entries.items[cause->entry];
    tp_json_begin_object(json, NULL);
    json_place_members(json, contents, cause->place, cause->knows_line);
    tp_json_string(json, "cost", tp_cost_name(cause->kind));
    if (cause->callee != TP_NONE)
        tp_json_str(json, "callee", contents->comparison.entries.items[cause->callee].name);
    json_change_members(json, entry, cause->change);
    tp_json_begin_array(json, "path");
    for (size_t i = 0; i < cause->path_length; i++) {
        tp_json_begin_object(json, NULL);
        json_place_members(json, contents, cause->path[i], true);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

static void json_gate(tp_json *json, const tp_compare_contents *contents)
{
    tp_json_begin_object(json, "gate");
    tp_json_double(json, "limit", contents->limit);
    tp_json_bool(json, "failed", contents->comparison.gate.failed);
    if (contents->comparison.gate.within_drift)
        tp_json_bool(json, "within_drift", true);
    if (contents->comparison.gate.entry != TP_NONE)
        tp_json_str(json, "name", contents->comparison.entries.items[contents->comparison.gate.entry].name);
    if (contents->comparison.gate.enclosing != TP_NONE)
        tp_json_str(json, "part_of", contents->comparison.entries.items[contents->comparison.gate.enclosing].name);
    tp_json_end_object(json);
}

static const char *presence_name(const tp_compared *entry)
{
    return entry->costs[TP_COST_CUM].before == 0  ? "appeared"
           : entry->costs[TP_COST_CUM].after == 0 ? "vanished"
                                                  : "both";
}

void tp_put_comparison_json(tp_buffer *out, const tp_compare_contents *contents)
{
    const tp_comparison *comparison = &contents->comparison;
    tp_json json = {.out = out};
    tp_json_begin_report(&json, "compare", contents->view);
    json_change(&json, "totals", NULL, comparison->total);
    tp_json_double(&json, "reference", comparison->reference);
    tp_json_bool(&json, "changed", contents->changed);
    json_method(&json, contents);
    tp_json_begin_array(&json, "causes");
    for (size_t i = 0; i < comparison->causes.count; i++)
        json_cause(&json, contents, &comparison->causes.items[i]);
    tp_json_end_array(&json);
    if (contents->has_gate)
        json_gate(&json, contents);
    tp_json_uint(&json, "dropped_nodes", contents->dropped_rows);
    tp_json_begin_array(&json, "nodes");
    for (size_t i = 0; i < contents->rows.count; i++) {
        const tp_compared *entry = &comparison->entries.items[contents->rows.items[i]];
        tp_json_begin_object(&json, NULL);
        tp_json_frame_members(&json, &entry->frame, entry->name);
        tp_json_string(&json, "presence", presence_name(entry));
        for (tp_cost_kind kind = 0; kind < TP_COST_KINDS; kind++)
            json_change(&json, tp_cost_name(kind), entry, entry->costs[kind]);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_report(&json, contents->view->context);
}

static void csv_change(tp_buffer *out, const tp_compared *entry, tp_change change)
{
    double amount = tp_change_amount(change);
    tp_printf(out, "%.15g,%.15g,%.15g,%.15g,%.15g,%s,", change.before, change.after, amount, amount - change.margin,
              amount + change.margin, tp_verdict_name(entry, change));
}

void tp_put_comparison_csv(tp_buffer *out, const tp_compare_contents *contents)
{
    static const char *const columns[] = {"before", "after", "change", "low", "high", "verdict"};
    const tp_comparison *comparison = &contents->comparison;
    tp_puts(out, TP_CSV_FRAME_COLUMNS "role,presence,");
    for (tp_cost_kind kind = 0; kind < TP_COST_KINDS; kind++)
        for (size_t i = 0; i < TP_COUNT_OF(columns); i++)
            tp_printf(out, "%s_%s,", tp_cost_name(kind), columns[i]);
    tp_puts(out, "unit\n");
    tp_csv_frame(out, &(tp_frame){.name = TP_STR(""), .file = TP_STR("")}, TP_STR("(total)"));
    tp_puts(out, "total,both,");
    for (tp_cost_kind kind = 0; kind < TP_COST_KINDS; kind++)
        csv_change(out, NULL, comparison->total);
    tp_csv_end_row(out, contents->view);
    for (size_t i = 0; i < contents->rows.count; i++) {
        const tp_compared *entry = &comparison->entries.items[contents->rows.items[i]];
        tp_csv_frame(out, &entry->frame, entry->name);
        tp_printf(out, "%s,%s,", tp_is_cause(comparison, contents->rows.items[i]) ? "cause" : "entry",
                  presence_name(entry));
        for (tp_cost_kind kind = 0; kind < TP_COST_KINDS; kind++)
            csv_change(out, entry, entry->costs[kind]);
        tp_csv_end_row(out, contents->view);
    }
}
