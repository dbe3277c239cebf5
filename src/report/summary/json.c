// SPDX-License-Identifier: Apache-2.0
// json.c - -summary for programs. docs/json.md has the schema.
#include "base/escape.h"
#include "report/compare/contents.h"
#include "report/owner_forms.h"
#include "report/structured.h"
#include "report/summary/digest.h"
#include "report/timeline.h"
#include "report/trend.h"

static void write_ranking(tp_json *json, const char *key, const tp_summary *summary, const tp_ranking *ranking,
                          const tp_str *lines)
{
    tp_json_begin_array(json, key);
    for (size_t i = 0; i < ranking->count; i++) {
        const tp_owner_trace *row = &ranking->rows[i];
        tp_json_begin_object(json, NULL);
        tp_json_trace_members(json, &summary->owners, row);
        tp_json_int(json, "value", tp_whole_cost(row->weight));
        if (lines[i].size)
            tp_json_str(json, "source", lines[i]);
        if (ranking->threads[i].size)
            tp_json_str(json, "thread", ranking->threads[i]);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_splits(tp_json *json, const tp_summary *summary)
{
    tp_json_int(json, "shown", tp_whole_cost(summary->costs.total));
    if (summary->samples > 0)
        tp_json_int(json, "samples", tp_whole_cost(summary->samples));
    tp_json_int(json, "user", tp_whole_cost(summary->user));
    tp_json_int(json, "kernel", tp_whole_cost(summary->kernel));
    if (summary->idle > 0)
        tp_json_int(json, "idle", tp_whole_cost(summary->idle));
    if (summary->wait_column != TP_NONE) {
        tp_json_int(json, "blocked", tp_whole_cost(summary->blocked.total));
        tp_json_int(json, "parked", tp_whole_cost(summary->parked));
        tp_json_int(json, "runnable", tp_whole_cost(summary->runnable));
    }
    tp_json_begin_array(json, "binaries");
    for (size_t i = 0; i < summary->binary_count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_str(json, "name", summary->binaries[i].name);
        tp_json_int(json, "value", tp_whole_cost(summary->binaries[i].cost));
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_doubts(tp_json *json, const tp_digest *digest)
{
    tp_json_begin_array(json, "doubts");
    for (size_t i = 0; i < digest->doubts.count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "kind", digest->doubts.items[i].kind);
        tp_json_str(json, "text", digest->doubts.items[i].text);
        tp_json_str(json, "remedy", digest->doubts.items[i].remedy);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_hot_paths(tp_json *json, const char *key, const tp_summary *summary, const tp_hot_paths *hot)
{
    tp_json_begin_array(json, key);
    for (size_t i = 0; i < hot->count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_owner_path(json, &summary->owners, &hot->paths[i]);
        tp_json_int(json, "value", tp_whole_cost(hot->paths[i].weight));
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void write_change(tp_json *json, const tp_compared *entry, tp_change change)
{
    tp_json_double(json, "before", change.before);
    tp_json_double(json, "after", change.after);
    tp_json_double(json, "margin", change.margin);
    tp_json_string(json, "verdict", tp_verdict_name(entry, change));
}

static void write_changes(tp_json *json, const tp_summary *summary)
{
    const tp_comparison *comparison = &summary->comparison;
    tp_json_begin_object(json, "change");
    write_change(json, NULL, summary->total_change);
    tp_json_bool(json, "knows_noise", summary->is_compared);
    tp_json_begin_array(json, "causes");
    for (size_t i = 0; summary->is_compared && i < comparison->causes.count; i++) {
        const tp_cause *cause = &comparison->causes.items[i];
        const tp_compared *entry = &comparison->entries.items[cause->entry];
        tp_json_begin_object(json, NULL);
        tp_json_frame_members(json, &entry->frame, entry->name);
        write_change(json, entry, cause->change);
        tp_json_end_object(json);
    }
    for (size_t i = 0; i < summary->change_count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_owner_members(json, &summary->owners, summary->changes[i].owner);
        write_change(json, NULL, summary->changes[i].change);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

static tp_error *write_next(tp_json *json, const tp_digest *digest)
{
    TP_AUTO_ARENA arena = {0};
    TP_AUTO_FREE tp_words words = {0};
    TP_AUTO_BUFFER line = {0};
    tp_json_begin_array(json, "next");
    for (size_t i = 0; i < digest->next_count; i++, words.count = line.size = 0) {
        TP_TRY(tp_suggestion_words(digest, &digest->next[i], &arena, &words));
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "purpose", digest->next[i].purpose);
        for (size_t j = 0; j < words.count; j++) {
            tp_puts(&line, j ? " " : "");
            tp_put_shell_word(&line, words.items[j]);
        }
        if (digest->request->arguments && digest->request->arguments->pattern.size)
            tp_printf(&line, " %s", digest->request->arguments->pattern.data);
        tp_json_str(json, "command", tp_buffer_str(&line));
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    return tp_buffer_finish(&line);
}

tp_error *tp_put_digest_json(tp_buffer *out, const tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    const tp_view *view = &summary->owners.view;
    tp_json json = {.out = out};
    tp_json_begin_report(&json, "summary", view);
    tp_json_str(&json, "program", tp_program_name(&view->profile));
    write_splits(&json, summary);
    write_doubts(&json, digest);
    write_ranking(&json, "functions", summary, &summary->costs, digest->cost_lines);
    write_hot_paths(&json, "hot_paths", summary, &summary->costs.hot);
    write_ranking(&json, "waits", summary, &summary->blocked, digest->blocked_lines);
    write_hot_paths(&json, "wait_paths", summary, &summary->blocked.hot);
    if (summary->threads.thread_count) {
        tp_json_track_members(&json, view, &summary->threads);
        tp_json_phases(&json, &summary->owners, &summary->phases);
    }
    if (summary->trend.point_count) {
        tp_json_begin_object(&json, "series");
        tp_json_trend_members(&json, &summary->trend);
        tp_json_end_object(&json);
    }
    if (view->selection.base)
        write_changes(&json, summary);
    TP_TRY(write_next(&json, digest));
    tp_json_end_report(&json, view->context);
    return NULL;
}
