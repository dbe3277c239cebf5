// SPDX-License-Identifier: Apache-2.0
// series.c - the timeline view of a series of profiles without events: the totals, and the first rows of -trend.
#include "web/views/views.h"

#include "analysis/identity.h"
#include "analysis/trend.h"

#define STACKED_ROWS 8 // as many as the flame graph has colours

static void write_row(tp_json *json, const tp_trend *trend, const tp_trend_row *row)
{
    tp_json_string(json, "shape", tp_trend_shape_name(row->shape));
    tp_json_begin_array(json, "values");
    for (size_t i = 0; i < trend->point_count; i++)
        tp_json_int(json, NULL, row->values[i]);
    tp_json_end_array(json);
}

static void write_trend(tp_json *json, const tp_trend *trend, tp_fields fields)
{
    tp_json_begin_object(json, "result");
    tp_json_bool(json, "has_times", trend->has_times);
    tp_json_begin_array(json, "points");
    for (size_t i = 0; i < trend->point_count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_uint(json, "input", trend->points[i].input);
        tp_json_double(json, "position", trend->points[i].position);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_begin_object(json, "total");
    write_row(json, trend, &trend->total);
    tp_json_end_object(json);
    tp_json_begin_array(json, "rows");
    for (const tp_trend_row *row = trend->rows.items; row && row < trend->rows.items + trend->rows.count; row++) {
        const tp_owner *owner = &trend->owners.items.items[row->trace.owner];
        tp_json_begin_object(json, NULL);
        tp_json_str(json, "name", owner->name);
        tp_json_frame_fields(json, &owner->frame, fields);
        write_row(json, trend, row);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

tp_error *tp_web_series(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    const tp_profile *profile = job.request.profile;
    if (profile->inputs.count < TP_LEAST_TREND_POINTS)
        return tp_error_new(TP_ERR_USAGE,
                            "a timeline needs samples with times, as from trueprof record, or a series of at least %d "
                            "profiles, such as a folder of heap dumps",
                            TP_LEAST_TREND_POINTS);
    // The series is what a point or a base is chosen from, so only a longer choice narrows it.
    tp_query query = *job.request.query;
    query.base_inputs = "";
    uint32_t column;
    tp_selection chosen;
    TP_TRY(tp_profile_find_column(profile, query.sample_index, &column));
    TP_TRY(tp_selection_choose(&chosen, profile, &query, column, &job.arena));
    if (chosen.input_counts[TP_AFTER] + chosen.earlier_states < TP_LEAST_TREND_POINTS)
        query.inputs = "";
    TP_AUTO_TREND trend = {0};
    TP_TRY(tp_trend_build(&trend, &job.context, profile, &query, STACKED_ROWS));
    write_trend(json, &trend, tp_frame_fields(&query));
    return tp_json_page_header_of_request(json, &job.request);
}
