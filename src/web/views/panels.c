// SPDX-License-Identifier: Apache-2.0
// panels.c - the data of what surrounds a view: the time strip, and the fields for options.
#include "web/views/views.h"

#include "analysis/cost_bars.h"
#include "report/common.h"

#define TIME_BARS 250

tp_error *tp_web_timeline(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    tp_cost_bars bars;
    TP_TRY(tp_cost_bars_build(&job.context, job.request.profile, job.request.query, TIME_BARS, &job.arena, &bars));

    tp_json_begin_object(json, "result");
    tp_json_uint(json, "step_nanos", bars.step);
    tp_json_begin_array(json, "bars");
    for (size_t i = 0; i < bars.count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_double(json, "all", bars.items[i].all);
        tp_json_double(json, "shown", bars.items[i].shown);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
    return NULL;
}

tp_error *tp_web_check(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_AUTO_VIEW view = {0};
    tp_error *error = tp_job_start_from_url(&job, exchange);
    if (!error)
        error = tp_report_open_view(&job.request, job.request.query, (tp_view_options){.without_frames = true}, &view);
    if (error)
        tp_json_string(json, "result", error->message);
    else
        tp_json_null(json, "result");
    return tp_error_keep_fatal(error);
}
