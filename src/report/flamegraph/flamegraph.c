// SPDX-License-Identifier: Apache-2.0
// flamegraph.c - the -flamegraph report: a page that needs no server, or with -format=svg a picture.
#include "report/flamegraph.h"

#include "report/common.h"
#include "report/page.h"

tp_error *tp_flamegraph_open_view(const tp_report_request *request, tp_view *view)
{
    tp_query query = *request->query;
    if (query.granularity == TP_GRANULARITY_UNSET)
        query.granularity = TP_GRANULARITY_FILEFUNCTIONS;
    if (query.mean)
        tp_warn(request->context, "Means do not add up, so the flame graph shows sums");
    query.mean = false;
    return tp_report_open_view(request, &query, (tp_view_options){0}, view);
}

tp_error *tp_flamegraph_build(const tp_report_request *request, tp_view *view, tp_flame *flame)
{
    TP_TRY(tp_flamegraph_open_view(request, view));
    return tp_flame_build(flame, view);
}

static tp_error *put_page(tp_buffer *out, const tp_flame *flame)
{
    TP_AUTO_BUFFER title = {0};
    tp_put_page_title(&title, &flame->view->profile, flame->view->type);
    TP_TRY(tp_buffer_finish(&title));
    tp_put_page_start(out, tp_buffer_str(&title), true);
    tp_json json = {.out = out};
    tp_json_begin_object(&json, NULL);
    // The file may be sent to others, and the warnings name paths of this machine.
    tp_context quiet = tp_quiet_context(flame->view->context);
    tp_view view = *flame->view;
    view.context = &quiet;
    TP_TRY(tp_json_page_header(&json, &view, &flame->totals, &(tp_changed_frames){0}));
    TP_TRY(tp_json_flame_stacks(&json, flame));
    tp_json_end_object(&json);
    tp_put_page_end(out, true);
    return NULL;
}

tp_error *tp_report_flamegraph(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_AUTO_FLAME flame = {0};
    TP_TRY(tp_flamegraph_build(request, &view, &flame));
    return request->format == TP_FORMAT_SVG ? tp_put_flame_svg(out, &flame) : put_page(out, &flame);
}
