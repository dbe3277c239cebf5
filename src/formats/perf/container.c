// SPDX-License-Identifier: Apache-2.0
// container.c - the reader of perf.data: splits the file into records, inflates them, and feeds them to the decoder.
// A plain file is mapped. A pipe or a compressed file is streamed, so that its size does not matter either. But unless
// perf wrote it for a pipe, the names of the events and the build ids follow the records. It is then gone through
// twice, for which a pipe is first copied to a temporary file.
#include <zstd.h>
#include <zstd_errors.h>

#include "base/compress.h"
#include "base/sort.h"
#include "formats/not_a_profile.h"
#include "formats/perf/decoder.h"
#include "formats/perf/header.h"

enum {
    INFLATE_STEP = 1 << 17,
    DROP_STEP = 1 << 20, // bytes of the file that are given back at once
    POLL_STEP = 4096,    // records
};

typedef struct {
    const tp_context *context;
    tp_perf_decoder *decoder;
    tp_perf_header *header;

    uint64_t *input_size; // the profile's

    const tp_blob *blob; // the mapped file whose records are being read, or NULL
    size_t offset;       // of the current record, or of the one that it was inflated from
    size_t round_offset, dropped_size;
    size_t record_count;
    uint64_t trace_left; // bytes of a processor trace that are still to be skipped
    bool has_ended;      // in the zeros that a crash left

    tp_pieces pieces;
    uint64_t streamed_size;
    TP_VEC(uint8_t) kept; // of a stream: first all but its records, then the start of a record that is not complete yet

    ZSTD_DCtx *inflater;      // one zstd stream runs through all compressed records of a file
    TP_VEC(uint8_t) inflated; // starts with a record that is not complete yet
    uint64_t packed_total, inflated_total;
    TP_VEC(tp_blob) more_files;
} container;

static void container_free(container *s)
{
    tp_perf_decoder_free(&s->decoder);
    ZSTD_freeDCtx(s->inflater);
    tp_vec_free(&s->inflated);
    tp_vec_free(&s->kept);
    tp_pieces_free(&s->pieces);
    for (size_t i = 0; i < s->more_files.count; i++)
        tp_blob_free(&s->more_files.items[i]);
    tp_vec_free(&s->more_files);
}

static tp_error *end_round(container *s)
{
    TP_TRY(tp_perf_decoder_end_round(s->decoder));
    size_t unneeded = s->round_offset - s->dropped_size;
    if (s->blob && unneeded >= DROP_STEP) {
        tp_blob_drop_pages(s->blob, (tp_bytes){s->blob->bytes.data + s->dropped_size, unneeded});
        s->dropped_size += unneeded;
    }
    s->round_offset = s->offset;
    return NULL;
}

static tp_error *feed(container *s, uint32_t type, tp_bytes bytes, bool stays)
{
    if (++s->record_count % POLL_STEP == 0)
        TP_TRY(tp_check_cancelled(s->context));
    if (type == PERF_RECORD_FINISHED_ROUND) // the rounds of several files do not line up
        return s->header->has_more_files ? NULL : end_round(s);
    return tp_perf_decoder_add(s->decoder, (tp_perf_raw_record){.bytes = bytes, .offset = s->offset, .stays = stays});
}

static tp_error *impossible_size(const container *s, size_t size)
{
    return tp_error_new(TP_ERR_MALFORMED, "offset %zu: a record of %zu bytes is shorter than its own header", s->offset,
                        size);
}

static tp_error *feed_inflated(container *s)
{
    tp_cursor c = tp_cursor_of((tp_bytes){s->inflated.items, s->inflated.count}, s->header->big_endian);
    for (;;) {
        tp_bytes rest = tp_cursor_rest(&c);
        tp_perf_record record;
        size_t size = tp_perf_take_record(&c, &record);
        if (size < PERF_RECORD_HEADER_SIZE)
            return impossible_size(s, size);
        if (c.failed) {
            memmove(s->inflated.items, rest.data, rest.size);
            s->inflated.count = rest.size;
            return NULL;
        }
        TP_TRY(feed(s, record.type, (tp_bytes){rest.data, size}, false));
    }
}

static tp_error *inflate_record(container *s, tp_perf_record *record)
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
        TP_TRY(tp_check_inflation(s->context, s->packed_total, s->inflated_total));
        TP_TRY(feed_inflated(s));
        more = in.pos < in.size || out.pos == out.size;
    }
    return NULL;
}

// Two types of record are followed by bytes that their size leaves out. The cursor fails if they are needed and cut.
static void take_appendix(container *s, const tp_perf_record *record, tp_cursor *c)
{
    tp_cursor body = record->body;
    if (record->type == PERF_RECORD_AUXTRACE)
        s->trace_left = tp_cursor_u64(&body);
    if (record->type != PERF_RECORD_HEADER_TRACING_DATA)
        return;
    tp_cursor appendix = tp_cursor_take(c, ((uint64_t)tp_cursor_u32(&body) + 7) / 8 * 8);
    tp_perf_header_add_tracing_data(s->header, tp_cursor_rest(&appendix));
}

// Reads the complete records at the start of *rest, which lies at `offset` in the file, and removes them from it.
static tp_error *read_records(container *s, tp_bytes *rest, uint64_t offset, bool stays)
{
    const uint8_t *first = rest->data;
    tp_cursor c = tp_cursor_of(*rest, s->header->big_endian);
    while (!s->has_ended) {
        if (s->trace_left) {
            uint64_t skipped = TP_MIN(s->trace_left, (uint64_t)tp_cursor_left(&c));
            tp_cursor_skip(&c, skipped);
            s->trace_left -= skipped;
        }
        *rest = tp_cursor_rest(&c);
        if (!rest->size)
            return NULL;
        s->offset = offset + (size_t)(c.pos - first);
        tp_perf_record record;
        size_t size = tp_perf_take_record(&c, &record);
        if (record.type > UINT16_MAX && tp_perf_has_magic(*rest))
            return tp_error_new(TP_ERR_MALFORMED, "offset %zu: " TP_JOINED_PROFILES, s->offset);
        if (size < PERF_RECORD_HEADER_SIZE && !s->header->is_unfinished)
            return impossible_size(s, size);
        s->has_ended = size < PERF_RECORD_HEADER_SIZE;
        if (!c.failed)
            take_appendix(s, &record, &c);
        if (c.failed)
            return NULL;
        if (record.type == PERF_RECORD_COMPRESSED || record.type == PERF_RECORD_COMPRESSED2)
            TP_TRY(inflate_record(s, &record));
        else
            TP_TRY(feed(s, record.type, (tp_bytes){rest->data, size}, stays));
    }
    return NULL;
}

static void note_end(container *s, size_t unread_size)
{
    s->header->is_cut_short |= unread_size || s->trace_left || s->inflated.count;
    s->trace_left = 0;
    s->has_ended = false;
}

static tp_error *read_whole(container *s, tp_bytes records, uint64_t offset)
{
    TP_TRY(read_records(s, &records, offset, true));
    note_end(s, records.size);
    return NULL;
}

// The part of a piece of the file, which starts at `offset`, that holds records.
static tp_bytes records_in(const tp_perf_header *header, tp_bytes piece, uint64_t offset)
{
    size_t before = offset < header->records_offset ? TP_MIN(header->records_offset - offset, (uint64_t)piece.size) : 0;
    uint64_t passed = offset > header->records_offset ? offset - header->records_offset : 0;
    uint64_t left = passed < header->records_size ? header->records_size - passed : 0;
    return (tp_bytes){piece.data + before, TP_MIN(left, (uint64_t)(piece.size - before))};
}

static tp_error *keep(container *s, const uint8_t *start, const uint8_t *end)
{
    TP_TRY(TP_CHECK_LIMIT(s->context, decompressed_size, s->kept.count + (size_t)(end - start)));
    return tp_vec_append(&s->kept, start, (size_t)(end - start)) ? NULL : tp_error_nomem();
}

static tp_error *keep_all_but_records(void *target, tp_bytes piece)
{
    container *s = target;
    tp_bytes records = records_in(s->header, piece, s->streamed_size);
    s->streamed_size += piece.size;
    s->header->omitted_size += records.size;
    TP_TRY(keep(s, piece.data, records.data));
    return keep(s, records.data + records.size, piece.data + piece.size);
}

static tp_error *read_piece(void *target, tp_bytes piece)
{
    container *s = target;
    tp_bytes records = records_in(s->header, piece, s->streamed_size);
    uint64_t offset = s->streamed_size + (size_t)(records.data - piece.data) - s->kept.count;
    s->streamed_size += piece.size;
    *s->input_size = TP_MAX(*s->input_size, s->pieces.size);
    if (!records.size || s->has_ended)
        return NULL;
    TP_TRY(keep(s, records.data, records.data + records.size));
    tp_bytes rest = {s->kept.items, s->kept.count};
    TP_TRY(read_records(s, &rest, offset, false));
    if (rest.size < s->kept.count)
        memmove(s->kept.items, rest.data, s->kept.count = rest.size);
    return NULL;
}

static tp_error *stream(container *s, const tp_blob *blob, tp_sink *sink)
{
    tp_pieces_free(&s->pieces);
    s->pieces = (tp_pieces){.context = s->context, .blob = blob};
    s->streamed_size = s->kept.count = 0;
    return tp_content_stream(&s->pieces, sink, s);
}

static bool is_plain(const tp_blob *blob)
{
    return !blob->rest_plus_one && tp_compression_of(blob->bytes) == TP_UNCOMPRESSED;
}

static tp_error *read_file(container *s, const tp_blob *blob, bool is_for_pipes)
{
    if (is_plain(blob)) {
        s->blob = blob;
        if (!is_for_pipes)
            TP_TRY(tp_perf_header_read(s->header, blob->bytes));
        return read_whole(s, records_in(s->header, blob->bytes, 0), s->header->records_offset);
    }
    if (!is_for_pipes) {
        TP_TRY(stream(s, blob, keep_all_but_records));
        TP_TRY(tp_perf_header_read(s->header, (tp_bytes){s->kept.items, s->kept.count}));
    }
    s->header->is_streamed = blob->rest_plus_one;
    TP_TRY(stream(s, blob, read_piece));
    note_end(s, s->kept.count);
    return NULL;
}

static tp_error *read_more_files(container *s, const char *folder)
{
    TP_AUTO_ARENA scratch = {0};
    for (size_t number = 0; folder; number++) {
        const char *path = tp_arena_printf(&scratch, "%s/data.%zu", folder, number);
        TP_TRY_ALLOC(path && tp_vec_append(&s->more_files, NULL, 1));
        if (!tp_file_is_regular(path))
            break;
        TP_TRY(tp_file_map(path, &s->more_files.items[number], NULL));
        tp_bytes records = s->more_files.items[number].bytes;
        *s->input_size += records.size;
        s->inflated.count = 0;
        if (s->inflater)
            ZSTD_DCtx_reset(s->inflater, ZSTD_reset_session_only);
        TP_TRY(tp_error_wrap(read_whole(s, records, 0), "%s", path));
    }
    return NULL;
}

static tp_error *read_perf_data(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_AUTO_BLOB spooled = {0};
    TP_CLEANUP(container_free) container s = {.context = reader->context, .input_size = &into->profile->input_size};
    TP_TRY(tp_perf_decoder_new(reader, into, &s.decoder));
    s.header = tp_perf_decoder_header(s.decoder);
    uint8_t start[TP_PERF_START_SIZE];
    size_t start_size;
    TP_TRY(tp_content_start(s.context, input, start, sizeof start, &start_size));
    bool is_for_pipes = tp_perf_header_find_records(s.header, (tp_bytes){start, start_size});

    tp_blob borrowed = {.bytes = input};
    const tp_blob *blob = reader->blob ? reader->blob : &borrowed;
    if (blob->rest_plus_one && !is_for_pipes) {
        TP_TRY(tp_blob_spool(s.context, blob, &spooled));
        blob = &spooled;
        *s.input_size = spooled.bytes.size;
    }
    TP_TRY(read_file(&s, blob, is_for_pipes));
    if (s.header->has_more_files)
        TP_TRY(read_more_files(&s, reader->folder));
    return tp_perf_decoder_finish(s.decoder);
}

static tp_match sniff(tp_bytes input)
{
    return tp_perf_has_magic(input) ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_perf = {.name = "perf", .sniff = sniff, .read = read_perf_data};
