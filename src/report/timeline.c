// SPDX-License-Identifier: Apache-2.0
// timeline.c - -timeline: a row of characters for each thread, and the phases below, or both as JSON.
#include "report/timeline.h"

#include <inttypes.h>
#include <math.h>

#include "base/compare.h"
#include "report/fit.h"
#include "report/owner_forms.h"
#include "report/structured.h"

enum {
    DEFAULT_TRACK_COUNT = 20,
    USUAL_COLUMNS = 100,
    FEWEST_COLUMNS = 60,
    WIDEST_NAME = 24,
    VALUE_WIDTH = 9,
    LEAST_TICK_GAP = 10,
    SECOND = 1000000000,
};

static const double least_leader_share = 0.1;
// A thread that wakes only to wait again is shown as waiting.
static const double least_visible_running = 0.02;

static const char *const activity_names[TP_TRACKED_ACTIVITIES] = {"running", "blocked", "runnable"};

void tp_put_track_name(tp_buffer *out, const tp_track *track)
{
    tp_put(out, track->name.size || track->is_stem ? track->name : track->tid ? TP_STR("thread") : TP_STR("all"));
    tp_puts(out, track->is_stem ? "*" : "");
    if (track->thread_count > 1)
        tp_printf(out, " x%zu", track->thread_count);
    else if (track->tid > 0) // a negative one is made up
        tp_printf(out, " %" PRId64, track->tid);
}

void tp_put_activity(tp_buffer *out, const tp_view *view, const tp_timeline *timeline, tp_activity activity,
                     double amount, size_t width)
{
    tp_scale scale = tp_column_scale(view, timeline->measures[activity].column);
    if (timeline->measures[activity].is_time)
        scale.from = "nanoseconds";
    tp_put_cost(out, scale, amount, width);
}

static void put_seconds(tp_buffer *out, uint64_t nanos)
{
    tp_put_uint(out, nanos / SECOND);
    tp_puts(out, nanos % SECOND ? "." : "");
    for (uint64_t rest = nanos % SECOND, unit = SECOND / 10; rest; rest %= unit, unit /= 10)
        tp_put_uint(out, rest / unit);
}

void tp_put_phase_range(tp_buffer *out, const tp_view *view, const tp_phase *phase)
{
    put_seconds(out, phase->range.start);
    tp_put_char(out, '-');
    if (phase->range.end < tp_view_times(view).end || phase->range.end == view->selection.range.end)
        put_seconds(out, phase->range.end);
}

void tp_put_phase_leaders(tp_buffer *out, const tp_owners *owners, const tp_phase *phase, size_t columns)
{
    enum { AROUND_LEADER = 7, AROUND_WAIT = 13, SHORTEST_NAME = 20 };
    size_t count = phase->leader_count, has_wait = phase->wait.index != TP_NONE;
    while (count > 1 && (phase->leaders[count - 1].cost < least_leader_share * phase->cost ||
                         (count + has_wait) * (SHORTEST_NAME + AROUND_LEADER) > columns))
        count--;
    size_t taken = count * AROUND_LEADER + has_wait * AROUND_WAIT, room = columns > taken ? columns - taken : 0;
    for (size_t i = 0; i < count; i++) {
        tp_puts(out, i ? ", " : "");
        room -= tp_put_fitted(out, owners->items.items[phase->leaders[i].index].name, room / (count + has_wait - i));
        tp_printf(out, " %.0f%%", 100 * phase->leaders[i].cost / phase->cost);
    }
    if (has_wait) {
        tp_puts(out, count ? "; blocked in " : "blocked in ");
        tp_put_fitted(out, owners->items.items[phase->wait.index].name, room);
    } else if (count == 0) {
        tp_puts(out, phase->cost == 0 ? "no samples" : phase->is_idle ? "idle" : "no function stands out");
    }
}

// Where the parts of a row go.
typedef struct {
    size_t columns, name_width;
    bool shows_waiting;
} row_plan;

static const char *glyph_of(const tp_track *track, const tp_timeline_cell *cell)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double blocked = cell->amounts[TP_ACTIVITY_BLOCKED], runnable = cell->amounts[TP_ACTIVITY_RUNNABLE];
    double running = cell->amounts[TP_ACTIVITY_RUNNING];
    running = running > 0 ? running / track->full.amounts[TP_ACTIVITY_RUNNING] : 0;
    size_t levels = TP_COUNT_OF(bars);
    if (running > (blocked + runnable > 0 ? least_visible_running : 0))
        return bars[(size_t)fmin(fmax(round(running * (double)levels), 1), (double)levels) - 1];
    return runnable > blocked ? "~" : blocked > 0 ? "·" : " ";
}

static void put_track(tp_buffer *out, const tp_view *view, const tp_timeline *timeline, const tp_track *track,
                      row_plan plan)
{
    TP_AUTO_BUFFER name = {0};
    tp_put_track_name(&name, track);
    tp_buffer_fail(out, tp_buffer_finish(&name));
    tp_put_repeated(out, ' ', plan.name_width - tp_put_fitted(out, tp_buffer_str(&name), plan.name_width));
    tp_put_char(out, ' ');
    const double *amounts = track->total.amounts;
    if (timeline->measures[TP_ACTIVITY_RUNNING].column == TP_NONE)
        tp_put_padded(out, TP_STR("-"), VALUE_WIDTH);
    else
        tp_put_activity(out, view, timeline, TP_ACTIVITY_RUNNING, amounts[TP_ACTIVITY_RUNNING], VALUE_WIDTH);
    if (plan.shows_waiting) {
        tp_put_char(out, ' ');
        tp_put_activity(out, view, timeline, TP_ACTIVITY_BLOCKED,
                        amounts[TP_ACTIVITY_BLOCKED] + amounts[TP_ACTIVITY_RUNNABLE], VALUE_WIDTH);
    }
    tp_puts(out, " |");
    for (size_t i = 0; i < timeline->cell_count; i++)
        tp_puts(out, glyph_of(track, &track->cells[i]));
    tp_puts(out, "|\n");
}

// Each label starts above the cell that holds its time.
static void put_axis(tp_buffer *out, const tp_timeline *timeline)
{
    uint64_t gap = 1;
    for (unsigned i = 0; (double)gap < timeline->step_nanos * LEAST_TICK_GAP && gap < INT64_MAX / 3; i++)
        gap = i % 3 == 1 ? gap / 2 * 5 : gap * 2;
    TP_AUTO_BUFFER label = {0};
    size_t used = 0;
    for (uint64_t time = (timeline->range.start + gap - 1) / gap * gap; time < timeline->range.end; time += gap) {
        size_t cell = (size_t)((double)(time - timeline->range.start) / timeline->step_nanos);
        label.size = 0;
        put_seconds(&label, time);
        tp_put_char(&label, 's');
        if ((used && cell <= used) || cell + label.size > timeline->cell_count + 1)
            continue;
        tp_put_repeated(out, ' ', cell - used);
        tp_put(out, tp_buffer_str(&label));
        used = cell + label.size;
    }
    tp_buffer_fail(out, tp_buffer_finish(&label));
    tp_put_char(out, '\n');
}

// False if the bars stand for something else, such as allocations.
static bool shows_running(const tp_view *view, const tp_timeline *timeline)
{
    for (size_t i = 0; i < view->profile.event_kinds.count; i++) {
        const tp_event_kind *kind = &view->profile.event_kinds.items[i];
        if (kind->activity == TP_ACTIVITY_RUNNING && kind->value_column != TP_NONE)
            return true;
    }
    return timeline->measures[TP_ACTIVITY_RUNNING].column == TP_NONE;
}

static void put_key(tp_buffer *out, const tp_view *view, const tp_timeline *timeline)
{
    const tp_activity_measure *measures = timeline->measures, *running = &measures[TP_ACTIVITY_RUNNING];
    bool is_running = shows_running(view, timeline);
    tp_puts(out, is_running ? "▁▄█ running" : "▁▄█ ");
    if (running->column != TP_NONE && !(is_running && running->is_time)) {
        tp_puts(out, is_running ? ", in " : "added to ");
        tp_put_fitted(out, tp_profile_string(&view->profile, view->profile.sample_types.items[running->column].type),
                      WIDEST_NAME);
    }
    tp_puts(out, measures[TP_ACTIVITY_BLOCKED].column == TP_NONE ? "" : "   · blocked");
    tp_puts(out, measures[TP_ACTIVITY_RUNNABLE].column == TP_NONE ? "" : "   ~ waiting for a CPU");
    // Only a recording of switches tells of every wait.
    tp_puts(out, measures[TP_ACTIVITY_RUNNABLE].column == TP_NONE || view->sample_count < view->profile.samples.count
                     ? "   blank: no samples\n"
                     : "   blank: absent\n");
}

static void put_phases(tp_buffer *out, const tp_owners *owners, const tp_phases *phases, size_t columns)
{
    const tp_view *view = &owners->view;
    if (phases->count == 0)
        return;
    tp_printf(out, phases->count > 1 ? "\nPhases, with their %s:\n" : "\nOne phase, with its %s:\n", view->type);
    TP_AUTO_BUFFER range = {0};
    size_t width = 0;
    for (size_t i = 0; i < phases->count; i++, range.size = 0) {
        tp_put_phase_range(&range, view, &phases->items[i]);
        width = TP_MAX(width, range.size);
    }
    for (size_t i = 0; i < phases->count; i++, range.size = 0) {
        tp_put_phase_range(&range, view, &phases->items[i]);
        tp_printf(out, "  -time=%-*s ", (int)width, tp_buffer_cstring(&range));
        tp_put_cost(out, tp_view_scale(view), phases->items[i].cost, VALUE_WIDTH);
        tp_puts(out, "  ");
        size_t taken = strlen("  -time=   ") + width + VALUE_WIDTH;
        tp_put_phase_leaders(out, owners, &phases->items[i], TP_MAX(columns, taken + WIDEST_NAME) - taken);
        tp_put_char(out, '\n');
    }
    tp_buffer_fail(out, tp_buffer_finish(&range));
}

static tp_error *put_text(tp_buffer *out, const tp_owners *owners, const tp_timeline *timeline, const tp_phases *phases,
                          row_plan plan)
{
    const tp_view *view = &owners->view;
    tp_scale of_time = {.from = "nanoseconds", .to = "auto", .ratio = 1};
    tp_put_cost(out, of_time, (double)(timeline->range.end - timeline->range.start), 0);
    if (view->profile.threads.count)
        tp_printf(out, " of %zu thread%s", timeline->thread_count, timeline->thread_count == 1 ? "" : "s");
    tp_puts(out, "; a column is ");
    tp_put_cost(out, of_time, timeline->step_nanos, 0);
    tp_put_char(out, '\n');
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_legend_add_filters(&legend, view));
    if (legend.lines.count)
        tp_put_legend(out, &legend);
    tp_printf(out, "%-*s %*s", (int)plan.name_width, "thread", VALUE_WIDTH,
              shows_running(view, timeline) ? "running" : "total");
    if (plan.shows_waiting)
        tp_printf(out, " %*s", VALUE_WIDTH, "waiting");
    tp_puts(out, "  ");
    put_axis(out, timeline);
    for (size_t i = 0; i < timeline->tracks.count; i++)
        put_track(out, view, timeline, &timeline->tracks.items[i], plan);
    if (timeline->dropped_tracks)
        tp_printf(out, "%zu less busy rows are left out; -nodecount shows more\n", timeline->dropped_tracks);
    put_key(out, view, timeline);
    put_phases(out, owners, phases, plan.columns);
    return NULL;
}

static void write_track(tp_json *json, const tp_timeline *timeline, const tp_track *track)
{
    tp_json_begin_object(json, NULL);
    tp_json_str(json, "name", track->name);
    tp_json_str(json, "process_name", track->process_name);
    tp_json_uint(json, "threads", track->thread_count);
    if (track->thread_count == 1) {
        tp_json_int(json, "pid", track->pid);
        tp_json_int(json, "tid", track->tid);
    }
    for (size_t activity = 0; activity < TP_TRACKED_ACTIVITIES; activity++) {
        if (timeline->measures[activity].column == TP_NONE)
            continue;
        tp_json_begin_object(json, activity_names[activity]);
        tp_json_int(json, "total", tp_whole_cost(track->total.amounts[activity]));
        if (track->cells) {
            tp_json_begin_array(json, "cells");
            for (size_t i = 0; i < timeline->cell_count; i++)
                tp_json_int(json, NULL, tp_whole_cost(track->cells[i].amounts[activity]));
            tp_json_end_array(json);
        }
        tp_json_end_object(json);
    }
    tp_json_end_object(json);
}

void tp_json_track_members(tp_json *json, const tp_view *view, const tp_timeline *timeline)
{
    tp_json_uint(json, "threads", timeline->thread_count);
    tp_json_uint(json, "processes", timeline->process_count);
    tp_json_begin_object(json, "measures");
    for (size_t activity = 0; activity < TP_TRACKED_ACTIVITIES; activity++) {
        tp_activity_measure measure = timeline->measures[activity];
        if (measure.column == TP_NONE)
            continue;
        tp_value_type type = view->profile.sample_types.items[measure.column];
        tp_json_begin_object(json, activity_names[activity]);
        tp_json_str(json, "sample_type", tp_profile_string(&view->profile, type.type));
        tp_json_str(json, "unit",
                    measure.is_time ? TP_STR("nanoseconds") : tp_profile_string(&view->profile, type.unit));
        tp_json_end_object(json);
    }
    tp_json_end_object(json);
    tp_json_uint(json, "dropped_tracks", timeline->dropped_tracks);
    tp_json_begin_array(json, "tracks");
    for (size_t i = 0; i < timeline->tracks.count; i++)
        write_track(json, timeline, &timeline->tracks.items[i]);
    tp_json_end_array(json);
}

static void write_ranked(tp_json *json, const char *key, const tp_owners *owners, tp_ranked ranked)
{
    tp_json_begin_object(json, key);
    tp_json_owner_members(json, owners, ranked.index);
    tp_json_int(json, "value", tp_whole_cost(ranked.cost));
    tp_json_end_object(json);
}

void tp_json_phases(tp_json *json, const tp_owners *owners, const tp_phases *phases)
{
    TP_AUTO_BUFFER range = {0};
    tp_json_begin_array(json, "phases");
    for (const tp_phase *phase = phases->items; phase && phase < phases->items + phases->count;
         phase++, range.size = 0) {
        tp_put_phase_range(&range, &owners->view, phase);
        tp_json_begin_object(json, NULL);
        tp_json_str(json, "time", tp_buffer_str(&range));
        tp_json_uint(json, "start_nanos", phase->range.start);
        tp_json_uint(json, "end_nanos", phase->range.end);
        tp_json_int(json, "value", tp_whole_cost(phase->cost));
        tp_json_begin_array(json, "leaders");
        for (size_t i = 0; i < phase->leader_count; i++)
            write_ranked(json, NULL, owners, phase->leaders[i]);
        tp_json_end_array(json);
        if (phase->wait.index != TP_NONE)
            write_ranked(json, "blocked_in", owners, phase->wait);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_buffer_fail(json->out, tp_buffer_finish(&range));
}

static void put_json(tp_buffer *out, const tp_owners *owners, const tp_timeline *timeline, const tp_phases *phases)
{
    tp_json json = {.out = out};
    tp_json_begin_report(&json, "timeline", &owners->view);
    tp_json_uint(&json, "start_nanos", timeline->range.start);
    tp_json_uint(&json, "end_nanos", timeline->range.end);
    tp_json_double(&json, "step_nanos", timeline->step_nanos);
    tp_json_track_members(&json, &owners->view, timeline);
    tp_json_phases(&json, owners, phases);
    tp_json_end_report(&json, owners->view.context);
}

// The cells depend on the width that is left, so this comes before the tracks, and goes by all of the threads' names.
static row_plan plan_rows(tp_buffer *out, const tp_profile *profile, size_t columns)
{
    row_plan plan = {.columns = columns ? TP_MAX(columns, FEWEST_COLUMNS) : USUAL_COLUMNS,
                     .name_width = strlen("thread")};
    TP_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < profile->threads.count; i++, name.size = 0) {
        const tp_thread *thread = &profile->threads.items[i];
        tp_str text = tp_profile_string(profile, thread->name ? thread->name : thread->process_name);
        tp_put_track_name(&name, &(tp_track){.name = text, .tid = thread->tid});
        plan.name_width = TP_MAX(plan.name_width, name.size);
        name.size = 0;
        tp_put_track_name(&name, &(tp_track){.name = text, .thread_count = profile->threads.count});
        plan.name_width = TP_MAX(plan.name_width, name.size);
    }
    tp_buffer_fail(out, tp_buffer_finish(&name));
    plan.name_width = TP_MIN(plan.name_width, TP_MIN(WIDEST_NAME, plan.columns / 4));
    for (size_t i = 0; i < profile->event_kinds.count; i++)
        plan.shows_waiting |= profile->event_kinds.items[i].activity == TP_ACTIVITY_BLOCKED &&
                              profile->event_kinds.items[i].value_column != TP_NONE;
    return plan;
}

tp_error *tp_report_timeline(const tp_report_request *request, tp_buffer *out)
{
    const tp_query *query = request->query;
    bool is_text = request->format == TP_FORMAT_TEXT;
    row_plan plan = plan_rows(out, request->profile, request->columns);
    size_t margins = plan.name_width + (plan.shows_waiting ? 2 : 1) * (size_t)(VALUE_WIDTH + 1) + strlen(" ||");
    int64_t most_tracks = query->nodecount < 0 && is_text ? DEFAULT_TRACK_COUNT : query->nodecount;
    tp_timeline_options options = {.most_cells = is_text ? plan.columns - margins : USUAL_COLUMNS,
                                   .most_tracks = query->trim && most_tracks > 0 ? (size_t)most_tracks : 0,
                                   .folds_threads = query->trim};
    TP_AUTO_OWNERS owners = {0};
    TP_AUTO_TIMELINE timeline = {0};
    tp_phases phases;
    TP_TRY(tp_owners_open(&owners, request->context, request->profile, query));
    TP_TRY(tp_timeline_build(&timeline, &owners.view, options));
    TP_TRY(tp_find_phases(&owners, &phases));
    if (is_text)
        return put_text(out, &owners, &timeline, &phases, plan);
    put_json(out, &owners, &timeline, &phases);
    return NULL;
}
