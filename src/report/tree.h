// SPDX-License-Identifier: Apache-2.0
// tree.h - -peek for callers that have room for only so many nodes.
#pragma once

#include "report/report.h"

// -peek's JSON for the first `most` nodes that match. "dropped_nodes" counts the other matches.
TP_MUST_USE tp_error *tp_peek_write_json(const tp_report_request *request, size_t most, tp_buffer *out);
