// SPDX-License-Identifier: Apache-2.0
// order.c - puts records in the order of their times.
#include "formats/perf/order.h"

#include "base/sort.h"

enum { POLL_STEP = 4096 }; // records

typedef struct tp_perf_queued_record {
    uint64_t time;
    const uint8_t *start;
    uint64_t offset;
    uint32_t event;
} queued_record;

static const queued_record *end_of_run(const queued_record *at, const queued_record *end)
{
    while (at < end && ++at < end && at[-1].time <= at->time)
        continue;
    return at;
}

// Each CPU's records come in order, so merging those few runs costs much less than a general sort. This is one pass,
// which merges them in pairs.
static tp_error *merge_runs(tp_perf_order *order)
{
    order->spare.count = 0;
    TP_TRY_ALLOC(tp_vec_reserve(&order->spare, order->queue.count));
    queued_record *to = order->spare.items;
    const queued_record *left = order->queue.items, *end = left + order->queue.count;
    size_t pairs = 0;
    for (; left < end; pairs++) {
        const queued_record *middle = end_of_run(left, end), *right = middle, *last = end_of_run(middle, end);
        while (left < middle && right < last)
            *to++ = right->time < left->time ? *right++ : *left++;
        to = mempcpy(to, left, (size_t)(middle - left) * sizeof *to);
        to = mempcpy(to, right, (size_t)(last - right) * sizeof *to);
        left = last;
    }
    tp_perf_queue merged = order->spare;
    merged.count = order->queue.count;
    order->spare = order->queue;
    order->queue = merged;
    order->is_unsorted = pairs > 1;
    return NULL;
}

static tp_error *deliver_up_to(tp_perf_order *order, uint64_t time)
{
    while (order->is_unsorted)
        TP_TRY(merge_runs(order));
    queued_record *queue = order->queue.items;
    size_t due = tp_count_keys_up_to(queue, order->queue.count, sizeof *queue, time);
    for (size_t i = 0; i < due; i++) {
        tp_cursor c = tp_cursor_of((tp_bytes){queue[i].start, PERF_RECORD_HEADER_SIZE}, order->big_endian);
        tp_perf_record record = {.event = queue[i].event, .time = queue[i].time};
        size_t size = tp_perf_take_record(&c, &record);
        record.body = tp_cursor_at((tp_bytes){queue[i].start, size}, PERF_RECORD_HEADER_SIZE, c.big_endian);
        TP_TRY(tp_perf_error_at(order->handler(order->target, &record), queue[i].offset));
        if (i % POLL_STEP == 0)
            TP_TRY(tp_check_cancelled(order->context));
    }
    order->queue.count -= due;
    if (due)
        memmove(queue, queue + due, order->queue.count * sizeof *queue);
    return NULL;
}

tp_error *tp_perf_order_add(tp_perf_order *order, const tp_perf_record *record, tp_perf_raw_record raw)
{
    if (record->time == 0 || record->time == UINT64_MAX)
        return tp_perf_error_at(order->handler(order->target, record), raw.offset);
    queued_record queued = {
        .time = record->time, .start = raw.bytes.data, .offset = raw.offset, .event = record->event};
    if (!raw.stays) {
        order->this_round.copied_size += raw.bytes.size;
        TP_TRY(TP_CHECK_LIMIT(order->context, decompressed_size,
                              order->this_round.copied_size + order->last_round.copied_size));
        TP_TRY_ALLOC(queued.start = tp_arena_copy(&order->this_round.copies, raw.bytes.data, raw.bytes.size, 1));
    }
    order->big_endian = record->body.big_endian;
    order->is_unsorted |= record->time < order->newest_time;
    order->newest_time = TP_MAX(order->newest_time, record->time);
    TP_TRY_ALLOC(tp_vec_push(&order->queue, queued));
    return NULL;
}

tp_error *tp_perf_order_end_round(tp_perf_order *order)
{
    TP_TRY(deliver_up_to(order, order->newest_time_of_last_round));
    order->newest_time_of_last_round = order->newest_time;
    tp_arena_release(&order->last_round.copies);
    order->last_round = order->this_round;
    order->this_round = (tp_perf_round){0};
    return NULL;
}

tp_error *tp_perf_order_finish(tp_perf_order *order)
{
    return deliver_up_to(order, UINT64_MAX);
}

void tp_perf_order_free(tp_perf_order *order)
{
    tp_vec_free(&order->queue);
    tp_vec_free(&order->spare);
    tp_arena_release(&order->this_round.copies);
    tp_arena_release(&order->last_round.copies);
}
