// SPDX-License-Identifier: Apache-2.0
// table.c - the formats that are read, told apart by content.
#include "base/compress.h"
#include "formats/not_a_profile.h"
#include "formats/proto.h"
#include "profile/expansion.h"

extern const tp_format tp_format_perf, tp_format_memprof, tp_format_legacy_cpu, tp_format_symbol_section,
    tp_format_jemalloc, tp_format_legacy_heap, tp_format_go_count, tp_format_threads, tp_format_java,
    tp_format_contention, tp_format_v8, tp_format_perf_script, tp_format_folded;

// The first match wins: formats with a magic number precede those that are guessed.
static const tp_format *const formats[] = {
    &tp_format_perf,           &tp_format_memprof,  &tp_format_legacy_cpu,  &tp_format_proto,
    &tp_format_symbol_section, &tp_format_jemalloc, &tp_format_legacy_heap, &tp_format_go_count,
    &tp_format_threads,        &tp_format_java,     &tp_format_contention,  &tp_format_v8,
    &tp_format_perf_script,    &tp_format_folded,
};

tp_error *tp_profile_read(const tp_read_context *reader, tp_blob *blob, tp_profile *out)
{
    out->input_size = blob->bytes.size;
    TP_TRY(tp_decompress_fully(reader->context, blob));
    tp_read_context with_blob = *reader;
    with_blob.blob = blob;
    tp_str text = tp_bytes_as_str(blob->bytes);
    tp_str_eat(&text, "\xef\xbb\xbf");
    for (size_t i = 0; i < TP_COUNT_OF(formats); i++) {
        tp_bytes input = formats[i]->is_text ? tp_str_as_bytes(text) : blob->bytes;
        if (input.size && formats[i]->sniff(input)) {
            TP_AUTO_BUILDER builder = {.profile = out, .context = reader->context};
            TP_TRY(formats[i]->read(&with_blob, input, &builder));
            return tp_check_expansion_as_text(reader->context, out);
        }
    }
    TP_TRY(tp_explain_not_a_profile(blob->bytes));
    return tp_error_new(TP_ERR_MALFORMED, "unrecognized profile format: it is not profile.proto, perf.data, "
                                          "nor any other format that trueprof reads");
}
