// SPDX-License-Identifier: Apache-2.0
// summary.h - the short form of -summary, with which a recording ends.
#pragma once

#include "report/report.h"

// The elapsed, CPU and waiting time, the costliest functions, and any spike.
// With `explains_names`, also why much of the code has no name.
TP_MUST_USE tp_error *tp_put_short_summary(const tp_report_request *request, bool explains_names, tp_buffer *out);
