// SPDX-License-Identifier: Apache-2.0
// compress.h - gzip, zlib, zstd and xz, on whole buffers and on streams.
#pragma once

#include "base/buffer.h"
#include "base/file.h"

typedef enum { TP_UNCOMPRESSED, TP_GZIP, TP_ZLIB, TP_ZSTD, TP_XZ } tp_compression;

// By magic number. A bare zlib stream has none, and is never reported.
tp_compression tp_compression_of(tp_bytes input);

// Replaces the blob by its content for as long as that is gzip, zstd or xz, of any number of members, within the limit
// on decompressed size.
TP_MUST_USE tp_error *tp_decompress_fully(const tp_context *context, tp_blob *blob);

// An input's content is what it decodes to if it is gzip, zstd or xz, and otherwise the input itself.
// This gives as much of the start of the content as there is room for, and less if the input is short or damaged.
TP_MUST_USE tp_error *tp_content_start(const tp_context *context, tp_bytes input, uint8_t *room, size_t capacity,
                                       size_t *size);
// Passes all of the content to `sink`, in little memory. No piece may have been taken yet.
TP_MUST_USE tp_error *tp_content_stream(tp_pieces *pieces, tp_sink *sink, void *target);
// Content that is not held may be larger than the limit on decompressed size, unless it is so dense as to be a bomb.
TP_MUST_USE tp_error *tp_check_inflation(const tp_context *context, uint64_t packed_size, uint64_t size);

// Inflates zlib or zstd to exactly `size` bytes, as ELF sections state them.
TP_MUST_USE tp_error *tp_decompress_exact(const tp_context *context, tp_compression method, tp_bytes input,
                                          uint64_t size, tp_blob *out);

// Inflates only the first `size` bytes of zlib or zstd, so no checksum is tested. Leaves *out empty if it cannot.
TP_MUST_USE tp_error *tp_decompress_start(tp_compression method, tp_bytes input, size_t size, tp_blob *out);

// Appends one gzip member, compressed for speed.
TP_MUST_USE tp_error *tp_gzip(tp_bytes input, tp_buffer *out);

uint32_t tp_crc32(tp_bytes input);
