// SPDX-License-Identifier: Apache-2.0
// order.h - puts records in the order of their times.
// Each CPU has its own buffer, and a round empties one after another. No record after a round is older than the newest
// of the round before it, so a record waits for two rounds at most.
#pragma once

#include "formats/perf/decoder.h"
#include "formats/perf/events.h"

// The record's bytes are valid only during the call.
typedef tp_error *tp_perf_handler(void *target, const tp_perf_record *record);

typedef TP_VEC(struct tp_perf_queued_record) tp_perf_queue;

typedef struct {
    tp_arena copies; // of the round's records that do not stay in their caller's memory
    size_t copied_size;
} tp_perf_round;

// Start with the first three members set.
typedef struct {
    const tp_context *context;
    tp_perf_handler *handler;
    void *target;

    bool big_endian;
    tp_perf_queue queue, spare;
    bool is_unsorted;
    uint64_t newest_time, newest_time_of_last_round;
    tp_perf_round this_round, last_round;
} tp_perf_order;

// `record` is `raw` split up, with its event and its time. One without a time goes to the handler at once.
TP_MUST_USE tp_error *tp_perf_order_add(tp_perf_order *order, const tp_perf_record *record, tp_perf_raw_record raw);
TP_MUST_USE tp_error *tp_perf_order_end_round(tp_perf_order *order);
TP_MUST_USE tp_error *tp_perf_order_finish(tp_perf_order *order);
void tp_perf_order_free(tp_perf_order *order);
