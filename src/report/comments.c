// SPDX-License-Identifier: Apache-2.0
// comments.c - -comments: the profile's comments, those that start with # included.
#include "report/common.h"

tp_error *tp_report_comments(const tp_report_request *request, tp_buffer *out)
{
    // The view is only opened so that bad options fail as they do in every other report.
    TP_AUTO_VIEW view = {0};
    TP_TRY(tp_report_open_view(request, request->query, TP_VIEW_OF_RECORDS, &view));
    for (size_t i = 0; i < view.profile.comments.count; i++) {
        tp_put_printable_lines(out, tp_profile_string(&view.profile, view.profile.comments.items[i]));
        tp_put_char(out, '\n');
    }
    return NULL;
}
