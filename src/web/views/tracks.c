// SPDX-License-Identifier: Apache-2.0
// tracks.c - the timeline view of a profile with events: the threads' tracks, and the flame chart of one thread.
#include "analysis/timeline.h"
#include "base/sort.h"
#include "report/common.h"
#include "report/flamegraph.h"
#include "web/views/flame_options.h"
#include "web/views/search.h"

enum {
    CHART_RESOLUTION = 500, // lower than the flame graph's, since the chart is narrower and has a box for each call
    MOST_TRACKS = 1000,
    MOST_CELLS = 1200,     // in a track, and so about one for each pixel
    LEAST_CELLS = 300,     // however many tracks there are
    CELLS_IN_ALL = 120000, // between those two
};

static void write_thread_id(tp_json *json, const char *key, tp_thread_id id)
{
    TP_AUTO_BUFFER text = {0};
    tp_put_thread_id(&text, id);
    tp_buffer_fail(json->out, tp_buffer_finish(&text));
    tp_json_str(json, key, tp_buffer_str(&text));
}

static void write_axis(tp_json *json, const tp_view *view, tp_time_range range, const tp_activity_measure *measures)
{
    tp_json_uint(json, "start", range.start);
    tp_json_uint(json, "end", range.end);
    tp_json_begin_array(json, "measures");
    for (const tp_activity_measure *measure = measures; measure < measures + TP_TRACKED_ACTIVITIES; measure++) {
        if (measure->column == TP_NONE) {
            tp_json_null(json, NULL);
            continue;
        }
        tp_json_begin_object(json, NULL);
        tp_json_uint(json, "column", measure->column);
        tp_json_str(json, "type",
                    tp_profile_string(&view->profile, view->profile.sample_types.items[measure->column].type));
        tp_json_bool(json, "is_time", measure->is_time);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

// A letter for each cell, from "a" for nothing to "z" for a full one. The text is empty if all are "a".
static void write_levels(tp_json *json, const tp_track *track, size_t count, size_t activity)
{
    char letters[MOST_CELLS];
    count = track->total.amounts[activity] > 0 ? count : 0;
    for (size_t i = 0; i < count; i++) {
        double share = track->cells[i].amounts[activity] / track->full.amounts[activity];
        letters[i] = (char)('a' + (share > 0 ? TP_MAX((int)(TP_MIN(share, 1) * ('z' - 'a') + 0.5), 1) : 0));
    }
    tp_json_str(json, NULL, (tp_str){letters, count});
}

static void write_track(tp_json *json, const tp_track *track, size_t cell_count)
{
    tp_json_begin_object(json, NULL);
    write_thread_id(json, "id", (tp_thread_id){.pid = track->pid, .tid = track->tid, .input = track->input});
    tp_json_str(json, "name", track->name);
    tp_json_str(json, "process", track->process_name);
    tp_json_int(json, "pid", track->pid);
    tp_json_int(json, "tid", track->tid);
    tp_json_begin_array(json, "amounts");
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        tp_json_double(json, NULL, track->total.amounts[i]);
    tp_json_end_array(json);
    tp_json_begin_array(json, "levels");
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        write_levels(json, track, cell_count, i);
    tp_json_end_array(json);
    tp_json_end_object(json);
}

tp_error *tp_web_threads(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_AUTO_VIEW view = {0};
    TP_TRY(tp_report_open_view(&job.request, job.request.query, TP_VIEW_OF_RECORDS, &view));
    size_t threads = 1;
    for (uint32_t i = 0; i < view.profile.threads.count; i++)
        threads += tp_selection_has_thread(&view.selection, i);
    size_t cells = CELLS_IN_ALL / threads;
    tp_timeline_options options = {.most_cells = TP_MIN(TP_MAX(cells, LEAST_CELLS), MOST_CELLS),
                                   .most_tracks = MOST_TRACKS};
    TP_AUTO_TIMELINE timeline = {0};
    TP_TRY(tp_timeline_build(&timeline, &view, options));

    tp_json_begin_object(json, "result");
    write_axis(json, &view, timeline.range, timeline.measures);
    tp_json_uint(json, "dropped", timeline.dropped_tracks);
    tp_json_begin_array(json, "tracks");
    for (size_t i = 0; i < timeline.tracks.count; i++)
        write_track(json, &timeline.tracks.items[i], timeline.cell_count);
    tp_json_end_array(json);
    tp_json_end_object(json);
    return NULL;
}

static void write_amounts_and_waits(tp_json *json, const tp_chart_layout *layout)
{
    tp_json_begin_array(json, "amounts");
    for (size_t i = 0; i < layout->amounts.count; i++) {
        tp_json_int(json, NULL, layout->flame.boxes.items[i].row);
        tp_json_int(json, NULL, layout->flame.boxes.items[i].left);
        for (size_t activity = 0; activity < TP_TRACKED_ACTIVITIES; activity++)
            tp_json_int(json, NULL, layout->amounts.items[i].of[activity]);
    }
    tp_json_end_array(json);
    tp_json_begin_array(json, "waits");
    for (size_t i = 0; i < layout->waits.count; i++) {
        const tp_chart_wait *wait = &layout->waits.items[i];
        tp_json_uint(json, NULL, wait->start);
        tp_json_uint(json, NULL, wait->end);
        tp_json_uint(json, NULL, wait->activity);
        tp_json_uint(json, NULL, wait->depth);
    }
    tp_json_end_array(json);
}

static void write_threads(tp_json *json, const tp_view *view, const tp_chart *chart)
{
    if (chart->slices.count) {
        tp_json_begin_object(json, "thread");
        write_thread_id(json, "id", tp_thread_id_of(&view->profile, chart->thread));
        tp_json_str(json, "name", tp_thread_name(&view->profile, chart->thread));
        tp_json_int(json, "tid", tp_thread_id_of(&view->profile, chart->thread).tid);
        tp_json_end_object(json);
    }
    tp_json_begin_array(json, "chosen");
    for (uint32_t slot = 0; view->selection.threads && slot <= view->profile.threads.count; slot++)
        if (view->selection.threads[slot])
            write_thread_id(json, NULL, tp_thread_id_of(&view->profile, slot - 1));
    tp_json_end_array(json);
}

static tp_error *write_chart(tp_exchange *exchange, const tp_job *job, tp_json *json)
{
    TP_CLEANUP(tp_cached_flame_release) tp_cached_flame *cached = NULL;
    TP_TRY(tp_flame_cache_get_chart(exchange->site->flames, job, tp_parameter_value(exchange, "track"), &cached));
    const tp_chart *chart = &cached->chart;
    tp_flame_options options;
    TP_TRY(tp_read_flame_options(exchange, &cached->flame, &options));
    options.resolution = CHART_RESOLUTION;

    tp_json_begin_object(json, "result");
    tp_json_bool(json, "pivoted", false);
    TP_AUTO_SEARCH found = {0};
    TP_TRY(tp_search_run(exchange, job, cached, NULL, json, &found));
    options.matches = found.matches.frame_count ? found.selected : NULL;
    TP_AUTO_CHART_LAYOUT layout = {0};
    TP_TRY(tp_chart_lay_out(chart, &job->context, options, &layout));
    TP_TRY(tp_json_flame_layout(json, &cached->flame, &layout.flame));
    write_amounts_and_waits(json, &layout);
    write_axis(json, &cached->view, chart->range, chart->measures);
    write_threads(json, &cached->view, chart);
    tp_json_end_object(json);
    return tp_json_page_header(json, &cached->view, &cached->flame.totals, &cached->changed);
}

tp_error *tp_web_tracks(tp_exchange *exchange, tp_json *json)
{
    if (!exchange->site->session->profile.events.count)
        return tp_web_series(exchange, json);
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    return write_chart(exchange, &job, json);
}
