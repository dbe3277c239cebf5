// SPDX-License-Identifier: Apache-2.0
// inquiry.h - the report request that a URL describes, and the warnings that it draws.
#pragma once

#include <pthread.h>

#include "analysis/summary.h"
#include "analysis/timeline.h"
#include "base/json.h"
#include "web/exchange.h"

typedef struct {
    tp_report_request request; // points into the members below, so an inquiry must not move
    tp_settings settings;      // the command line's, then the URL's
    tp_context context;        // cancelled with the exchange
    tp_slice slice;
    tp_profile profile; // the session's, with the slice's own time and duration
    tp_arena arena;

    pthread_mutex_t lock; // for the warnings, which come from any thread
    tp_strings warnings;
} tp_inquiry;

#define TP_AUTO_INQUIRY TP_CLEANUP(tp_inquiry_close) tp_inquiry

// Close the inquiry whatever the outcome. Apart from the cancel flag, it keeps nothing of the exchange.
TP_MUST_USE tp_error *tp_inquiry_open(tp_inquiry *inquiry, tp_exchange *exchange);
void tp_inquiry_close(tp_inquiry *inquiry);

// Appends a text that two exchanges share only if they open equal inquiries.
void tp_put_inquiry_key(tp_buffer *out, const tp_exchange *exchange);
