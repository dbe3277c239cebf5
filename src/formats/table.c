// SPDX-License-Identifier: Apache-2.0
// table.c - the formats that are read, told apart by content.
#include "base/buffer.h"
#include "base/compress.h"
#include "formats/format.h"
#include "formats/goroutines/goroutines.h"
#include "formats/not_a_profile.h"
#include "profile/expansion.h"

// ROW(name) stands for tp_format_name. Of formats that are equally sure of an input, the first one reads it.
#define FORMATS(ROW)    \
    ROW(perf)           \
    ROW(memprof)        \
    ROW(jfr)            \
    ROW(legacy_cpu)     \
    ROW(proto)          \
    ROW(heaptrack)      \
    ROW(massif)         \
    ROW(dhat)           \
    ROW(symbol_section) \
    ROW(jemalloc)       \
    ROW(go_text)        \
    ROW(legacy_heap)    \
    ROW(threads)        \
    ROW(java)           \
    ROW(contention)     \
    ROW(v8)             \
    ROW(v8_heap)        \
    ROW(chrome_trace)   \
    ROW(speedscope)     \
    ROW(firefox)        \
    ROW(stack_counts)   \
    ROW(perf_script)    \
    ROW(goroutines)     \
    ROW(folded)

#define DECLARE(name) extern const tp_format tp_format_##name;
#define REFER(name) &tp_format_##name,
FORMATS(DECLARE)
static const tp_format *const formats[] = {FORMATS(REFER)};

tp_error *tp_format_find(const char *name, const tp_format **out)
{
    TP_AUTO_BUFFER names = {0};
    for (size_t i = 0; i < TP_COUNT_OF(formats); i++) {
        if (strcmp(formats[i]->name, name) == 0) {
            *out = formats[i];
            return NULL;
        }
        tp_printf(&names, "%s%s", i ? ", " : "", formats[i]->name);
    }
    TP_TRY(tp_buffer_finish(&names));
    return tp_error_new(TP_ERR_USAGE, "unknown input format \"%s\"; the formats are %.*s", name,
                        TP_STR_ARGS(tp_buffer_str(&names)));
}

static tp_bytes input_for(const tp_format *format, tp_bytes bytes)
{
    tp_str text = tp_bytes_as_str(bytes);
    tp_str_eat_bom(&text);
    return format->is_text ? tp_str_as_bytes(text) : bytes;
}

const tp_format *tp_format_of(tp_bytes bytes, tp_match *how_sure)
{
    const tp_format *surest = NULL;
    tp_match best = TP_MATCH_NONE;
    for (size_t i = 0; i < TP_COUNT_OF(formats) && best < TP_MATCH_SURE; i++) {
        if (surest && !surest->is_text && formats[i]->is_text)
            continue; // a binary format has seen bytes that no text has, and text formats search far for their headers
        tp_bytes input = input_for(formats[i], bytes);
        tp_match match = input.size ? formats[i]->sniff(input) : TP_MATCH_NONE;
        if (match > best) {
            best = match;
            surest = formats[i];
        }
    }
    if (how_sure)
        *how_sure = best;
    return surest;
}

// Makes the blob hold all of the input's content, unless that is a perf.data, whose reader streams it.
static tp_error *unpack(const tp_read_context *reader, tp_blob *blob, tp_profile *out, const tp_format **format)
{
    uint8_t magic[8];
    size_t size;
    TP_TRY(tp_content_start(reader->context, blob->bytes, magic, sizeof magic, &size));
    bool streams =
        (!reader->format || reader->format == &tp_format_perf) && size && tp_format_perf.sniff((tp_bytes){magic, size});
    *format = streams ? &tp_format_perf : reader->format;
    if (!streams)
        TP_TRY(tp_blob_read_rest(reader->context, blob));
    out->input_size = blob->bytes.size;
    return streams ? NULL : tp_decompress_fully(reader->context, blob);
}

tp_error *tp_profile_read(const tp_read_context *reader, tp_blob *blob, tp_profile *out)
{
    const tp_format *format;
    TP_TRY(unpack(reader, blob, out, &format));
    format = format ? format : tp_format_of(blob->bytes, NULL);
    if (!format && tp_has_goroutines(blob->bytes))
        format = &tp_format_goroutines;
    if (!format || !input_for(format, blob->bytes).size) {
        TP_TRY(tp_explain_not_a_profile(blob->bytes));
        return tp_error_new(TP_ERR_MALFORMED, "unrecognized profile format: it is not profile.proto, perf.data, "
                                              "nor any other format that trueprof reads");
    }
    tp_read_context with_blob = *reader;
    with_blob.blob = blob;
    TP_AUTO_BUILDER builder = {.profile = out, .context = reader->context, .keeps_events = reader->keeps_events};
    TP_TRY(tp_builder_add_input(&builder));
    TP_TRY(format->read(&with_blob, input_for(format, blob->bytes), &builder));
    if (reader->format && !out->samples.count && format->is_text && !format->sniff(input_for(format, blob->bytes)))
        return tp_error_new(TP_ERR_MALFORMED, "nothing in it is in the format %s, which -input_format names",
                            format->name);
    return tp_check_expansion_as_text(reader->context, out);
}
