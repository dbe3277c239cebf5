// SPDX-License-Identifier: Apache-2.0
// compress.c - recognizes, unpacks and writes compressed data.
#include "base/compress.h"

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
    BLIND_SIZE = 64 << 20, // the memory that an input may claim before its true size is known
    USUAL_RATIO = 64,      // or this multiple of its own size
    DEFLATE_RATIO = 1032,  // the most that deflate can expand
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

// Where a streaming decoder writes. What does not fit is only counted, so that a bomb is refused in little memory.
typedef struct {
    const tp_context *context;
    uint8_t *data;
    size_t capacity, size;
    uint8_t overflow[STEP_SIZE];
} destination;

static uint8_t *next_room(destination *to, size_t *size)
{
    bool full = to->size >= to->capacity;
    *size = full ? STEP_SIZE : TP_MIN(to->capacity - to->size, (size_t)16 * STEP_SIZE);
    return full ? to->overflow : to->data + to->size;
}

static tp_error *advance(destination *to, size_t written)
{
    to->size += written;
    TP_TRY(TP_CHECK_LIMIT(to->context, decompressed_size, to->size));
    return tp_check_cancelled(to->context);
}

static tp_error *cut_short(const char *method, tp_bytes input)
{
    return tp_error_new(TP_ERR_MALFORMED, "the file is cut short: its %s data ends early, after %zu bytes", method,
                        input.size);
}

static tp_error *damaged(const char *method, size_t offset, const char *cause)
{
    return tp_error_new(TP_ERR_MALFORMED, "the %s data is damaged near byte %zu: %s", method, offset, cause);
}

// Tape blocks and text editors leave zeros or a line end after the data.
static bool is_padding(tp_bytes rest)
{
    for (size_t i = 0; i < rest.size; i++)
        if (rest.data[i] && rest.data[i] != '\n' && rest.data[i] != '\r')
            return false;
    return true;
}

static void end_inflate(z_stream *stream)
{
    inflateEnd(stream);
}

static tp_error *stream_gzip(tp_bytes input, destination *to)
{
    TP_CLEANUP(end_inflate) z_stream stream = {.next_in = input.data};
    TP_TRY_ALLOC(inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK);
    for (;;) {
        size_t room, offset = (size_t)(stream.next_in - input.data);
        stream.avail_in = (uInt)TP_MIN(input.size - offset, UINT32_MAX);
        stream.next_out = next_room(to, &room);
        stream.avail_out = (uInt)room;
        int status = inflate(&stream, Z_NO_FLUSH);
        TP_TRY_ALLOC(status != Z_MEM_ERROR);
        TP_TRY(advance(to, room - stream.avail_out));
        offset = (size_t)(stream.next_in - input.data);
        if (status == Z_STREAM_END && is_padding((tp_bytes){stream.next_in, input.size - offset}))
            return NULL;
        if (status == Z_STREAM_END)
            inflateReset(&stream);
        else if (status == Z_BUF_ERROR)
            return cut_short("gzip", input);
        else if (status != Z_OK)
            return damaged("gzip", offset, stream.msg ? stream.msg : "invalid data");
    }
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

static tp_error *stream_zstd(tp_bytes input, destination *to)
{
    TP_CLEANUP(free_zstd) ZSTD_DStream *stream = new_zstd();
    TP_TRY_ALLOC(stream);
    ZSTD_inBuffer in = {.src = input.data, .size = input.size};
    for (;;) {
        ZSTD_outBuffer out = {0};
        out.dst = next_room(to, &out.size);
        size_t status = ZSTD_decompressStream(stream, &out, &in);
        TP_TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
        if (ZSTD_isError(status))
            return damaged("zstd", in.pos, ZSTD_getErrorName(status));
        TP_TRY(advance(to, out.pos));
        if (status == 0 && is_padding((tp_bytes){input.data + in.pos, in.size - in.pos}))
            return NULL;
        if (in.pos == in.size && out.pos < out.size)
            return cut_short("zstd", input);
    }
}

static tp_error *stream_xz(tp_bytes input, destination *to)
{
    TP_CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    TP_TRY_ALLOC(lzma_stream_decoder(&stream, XZ_MEMORY, LZMA_CONCATENATED) == LZMA_OK);
    stream.next_in = input.data;
    stream.avail_in = input.size;
    for (;;) {
        size_t room;
        stream.next_out = next_room(to, &room);
        stream.avail_out = room;
        lzma_ret status = lzma_code(&stream, LZMA_FINISH);
        TP_TRY_ALLOC(status != LZMA_MEM_ERROR);
        TP_TRY(advance(to, room - stream.avail_out));
        if (status == LZMA_STREAM_END)
            return NULL;
        if (status == LZMA_BUF_ERROR)
            return cut_short("xz", input);
        if (status != LZMA_OK)
            return damaged("xz", input.size - stream.avail_in,
                           status == LZMA_MEMLIMIT_ERROR ? "its dictionary is over 1 GiB" : "invalid data");
    }
}

// Decodes once into a guessed size, and again if the true size turns out larger.
static tp_error *decompress_streaming(const tp_context *context, tp_bytes input, tp_blob *out)
{
    tp_compression method = tp_compression_of(input);
    tp_error *(*decode)(tp_bytes, destination *) = method == TP_GZIP   ? stream_gzip
                                                   : method == TP_ZSTD ? stream_zstd
                                                                       : stream_xz;
    TP_AUTO_FREE destination *to = malloc(sizeof *to);
    TP_TRY_ALLOC(to);
    for (size_t capacity = TP_MIN(input.size * 16 + STEP_SIZE, (size_t)4 * BLIND_SIZE);; capacity = to->size) {
        TP_AUTO_FREE uint8_t *data = tp_alloc_large(capacity, 1);
        TP_TRY_ALLOC(data);
        *to = (destination){.context = context, .data = data, .capacity = capacity};
        TP_TRY(decode(input, to));
        if (to->size <= capacity) {
            *out = (tp_blob){{data, to->size}, TP_BLOB_HEAP};
            data = NULL;
            return NULL;
        }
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

// Decoding cannot be shared, but a second thread can take its page faults. In a virtual machine whose host has taken
// free memory back, those cost nearly as much as the decoding. Kernels before 5.14 refuse the advice.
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
