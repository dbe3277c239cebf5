// SPDX-License-Identifier: Apache-2.0
// compress.c - recognizes, unpacks and writes compressed data.
#include "base/compress.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/vec.h"

enum {
    STEP_SIZE = 64 << 10,
    BLIND_SIZE = 64 << 20,  // the memory that an input may claim before its true size is known
    USUAL_RATIO = 64,       // or this multiple of its own size
    DEFLATE_RATIO = 1032,   // the most that deflate can expand
    PLAUSIBLE_RATIO = 4096, // copies of the stack of a program in one loop shrink by a factor of a thousand
    XZ_MEMORY = 1 << 30,
    PREPARED_SIZE = 64 << 20, // from this size on, a second thread prepares the pages of the output,
    PREPARED_RATIO = 16,      // unless the input is too small to make that size credible
    PREPARED_AT_ONCE = 2 << 20,
};

tp_compression tp_compression_of(tp_bytes input)
{
    tp_str text = tp_bytes_as_str(input);
    if (tp_str_starts_with(text, "\x1f\x8b"))
        return TP_GZIP;
    tp_cursor start = tp_cursor_at(input, 0, false);
    uint32_t magic = tp_cursor_u32(&start);
    if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return TP_ZSTD;
    return tp_str_starts_with(text, "\3757zXZ") ? TP_XZ : TP_UNCOMPRESSED;
}

static void end_inflate(z_stream *stream)
{
    inflateEnd(stream);
}

static void free_zstd(ZSTD_DStream **stream)
{
    ZSTD_freeDStream(*stream);
}

// Takes any window that `zstd --long` writes. Only the part of a window that the output fills takes memory.
static ZSTD_DStream *new_zstd(void)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (stream)
        ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return stream;
}

// Decodes gzip, zstd or xz of any number of members, a piece at a time.
typedef struct {
    tp_compression method;
    tp_pieces *pieces;
    tp_bytes input; // what is left of the current piece
    bool has_last_piece, is_between_members;
    z_stream gzip;
    ZSTD_DStream *zstd;
    lzma_stream xz;
} decoder;

static void decoder_free(decoder *d)
{
    end_inflate(&d->gzip);
    free_zstd(&d->zstd);
    lzma_end(&d->xz);
}

// Start with a zeroed decoder, and with pieces of which none has been taken.
static tp_error *start_decoder(decoder *d, tp_pieces *pieces)
{
    d->pieces = pieces;
    d->method = tp_compression_of(pieces->blob->bytes);
    if (d->method == TP_GZIP)
        TP_TRY_ALLOC(inflateInit2(&d->gzip, 16 + MAX_WBITS) == Z_OK);
    else if (d->method == TP_ZSTD)
        TP_TRY_ALLOC(d->zstd = new_zstd());
    else
        TP_TRY_ALLOC(lzma_stream_decoder(&d->xz, XZ_MEMORY, LZMA_CONCATENATED) == LZMA_OK);
    return NULL;
}

static const char *method_name(const decoder *d)
{
    return d->method == TP_GZIP ? "gzip" : d->method == TP_ZSTD ? "zstd" : "xz";
}

static tp_error *damaged(const decoder *d, const char *cause)
{
    return tp_error_new(TP_ERR_MALFORMED, "the %s data is damaged near byte %" PRIu64 ": %s", method_name(d),
                        d->pieces->size - d->input.size, cause);
}

// These three decode what they can of the current piece into `room`, and set *size to how much that gave.
static tp_error *step_gzip(decoder *d, uint8_t *room, size_t *size)
{
    z_stream *stream = &d->gzip;
    stream->next_in = d->input.data;
    stream->avail_in = (uInt)d->input.size;
    stream->next_out = room;
    stream->avail_out = (uInt)*size;
    int status = inflate(stream, Z_NO_FLUSH);
    TP_TRY_ALLOC(status != Z_MEM_ERROR);
    d->input = (tp_bytes){stream->next_in, stream->avail_in};
    *size -= stream->avail_out;
    d->is_between_members = status == Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        return damaged(d, stream->msg ? stream->msg : "invalid data");
    return NULL;
}

static tp_error *step_zstd(decoder *d, uint8_t *room, size_t *size)
{
    ZSTD_inBuffer in = {.src = d->input.data, .size = d->input.size};
    ZSTD_outBuffer out = {.size = *size};
    out.dst = room;
    size_t status = ZSTD_decompressStream(d->zstd, &out, &in);
    TP_TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
    d->input = tp_str_as_bytes(tp_str_skip(tp_bytes_as_str(d->input), in.pos));
    *size = out.pos;
    d->is_between_members = status == 0;
    return ZSTD_isError(status) ? damaged(d, ZSTD_getErrorName(status)) : NULL;
}

static tp_error *step_xz(decoder *d, uint8_t *room, size_t *size)
{
    lzma_stream *stream = &d->xz;
    stream->next_in = d->input.data;
    stream->avail_in = d->input.size;
    stream->next_out = room;
    stream->avail_out = *size;
    lzma_ret status = lzma_code(stream, d->has_last_piece ? LZMA_FINISH : LZMA_RUN);
    TP_TRY_ALLOC(status != LZMA_MEM_ERROR);
    d->input = (tp_bytes){stream->next_in, stream->avail_in};
    *size -= stream->avail_out;
    d->is_between_members = status == LZMA_STREAM_END;
    if (status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR)
        return NULL;
    return damaged(d, status == LZMA_MEMLIMIT_ERROR ? "its dictionary is over 1 GiB" : "invalid data");
}

// Tape blocks and text editors leave zeros or a line end after the data.
static void skip_padding(tp_bytes *input)
{
    while (input->size && (!*input->data || *input->data == '\n' || *input->data == '\r'))
        *input = (tp_bytes){input->data + 1, input->size - 1};
}

// Fills some of `room`, which is of at most a few megabytes. *size is 0 only at the end of the data.
static tp_error *decode_some(decoder *d, uint8_t *room, size_t capacity, size_t *size)
{
    for (*size = 0; !*size;) {
        TP_TRY(tp_check_cancelled(d->pieces->context));
        if (!d->input.size && !d->has_last_piece) {
            TP_TRY(tp_pieces_next(d->pieces, &d->input));
            d->has_last_piece = !d->input.size;
        }
        if (d->is_between_members)
            skip_padding(&d->input);
        if (d->is_between_members && d->has_last_piece)
            return NULL;
        if (d->is_between_members && !d->input.size)
            continue;
        *size = capacity;
        TP_TRY((d->method == TP_GZIP ? step_gzip : d->method == TP_ZSTD ? step_zstd : step_xz)(d, room, size));
        if (!*size && d->has_last_piece && !d->is_between_members)
            return tp_error_new(TP_ERR_MALFORMED,
                                "the file is cut short: its %s data ends early, after %" PRIu64 " bytes",
                                method_name(d), d->pieces->size);
    }
    return NULL;
}

// Sets *size to that of the whole content. What does not fit in `data` is only counted, so that a bomb is refused in
// little memory.
static tp_error *decode_into(const tp_context *context, tp_bytes input, uint8_t *data, size_t capacity, size_t *size)
{
    tp_blob blob = {.bytes = input};
    TP_CLEANUP(tp_pieces_free) tp_pieces pieces = {.context = context, .blob = &blob};
    TP_CLEANUP(decoder_free) decoder d = {0};
    TP_AUTO_FREE uint8_t *overflow = malloc(STEP_SIZE);
    TP_TRY_ALLOC(overflow);
    TP_TRY(start_decoder(&d, &pieces));
    size_t written;
    *size = 0;
    do {
        if (*size < capacity)
            TP_TRY(decode_some(&d, data + *size, TP_MIN(capacity - *size, (size_t)16 * STEP_SIZE), &written));
        else
            TP_TRY(decode_some(&d, overflow, STEP_SIZE, &written));
        *size += written;
        TP_TRY(TP_CHECK_LIMIT(context, decompressed_size, *size));
    } while (written);
    return NULL;
}

// Decodes once into a guessed size, and again if the true size turns out larger.
static tp_error *decompress_streaming(const tp_context *context, tp_bytes input, tp_blob *out)
{
    for (size_t capacity = TP_MIN(input.size * 16 + STEP_SIZE, (size_t)4 * BLIND_SIZE), size;; capacity = size) {
        TP_AUTO_FREE uint8_t *data = tp_alloc_large(capacity, 1);
        TP_TRY_ALLOC(data);
        TP_TRY(decode_into(context, input, data, capacity, &size));
        if (size <= capacity) {
            *out = (tp_blob){{data, size}, TP_BLOB_HEAP};
            data = NULL;
            return NULL;
        }
    }
}

tp_error *tp_content_start(const tp_context *context, tp_bytes input, uint8_t *room, size_t capacity, size_t *size)
{
    if (tp_compression_of(input) == TP_UNCOMPRESSED) {
        *size = TP_MIN(capacity, input.size);
        if (*size)
            memcpy(room, input.data, *size);
        return NULL;
    }
    tp_blob blob = {.bytes = input};
    TP_CLEANUP(tp_pieces_free) tp_pieces pieces = {.context = context, .blob = &blob};
    TP_CLEANUP(decoder_free) decoder d = {0};
    TP_TRY(start_decoder(&d, &pieces));
    size_t written = 1;
    for (*size = 0; written && *size < capacity; *size += written) {
        tp_error *error = decode_some(&d, room + *size, capacity - *size, &written);
        if (error)
            return tp_error_keep_fatal(error);
    }
    return NULL;
}

tp_error *tp_check_inflation(const tp_context *context, uint64_t packed_size, uint64_t size)
{
    return size / PLAUSIBLE_RATIO <= packed_size ? NULL : TP_CHECK_LIMIT(context, decompressed_size, size);
}

tp_error *tp_content_stream(tp_pieces *pieces, tp_sink *sink, void *target)
{
    tp_bytes piece;
    if (tp_compression_of(pieces->blob->bytes) == TP_UNCOMPRESSED) {
        for (;;) {
            TP_TRY(tp_pieces_next(pieces, &piece));
            if (!piece.size)
                return NULL;
            TP_TRY(sink(target, piece));
        }
    }
    TP_CLEANUP(decoder_free) decoder d = {0};
    TP_AUTO_FREE uint8_t *room = malloc(4 * STEP_SIZE);
    TP_TRY_ALLOC(piece.data = room);
    TP_TRY(start_decoder(&d, pieces));
    for (uint64_t total = 0;;) {
        TP_TRY(decode_some(&d, room, 4 * STEP_SIZE, &piece.size));
        if (!piece.size)
            return NULL;
        TP_TRY(tp_check_inflation(pieces->context, pieces->size, total += piece.size));
        TP_TRY(sink(target, piece));
    }
}

static void free_inflater(struct libdeflate_decompressor **inflater)
{
    libdeflate_free_decompressor(*inflater);
}

typedef struct {
    tp_compression method;
    tp_bytes input;
    uint8_t *data;
    size_t size;
    bool exact;
} whole_buffer;

static tp_error *decode_whole(whole_buffer *job)
{
    tp_bytes input = job->input;
    if (job->method == TP_ZSTD) {
        size_t status = ZSTD_decompress(job->data, job->size, input.data, input.size);
        TP_TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
        job->exact = status == job->size;
        return NULL;
    }
    TP_CLEANUP(free_inflater) struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    TP_TRY_ALLOC(inflater);
    size_t used = 0;
    if (job->method == TP_ZLIB)
        job->exact = !libdeflate_zlib_decompress(inflater, input.data, input.size, job->data, job->size, NULL);
    else
        job->exact =
            !libdeflate_gzip_decompress_ex(inflater, input.data, input.size, job->data, job->size, &used, NULL) &&
            used == input.size;
    return NULL;
}

// Decoding cannot be shared, but a second thread can take its page faults. Without that, naming 1,000 addresses from
// 300 MB of compressed DWARF takes 20% more wall time. Kernels before 5.14 refuse the advice.
static tp_error *decode_or_prepare_pages(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    whole_buffer *job = shared;
    if (index == 0)
        return decode_whole(job);
    size_t at = -(uintptr_t)job->data & (PREPARED_AT_ONCE - 1);
    while (at + PREPARED_AT_ONCE <= job->size && !madvise(job->data + at, PREPARED_AT_ONCE, MADV_POPULATE_WRITE))
        at += PREPARED_AT_ONCE;
    return NULL;
}

// Sets *out only if the input decodes to exactly `size` bytes.
static tp_error *decompress_at_once(const tp_context *context, tp_compression method, tp_bytes input, size_t size,
                                    tp_blob *out)
{
    TP_AUTO_FREE uint8_t *data = tp_alloc_large(size, 1);
    TP_TRY_ALLOC(data);
    whole_buffer job = {.method = method, .input = input, .data = data, .size = size};
    bool prepares = size >= PREPARED_SIZE && size / PREPARED_RATIO <= input.size && tp_worker_count(context, 2) == 2;
    TP_TRY(tp_parallel_for(context, prepares ? 2 : 1, decode_or_prepare_pages, &job));
    if (job.exact) {
        *out = (tp_blob){{data, size}, TP_BLOB_HEAP};
        data = NULL;
    }
    return NULL;
}

static tp_error *decompress_once(const tp_context *context, tp_bytes input, tp_blob *out)
{
    tp_compression method = tp_compression_of(input);
    // libdeflate is twice as fast as zlib, but needs the size, and cannot tell why it failed.
    // A gzip trailer gives the size of a whole file of one member.
    tp_cursor trailer = tp_cursor_at(input, input.size - 4, false);
    size_t size = tp_cursor_u32(&trailer);
    *out = (tp_blob){0};
    if (method == TP_GZIP && size <= TP_MAX(input.size * USUAL_RATIO, BLIND_SIZE) &&
        size <= (uint64_t)context->limits.decompressed_size)
        TP_TRY(decompress_at_once(context, TP_GZIP, input, size, out));
    return out->bytes.data ? NULL : decompress_streaming(context, input, out);
}

tp_error *tp_decompress_fully(const tp_context *context, tp_blob *blob)
{
    for (int64_t depth = 1; tp_compression_of(blob->bytes) != TP_UNCOMPRESSED; depth++) {
        TP_TRY(TP_CHECK_LIMIT(context, nesting, depth));
        tp_blob content;
        TP_TRY(decompress_once(context, blob->bytes, &content));
        tp_blob_free(blob);
        *blob = content;
    }
    return NULL;
}

tp_error *tp_decompress_exact(const tp_context *context, tp_compression method, tp_bytes input, uint64_t size,
                              tp_blob *out)
{
    *out = (tp_blob){0};
    if (method == TP_ZSTD || size / DEFLATE_RATIO <= input.size) {
        TP_TRY(TP_CHECK_LIMIT(context, decompressed_size, size));
        TP_TRY(decompress_at_once(context, method, input, size, out));
    }
    if (!out->bytes.data)
        return tp_error_new(TP_ERR_MALFORMED, "the %s data is damaged, or not of its stated size",
                            method == TP_ZSTD ? "zstd" : "zlib");
    return NULL;
}

static tp_error *decode_start(whole_buffer *job)
{
    if (job->method == TP_ZSTD) {
        TP_CLEANUP(free_zstd) ZSTD_DStream *stream = new_zstd();
        TP_TRY_ALLOC(stream);
        ZSTD_outBuffer out = {.dst = job->data, .size = job->size};
        size_t status =
            ZSTD_decompressStream(stream, &out, &(ZSTD_inBuffer){.src = job->input.data, .size = job->input.size});
        job->exact = !ZSTD_isError(status) && out.pos == job->size;
        return NULL;
    }
    TP_CLEANUP(end_inflate)
    z_stream stream = {
        .next_in = job->input.data,
        .avail_in = (uInt)TP_MIN(job->input.size, UINT32_MAX),
        .next_out = job->data,
        .avail_out = (uInt)TP_MIN(job->size, UINT32_MAX),
    };
    TP_TRY_ALLOC(inflateInit(&stream) == Z_OK);
    job->exact = inflate(&stream, Z_NO_FLUSH) == Z_OK && stream.total_out == job->size;
    return NULL;
}

tp_error *tp_decompress_start(tp_compression method, tp_bytes input, size_t size, tp_blob *out)
{
    *out = (tp_blob){0};
    TP_AUTO_FREE uint8_t *data = tp_alloc_large(size, 1);
    TP_TRY_ALLOC(data);
    whole_buffer job = {.method = method, .input = input, .data = data, .size = size};
    TP_TRY(decode_start(&job));
    if (job.exact) {
        *out = (tp_blob){{data, size}, TP_BLOB_HEAP};
        data = NULL;
    }
    return NULL;
}

tp_error *tp_gzip(tp_bytes input, tp_buffer *out)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(1);
    TP_TRY_ALLOC(deflater);
    size_t bound = libdeflate_gzip_compress_bound(deflater, input.size);
    char *room = tp_buffer_room(out, bound);
    if (room)
        out->size +=
            libdeflate_gzip_compress(deflater, input.size ? input.data : (const uint8_t *)"", input.size, room, bound);
    libdeflate_free_compressor(deflater);
    return NULL;
}

uint32_t tp_crc32(tp_bytes input)
{
    return libdeflate_crc32(0, input.data, input.size);
}
