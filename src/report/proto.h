// SPDX-License-Identifier: Apache-2.0
// proto.h - the profile that -proto writes, for the reports that write it too.
#pragma once

#include "analysis/export.h"
#include "report/report.h"

// Close the view and free the export whatever the outcome.
TP_MUST_USE tp_error *tp_report_export(const tp_report_request *request, tp_view *view, tp_export *export);
