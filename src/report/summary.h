// SPDX-License-Identifier: Apache-2.0
// summary.h - the short form of -summary, with which a recording ends.
#pragma once

#include "report/report.h"

// The elapsed, CPU and waiting time, the costliest functions, and any spike.
TP_MUST_USE tp_error *tp_put_short_summary(const tp_report_request *request, tp_buffer *out);
