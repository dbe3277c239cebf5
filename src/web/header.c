// SPDX-License-Identifier: Apache-2.0
// header.c - sums up a view for the top of the page.
#include "web/header.h"

#include "report/common.h"
#include "report/page.h"

tp_error *tp_header_add_sides(const tp_inquiry *inquiry, const tp_view *view, tp_summary *summary)
{
    const tp_profile *profile = inquiry->request.profile;
    if (!*inquiry->settings.load.base || inquiry->slice.bases || profile->shares.count == 0)
        return NULL;
    TP_AUTO_ARENA scratch = {0};
    bool *sources = TP_NEW(&scratch, bool, profile->sources.count),
         *bases = TP_NEW(&scratch, bool, profile->sources.count);
    TP_TRY_ALLOC(sources && bases);
    for (size_t i = 0; i < profile->sources.count; i++) {
        bases[i] = profile->sources.items[i].is_base;
        sources[i] = inquiry->slice.sources[i] && !bases[i];
    }
    tp_report_request request = inquiry->request;
    tp_slice slice = {sources, bases, inquiry->slice.from, inquiry->slice.to};
    TP_TRY(tp_slice_sum(profile, slice, &scratch, &request.window.values, &request.window.base_values));
    TP_AUTO_VIEW apart = {0};
    TP_TRY(tp_report_open_view(&request, &view->query, (tp_view_options){.without_frames = true}, &apart));
    tp_summary sides;
    TP_TRY(tp_summarize(&apart, request.window.base_values, &sides));
    summary->sides = sides.shown;
    return NULL;
}

tp_error *tp_header_write(tp_json *json, const tp_inquiry *inquiry, const tp_view *view, const tp_summary *summary,
                          const tp_noise *noise)
{
    TP_TRY(tp_json_header(json, view, summary));
    tp_json_noise(json, noise);
    tp_json_begin_array(json, "warnings");
    for (size_t i = 0; i < inquiry->warnings.texts.count; i++)
        tp_json_str(json, NULL, inquiry->warnings.texts.items[i]);
    tp_json_end_array(json);
    return NULL;
}

tp_error *tp_header_make(tp_json *json, const tp_inquiry *inquiry, const tp_view *view)
{
    const tp_report_request *request = &inquiry->request;
    TP_AUTO_VIEW own = {0};
    if (!view) {
        tp_view_options options = {.without_frames = !tp_noise_applies(inquiry)};
        TP_TRY(tp_report_open_view(request, request->query, options, &own));
        view = &own;
    }
    tp_summary summary;
    TP_TRY(tp_summarize(view, request->window.base_values, &summary));
    TP_TRY(tp_header_add_sides(inquiry, view, &summary));
    TP_CLEANUP(tp_noise_free) tp_noise noise = {0};
    TP_TRY(tp_noise_find(inquiry, view, &noise));
    return tp_header_write(json, inquiry, view, &summary, &noise);
}
