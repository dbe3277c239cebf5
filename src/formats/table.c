// SPDX-License-Identifier: Apache-2.0
// table.c - the formats that are read, told apart by content.
#include "base/compress.h"
#include "formats/format.h"
#include "formats/not_a_profile.h"
#include "profile/expansion.h"

// ROW(name) stands for tp_format_name. The first match wins: formats with a magic number precede those that are
// guessed.
#define FORMATS(ROW)    \
    ROW(perf)           \
    ROW(memprof)        \
    ROW(legacy_cpu)     \
    ROW(proto)          \
    ROW(symbol_section) \
    ROW(jemalloc)       \
    ROW(legacy_heap)    \
    ROW(go_count)       \
    ROW(threads)        \
    ROW(java)           \
    ROW(contention)     \
    ROW(v8)             \
    ROW(perf_script)    \
    ROW(folded)

#define DECLARE(name) extern const tp_format tp_format_##name;
#define REFER(name) &tp_format_##name,
FORMATS(DECLARE)
static const tp_format *const formats[] = {FORMATS(REFER)};

tp_error *tp_profile_read(const tp_read_context *reader, tp_blob *blob, tp_profile *out)
{
    out->input_size = blob->bytes.size;
    TP_TRY(tp_decompress_fully(reader->context, blob));
    tp_read_context with_blob = *reader;
    with_blob.blob = blob;
    tp_str text = tp_bytes_as_str(blob->bytes);
    tp_str_eat_bom(&text);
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
