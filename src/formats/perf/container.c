// SPDX-License-Identifier: Apache-2.0
// container.c - the reader of perf.data: splits the file into records, inflates them, and feeds them to the decoder.
#include <zstd.h>
#include <zstd_errors.h>

#include "formats/not_a_profile.h"
#include "formats/perf/decoder.h"
#include "formats/perf/header.h"

enum {
    INFLATE_STEP = 1 << 17,
    DROP_STEP = 1 << 20, // bytes of the file that are given back at once
    POLL_STEP = 4096,    // records
    READ_AHEAD = 2048,
    CACHE_LINE = 64,
};

typedef struct {
    const tp_context *context;
    tp_perf_decoder *decoder;
    tp_perf_header *header;

    const tp_blob *blob; // may be NULL
    tp_bytes input;
    size_t offset; // of the current record, or of the one that it was inflated from
    size_t round_offset, dropped_size;
    size_t record_count;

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
    for (size_t i = 0; i < s->more_files.count; i++)
        tp_blob_free(&s->more_files.items[i]);
    tp_vec_free(&s->more_files);
}

static tp_error *end_round(container *s)
{
    TP_TRY(tp_perf_decoder_end_round(s->decoder));
    size_t unneeded = s->round_offset - s->dropped_size;
    if (s->blob && unneeded >= DROP_STEP) {
        tp_blob_drop_pages(s->blob, (tp_bytes){s->input.data + s->dropped_size, unneeded});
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

// Records pass through in little memory, so a real recording may be larger than the limit. A bomb may not.
static tp_error *check_inflation(const container *s)
{
    enum { PLAUSIBLE_RATIO = 256 };
    bool is_plausible = s->inflated_total / PLAUSIBLE_RATIO <= s->packed_total;
    return is_plausible ? NULL : TP_CHECK_LIMIT(s->context, decompressed_size, s->inflated_total);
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
        TP_TRY(check_inflation(s));
        TP_TRY(feed_inflated(s));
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

static tp_error *read_records(container *s, tp_bytes records)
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
        size_t size = tp_perf_take_record(&c, &record);
        if (record.type > UINT16_MAX && tp_perf_has_magic(rest))
            return tp_error_new(TP_ERR_MALFORMED, "offset %zu: " TP_JOINED_PROFILES, s->offset);
        // After a crash, a file may end in zeros.
        if (size < PERF_RECORD_HEADER_SIZE && !s->header->is_unfinished)
            return impossible_size(s, size);
        if (c.failed)
            break;
        tp_cursor appendix = tp_cursor_take(&c, size_of_appendix(&record));
        if (record.type == PERF_RECORD_HEADER_TRACING_DATA)
            tp_perf_header_add_tracing_data(s->header, tp_cursor_rest(&appendix));
        if (record.type == PERF_RECORD_COMPRESSED || record.type == PERF_RECORD_COMPRESSED2)
            TP_TRY(inflate_record(s, &record));
        else
            TP_TRY(feed(s, record.type, (tp_bytes){start, size}, true));
    }
    s->header->is_cut_short |= c.failed || s->inflated.count;
    return NULL;
}

static tp_error *read_more_files(container *s, const char *folder, uint64_t *input_size)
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

static tp_error *read_perf_data(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(container_free) container s = {.context = reader->context, .blob = reader->blob, .input = input};
    TP_TRY(tp_perf_decoder_new(reader, into, &s.decoder));
    s.header = tp_perf_decoder_header(s.decoder);
    TP_TRY(tp_perf_header_read(s.header, input));
    TP_TRY(read_records(&s, s.header->records));
    if (s.header->has_more_files)
        TP_TRY(read_more_files(&s, reader->folder, &into->profile->input_size));
    return tp_perf_decoder_finish(s.decoder);
}

static tp_match sniff(tp_bytes input)
{
    return tp_perf_has_magic(input) ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_perf = {.name = "perf", .sniff = sniff, .read = read_perf_data};
