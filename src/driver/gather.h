// SPDX-License-Identifier: Apache-2.0
// gather.h - reads or fetches all inputs, several at once, and merges them in their order.
#pragma once

#include "binaries/locate.h"
#include "driver/inputs.h"
#include "driver/load.h"
#include "formats/format.h"
#include "net/symbolz.h"

typedef struct {
    const tp_context *context;
    const tp_load_options *options;
    tp_binaries *binaries;
    const char *binary;      // or NULL
    const tp_format *format; // or NULL to tell each input's format by its content
    tp_translate_scope translate;
    bool keeps_subtotals, keeps_events;
    tp_progress progress;
    const tp_http_client *http; // needed if an input is a URL
    tp_symbol_servers *servers; // gains the mappings of each fetched profile
    tp_error **unread_input;    // gets the error of the first input that fails, if loading goes on without it
} tp_gather_plan;

// Fills sides[0] with the sum of the inputs, and sides[1] with that of the bases, if there are any. An input
// that fails is named and counted; it is an error if it was the only one of its side, or under -strict.
TP_MUST_USE tp_error *tp_gather(const tp_gather_plan *plan, const tp_input_list *inputs, tp_profile sides[2]);
