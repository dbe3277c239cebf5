// SPDX-License-Identifier: Apache-2.0
// evidence.h - refuses to let the gate decide where a pass could come from missing data.
#pragma once

#include "analysis/compare.h"
#include "report/report.h"

// An error if a run is unreadable, cut short or without its main binary, or if a filter matches nothing.
TP_MUST_USE tp_error *tp_gate_check_inputs(const tp_report_request *request, const tp_view *view);

// An error if a run or the new side has no cost, or if the gate passed although noise hides a large growth.
TP_MUST_USE tp_error *tp_gate_check_costs(const tp_comparison *comparison, const tp_view *view, double limit);
