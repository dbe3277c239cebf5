// SPDX-License-Identifier: Apache-2.0
// stream.c - splits, inflates and sorts the records of a recording.
// perf empties one CPU's buffer after another, and marks the end of each such round. No record after a round is
// older than the newest of the round before it, so a record waits for two rounds at most.
#include "formats/perf/stream.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/sort.h"
#include "formats/not_a_profile.h"

enum {
    INFLATE_STEP = 1 << 17,
    DROP_STEP = 1 << 20, // bytes of the file that are given back at once
    POLL_STEP = 4096,
    PREFETCH_DISTANCE = 4, // records
    PREFETCH_SIZE = 256,
    READ_AHEAD = 2048,
    CACHE_LINE = 64,
};

typedef struct {
    uint64_t time;
    const uint8_t *start;
    size_t offset; // in the file, of the record or of the one that it was inflated from
    uint32_t event;
} waiting;

typedef struct {
    tp_arena copies; // of its inflated records
    size_t copied;
    size_t first_offset;
} round_memory;

typedef struct {
    const tp_context *context;
    tp_perf_header *header;
    tp_perf_handler *handler;
    void *target;

    const tp_blob *blob; // may be NULL
    tp_bytes input;
    size_t offset, dropped;
    size_t steps;

    TP_VEC(waiting) queue;
    bool is_sorted;
    uint64_t newest, newest_of_last_round;
    round_memory this_round, last_round;

    ZSTD_DCtx *inflater;      // one zstd stream runs through all compressed records of a file
    TP_VEC(uint8_t) inflated; // starts with a record that is not complete yet
    uint64_t packed_total, inflated_total;
    TP_VEC(tp_blob) more_files;
} stream;

static void stream_free(stream *s)
{
    tp_vec_free(&s->queue);
    tp_arena_release(&s->this_round.copies);
    tp_arena_release(&s->last_round.copies);
    ZSTD_freeDCtx(s->inflater);
    tp_vec_free(&s->inflated);
    for (size_t i = 0; i < s->more_files.count; i++)
        tp_blob_free(&s->more_files.items[i]);
    tp_vec_free(&s->more_files);
}

// Returns the stated size. The body is failed if that is too small, or too large for the cursor.
static inline size_t take_record(tp_cursor *c, tp_perf_record *out)
{
    out->type = tp_cursor_u32(c);
    out->misc = tp_cursor_u16(c);
    size_t size = tp_cursor_u16(c);
    size = c->failed ? PERF_RECORD_HEADER_SIZE : size;
    out->body = tp_cursor_take(c, (uint64_t)size - PERF_RECORD_HEADER_SIZE);
    return size;
}

static tp_error *poll_cancelled(stream *s)
{
    return ++s->steps % POLL_STEP ? NULL : tp_check_cancelled(s->context);
}

static tp_error *at_offset(tp_error *error, size_t offset)
{
    return error ? tp_error_wrap(error, "offset %zu", offset) : NULL;
}

static tp_error *deliver_up_to(stream *s, uint64_t time)
{
    if (!s->is_sorted)
        TP_TRY_ALLOC(tp_sort_by_key(s->queue.items, s->queue.count, sizeof *s->queue.items));
    s->is_sorted = true;
    size_t due = tp_count_keys_up_to(s->queue.items, s->queue.count, sizeof *s->queue.items, time);
    for (size_t i = 0; i < due; i++) {
        const waiting *w = &s->queue.items[i];
        if (i + PREFETCH_DISTANCE < due)
            for (size_t line = 0; line < PREFETCH_SIZE; line += CACHE_LINE)
                __builtin_prefetch(w[PREFETCH_DISTANCE].start + line);
        tp_cursor c = tp_cursor_of((tp_bytes){w->start, PERF_RECORD_HEADER_SIZE}, s->header->big_endian);
        tp_perf_record record = {.event = w->event};
        size_t size = take_record(&c, &record);
        record.body = tp_cursor_at((tp_bytes){w->start, size}, PERF_RECORD_HEADER_SIZE, c.big_endian);
        TP_TRY(at_offset(s->handler(s->target, &record), w->offset));
        TP_TRY(poll_cancelled(s));
    }
    s->queue.count -= due;
    if (due)
        memmove(s->queue.items, s->queue.items + due, s->queue.count * sizeof *s->queue.items);
    return NULL;
}

static tp_error *finish_round(stream *s)
{
    TP_TRY(deliver_up_to(s, s->newest_of_last_round));
    s->newest_of_last_round = s->newest;
    tp_arena_release(&s->last_round.copies);
    s->last_round = s->this_round;
    s->this_round = (round_memory){.first_offset = s->offset};

    size_t unneeded = s->last_round.first_offset - s->dropped;
    if (s->blob && unneeded >= DROP_STEP) {
        tp_blob_drop_pages(s->blob, (tp_bytes){s->input.data + s->dropped, unneeded});
        s->dropped += unneeded;
    }
    return NULL;
}

// `whole` is the record with its header. Unless it `stays` in memory, it is copied if it has to wait.
static tp_error *accept(stream *s, tp_perf_record *record, tp_bytes whole, bool stays)
{
    TP_TRY(poll_cancelled(s));
    if (record->type == PERF_RECORD_FINISHED_ROUND) // the rounds of several files do not line up
        return s->header->has_more_files ? NULL : finish_round(s);
    if (record->type >= PERF_RECORD_HEADER_ATTR)
        return at_offset(tp_perf_header_add_record(s->header, record), s->offset);

    uint64_t time = tp_perf_identify(&s->header->events, record);
    if (time == 0 || time == UINT64_MAX)
        return at_offset(s->handler(s->target, record), s->offset);
    if (!stays) {
        s->this_round.copied += whole.size;
        TP_TRY(TP_CHECK_LIMIT(s->context, decompressed_size, s->this_round.copied + s->last_round.copied));
        whole.data = tp_arena_copy(&s->this_round.copies, whole.data, whole.size, 1);
        TP_TRY_ALLOC(whole.data);
    }
    s->is_sorted &= time >= s->newest;
    s->newest = TP_MAX(s->newest, time);
    TP_TRY_ALLOC(tp_vec_push(&s->queue, (waiting){time, whole.data, s->offset, record->event}));
    return NULL;
}

static tp_error *impossible_size(const stream *s, size_t size)
{
    return tp_error_new(TP_ERR_MALFORMED, "offset %zu: a record of %zu bytes is shorter than its own header", s->offset,
                        size);
}

static tp_error *accept_inflated(stream *s)
{
    tp_cursor c = tp_cursor_of((tp_bytes){s->inflated.items, s->inflated.count}, s->header->big_endian);
    for (;;) {
        tp_bytes rest = tp_cursor_rest(&c);
        tp_perf_record record;
        size_t size = take_record(&c, &record);
        if (size < PERF_RECORD_HEADER_SIZE)
            return impossible_size(s, size);
        if (c.failed) {
            memmove(s->inflated.items, rest.data, rest.size);
            s->inflated.count = rest.size;
            return NULL;
        }
        TP_TRY(accept(s, &record, (tp_bytes){rest.data, size}, false));
    }
}

// Records pass through in little memory, so a real recording may be larger than the limit. A bomb may not.
static tp_error *check_inflation(const stream *s)
{
    enum { PLAUSIBLE_RATIO = 256 };
    bool is_plausible = s->inflated_total / PLAUSIBLE_RATIO <= s->packed_total;
    return is_plausible ? NULL : TP_CHECK_LIMIT(s->context, decompressed_size, s->inflated_total);
}

static tp_error *inflate_record(stream *s, tp_perf_record *record)
{
    tp_cursor body = record->body;
    if (record->type == PERF_RECORD_COMPRESSED2) // padded, and so with a size of its own
        body = tp_cursor_take(&record->body, tp_cursor_u64(&record->body));
    if (body.failed)
        return tp_error_new(TP_ERR_MALFORMED, "offset %zu: compressed data is longer than its record", s->offset);
    if (!s->inflater)
        s->inflater = ZSTD_createDCtx();
    TP_TRY_ALLOC(s->inflater);

    ZSTD_inBuffer in = {body.pos, tp_cursor_left(&body), 0};
    s->packed_total += in.size;
    for (bool more = true; more;) {
        TP_TRY_ALLOC(tp_vec_reserve(&s->inflated, INFLATE_STEP));
        ZSTD_outBuffer out = {s->inflated.items + s->inflated.count, INFLATE_STEP, 0};
        size_t result = ZSTD_decompressStream(s->inflater, &out, &in);
        TP_TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
        if (ZSTD_isError(result))
            return tp_error_new(TP_ERR_MALFORMED, "offset %zu: cannot inflate a compressed record: %s", s->offset,
                                ZSTD_getErrorName(result));
        s->inflated.count += out.pos;
        s->inflated_total += out.pos;
        TP_TRY(check_inflation(s));
        TP_TRY(accept_inflated(s));
        more = in.pos < in.size || out.pos == out.size;
    }
    return NULL;
}

// Two types of record are followed by bytes that their size leaves out.
static uint64_t size_of_appendix(const tp_perf_record *record)
{
    tp_cursor c = record->body;
    if (record->type == PERF_RECORD_HEADER_TRACING_DATA)
        return ((uint64_t)tp_cursor_u32(&c) + 7) / 8 * 8;
    return record->type == PERF_RECORD_AUXTRACE ? tp_cursor_u64(&c) : 0;
}

static tp_error *read_records(stream *s, tp_bytes records)
{
    tp_cursor c = tp_cursor_of(records, s->header->big_endian);
    for (uintptr_t fetched = (uintptr_t)c.pos; tp_cursor_left(&c);) {
        const uint8_t *start = c.pos;
        s->offset = (size_t)(start - s->input.data);
        // The processor's own prefetching stops at each page, and follows a chain of sizes poorly.
        for (; (uintptr_t)start + READ_AHEAD > fetched; fetched += CACHE_LINE)
            __builtin_prefetch((const void *)fetched);
        tp_bytes rest = tp_cursor_rest(&c);
        tp_perf_record record;
        size_t size = take_record(&c, &record);
        if (record.type > UINT16_MAX && tp_perf_has_magic(rest))
            return tp_error_new(TP_ERR_MALFORMED, "offset %zu: " TP_JOINED_PROFILES, s->offset);
        // After a crash, a file may end in zeros.
        if (size < PERF_RECORD_HEADER_SIZE && !s->header->is_unfinished)
            return impossible_size(s, size);
        if (c.failed)
            break;
        tp_cursor_skip(&c, size_of_appendix(&record));
        if (record.type == PERF_RECORD_COMPRESSED || record.type == PERF_RECORD_COMPRESSED2)
            TP_TRY(inflate_record(s, &record));
        else
            TP_TRY(accept(s, &record, (tp_bytes){start, size}, true));
    }
    s->header->is_cut_short |= c.failed || s->inflated.count;
    return NULL;
}

static tp_error *read_more_files(stream *s, const char *folder, uint64_t *input_size)
{
    TP_AUTO_ARENA scratch = {0};
    for (size_t number = 0; folder; number++) {
        const char *path = tp_arena_printf(&scratch, "%s/data.%zu", folder, number);
        TP_TRY_ALLOC(path && tp_vec_append(&s->more_files, NULL, 1));
        if (!tp_file_is_regular(path))
            break;
        TP_TRY(tp_file_map(path, &s->more_files.items[number], NULL));
        s->input = s->more_files.items[number].bytes;
        *input_size += s->input.size;
        s->inflated.count = 0;
        if (s->inflater)
            ZSTD_DCtx_reset(s->inflater, ZSTD_reset_session_only);
        TP_TRY(tp_error_wrap(read_records(s, s->input), "%s", path));
    }
    return NULL;
}

tp_error *tp_perf_stream_read(const tp_read_context *reader, tp_bytes input, tp_perf_header *header,
                              uint64_t *input_size, tp_perf_handler *handler, void *target)
{
    TP_CLEANUP(stream_free)
    stream s = {reader->context, header, handler, target, reader->blob, input, .is_sorted = true};
    TP_TRY(read_records(&s, header->records));
    if (header->has_more_files)
        TP_TRY(read_more_files(&s, reader->folder, input_size));
    return deliver_up_to(&s, UINT64_MAX);
}
