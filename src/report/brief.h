// SPDX-License-Identifier: Apache-2.0
// brief.h - the few lines with which a recording ends.
#pragma once

#include "report/report.h"

// The elapsed, CPU and waiting time, and the costliest functions. The profile must have `cpu` and `off_cpu`.
TP_MUST_USE tp_error *tp_put_brief(const tp_report_request *request, tp_buffer *out);
