// SPDX-License-Identifier: Apache-2.0
// reply.h - sends what a view has to say, bare or inside a page.
#pragma once

#include "base/json.h"
#include "web/exchange.h"

// Adds its members, such as `header`, `warnings` and `result`, to the open object. If it fails they are discarded.
// It may set the exchange's status to go with its error.
typedef tp_error *tp_web_view(tp_exchange *exchange, tp_json *json);

// A failure is part of the data, as the member `error`. It has an error's status too, unless it only means that
// nothing matched or that a program is missing.
TP_MUST_USE tp_error *tp_reply_with_data(tp_exchange *exchange, tp_web_view *view);

// A failure has pprof's status. A browser gets the page, which shows the reason; other clients the reason alone.
TP_MUST_USE tp_error *tp_reply_with_page(tp_exchange *exchange, tp_web_view *view);
