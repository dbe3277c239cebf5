// SPDX-License-Identifier: Apache-2.0
// v8.c - reads V8's .cpuprofile: a call tree, and the node that was running at each sample.
#include <math.h>

#include "formats/lines.h"
#include "formats/v8/document.h"
#include "profile/expansion.h"

enum { PREAMBLE_SIZE = 256 << 10, SNIFFED_SIZE = 4096 };

// What a node became. Each is TP_NONE until it is needed.
typedef struct {
    uint32_t location, sample;
} node_use;

// The location that a function's name last stood for, and nearly always the only one.
typedef struct {
    tp_string_id file;
    uint32_t line, column;
    uint32_t location_plus_one;
} name_use;

typedef struct {
    const tp_read_context *source;
    tp_builder *into;
    tp_v8_document document;
    TP_VEC(node_use) uses;
    TP_VEC(name_use) names; // by string
    tp_map locations;       // by function and column
    tp_u32_vec stack;
    uint64_t walked; // the frames of all stacks so far
    tp_buffer text, path;
} v8_reader;

static void v8_reader_free(v8_reader *reader)
{
    tp_v8_document_free(&reader->document);
    tp_vec_free(&reader->uses);
    tp_vec_free(&reader->names);
    tp_map_free(&reader->locations);
    tp_vec_free(&reader->stack);
    tp_buffer_free(&reader->text);
    tp_buffer_free(&reader->path);
}

// Told by the members that the object starts with; heap profiles and traces share some of them.
static bool is_cpu_profile(tp_str object)
{
    tp_str start = tp_str_head(object, SNIFFED_SIZE);
    if (tp_str_contains(start, "\"selfSize\"") || tp_str_contains(start, "\"node_fields\"") ||
        tp_str_contains(start, "\"traceEvents\""))
        return false;
    if (tp_str_contains(start, "\"nodes\"") || tp_str_contains(start, "\"head\""))
        return tp_str_contains(start, "\"functionName\"") || tp_str_contains(start, "\"startTime\"");
    bool has_long_list = tp_str_contains(start, "\"samples\"") || tp_str_contains(start, "\"timeDeltas\"");
    return has_long_list && tp_str_contains(object, "\"functionName\"");
}

// The input from the first line that opens a profile; empty if there is none.
static tp_str find_document(tp_bytes input)
{
    tp_str text = tp_bytes_as_str(input);
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(tp_str_head(text, PREAMBLE_SIZE))); tp_lines_next(&lines);) {
        if (lines.line.data[0] != '{')
            continue;
        // An object that closes on its own line may be a log line; one that stays open is the file's last chance.
        bool closes = !lines.unended && tp_str_ends_with(lines.line, "}");
        tp_str rest = tp_str_skip(text, (size_t)(lines.line.data - text.data));
        if (is_cpu_profile(closes ? lines.line : rest))
            return rest;
        if (!closes)
            break;
    }
    return TP_STR("");
}

// *text lasts until the next call.
static tp_error *unescape(v8_reader *reader, tp_str *text)
{
    reader->text.size = 0;
    tp_json_unescape(&reader->text, *text);
    *text = tp_buffer_str(&reader->text);
    return tp_buffer_finish(&reader->text);
}

// A file: URL becomes a path, so that listings find the source.
static tp_error *intern_script(v8_reader *reader, tp_str url, tp_string_id *id)
{
    if (!tp_str_eat(&url, "file://"))
        return tp_builder_string(reader->into, url, id);
    reader->path.size = 0;
    for (tp_str before, after; tp_str_cut(url, "%", &before, &after);) {
        uint64_t byte = 0;
        bool is_escape = after.size >= 2 && tp_parse_uint(tp_str_head(after, 2), 16, &byte);
        tp_put(&reader->path, before);
        tp_put_char(&reader->path, (char)(is_escape ? byte : '%'));
        url = tp_str_skip(after, is_escape ? 2 : 0);
    }
    tp_put(&reader->path, url);
    TP_TRY(tp_buffer_finish(&reader->path));
    return tp_builder_string(reader->into, tp_buffer_str(&reader->path), id);
}

static tp_error *find_location(v8_reader *reader, tp_function function, tp_v8_node node, uint32_t *index)
{
    tp_line line = {.line = node.line, .column = node.column};
    TP_TRY(tp_builder_function(reader->into, function, &line.function));
    uint64_t key = (uint64_t)line.function << 32 | node.column;
    *index = tp_map_get(&reader->locations, key);
    if (*index != TP_NONE)
        return NULL;
    tp_location location = {.mapping = TP_NONE, .origin.region = TP_NONE};
    TP_TRY(tp_builder_add_location(reader->into, location, &line, 1, index));
    TP_TRY_ALLOC(tp_map_put(&reader->locations, key, *index));
    return NULL;
}

// The function gets no system name: JavaScript's names are not for demangling.
static tp_error *locate(v8_reader *reader, tp_v8_node node, uint32_t *index)
{
    tp_function function = {.start_line = node.line};
    TP_TRY(unescape(reader, &node.name));
    TP_TRY(tp_builder_string(reader->into, node.name.size ? node.name : TP_STR("(anonymous)"), &function.name));
    TP_TRY(unescape(reader, &node.url));
    TP_TRY(intern_script(reader, node.url, &function.file));
    if (function.name >= reader->names.count)
        TP_TRY_ALLOC(tp_vec_append(&reader->names, NULL, function.name + 1 - reader->names.count));
    name_use *last = &reader->names.items[function.name];
    *index = last->location_plus_one - 1;
    if (*index != TP_NONE && last->file == function.file && last->line == node.line && last->column == node.column)
        return NULL;
    TP_TRY(find_location(reader, function, node, index));
    *last = (name_use){function.file, node.line, node.column, *index + 1};
    return NULL;
}

static tp_error *add_empty_sample(v8_reader *reader, uint32_t leaf)
{
    const tp_v8_node *nodes = reader->document.nodes.items;
    TP_TRY(tp_check_cancelled(reader->source->context));
    reader->stack.count = 0;
    for (uint32_t at = leaf; at != TP_NONE; at = nodes[at].parent) {
        if (at != leaf && nodes[at].parent == TP_NONE && tp_str_is(nodes[at].name, "(root)"))
            break;
        if (reader->stack.count == reader->uses.count)
            return tp_error_new(TP_ERR_MALFORMED, "the nodes form a cycle, not a tree");
        uint32_t *location = &reader->uses.items[at].location;
        if (*location == TP_NONE)
            TP_TRY(locate(reader, nodes[at], location));
        TP_TRY_ALLOC(tp_vec_push(&reader->stack, *location));
    }
    // A tree's stacks can be far larger than the tree. Those that repeat an earlier one cost as much time.
    reader->walked += reader->stack.count;
    TP_TRY(tp_check_expansion_in_memory(reader->source->context, reader->into->profile,
                                        reader->walked * sizeof(uint32_t)));
    const int64_t zero = 0;
    tp_new_sample sample = {reader->stack.items, reader->stack.count, TP_NONE, &zero};
    return tp_builder_sum_sample(reader->into, sample, &reader->uses.items[leaf].sample);
}

static tp_error *count_hits(v8_reader *reader, uint32_t node, int64_t hits)
{
    if (reader->uses.items[node].sample == TP_NONE)
        TP_TRY(add_empty_sample(reader, node));
    int64_t *count = &reader->into->profile->values.items[reader->uses.items[node].sample];
    return __builtin_add_overflow(*count, hits, count) ? tp_error_new(TP_ERR_MALFORMED, "\"hitCount\" overflows")
                                                       : NULL;
}

static int64_t nanos_of(double micros)
{
    return fabs(micros) < 0x1p62 / 1000 ? llround(micros) * 1000 : 0;
}

static tp_error *read_samples(v8_reader *reader, double start_micros)
{
    const tp_v8_document *document = &reader->document;
    tp_v8_list samples = document->samples, times = document->is_nested ? document->timestamps : document->time_deltas;
    bool keeps_times = reader->source->wants_shares && times.count == samples.count;
    reader->into->profile->has_event_times = keeps_times;
    for (double micros = start_micros; tp_json_next_item(&samples.items);) {
        const int64_t one = 1;
        uint32_t node;
        TP_TRY(tp_v8_find_node(document, tp_json_read_number(&samples.items), "samples", &node));
        TP_TRY(count_hits(reader, node, one));
        if (!keeps_times || !tp_json_next_item(&times.items))
            continue;
        micros = tp_json_read_number(&times.items).value + (document->is_nested ? 0 : micros);
        TP_TRY(tp_builder_add_share(reader->into, (tp_share){nanos_of(micros), reader->uses.items[node].sample}, &one));
    }
    return tp_json_reader_check(&times.items);
}

// For a profile that was recorded without its list of samples.
static tp_error *read_hit_counts(v8_reader *reader)
{
    for (uint32_t i = 0; i < reader->uses.count; i++)
        if (reader->document.nodes.items[i].hits > 0)
            TP_TRY(count_hits(reader, i, reader->document.nodes.items[i].hits));
    return NULL;
}

static tp_error *read_v8(const tp_read_context *source, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(v8_reader_free) v8_reader reader = {.source = source, .into = into};
    const tp_v8_document *document = &reader.document;
    tp_json_reader json = {source->context, tp_bytes_as_str(input), .at = input.size - find_document(input).size};
    TP_TRY(tp_v8_parse(json, &reader.document));
    for (size_t i = 0; i < document->nodes.count; i++)
        TP_TRY_ALLOC(tp_vec_push(&reader.uses, (node_use){TP_NONE, TP_NONE}));

    TP_TRY(tp_builder_add_sample_type(into, "samples", "count"));
    TP_TRY(tp_builder_value_type(into, "samples", "count", &into->profile->period_type));
    into->profile->period = 1;
    double unit = document->is_nested ? 1e6 : 1; // the clock is monotonic, so there is no date to show
    double start = unit * document->start_time, end = unit * document->end_time;
    into->profile->duration_nanos = end > start ? nanos_of(end - start) : 0;
    return document->samples.count ? read_samples(&reader, start) : read_hit_counts(&reader);
}

static tp_match sniff_v8(tp_bytes input)
{
    return find_document(input).size > 0 ? TP_MATCH_LIKELY : TP_MATCH_NONE;
}

const tp_format tp_format_v8 = {.name = "v8", .is_text = true, .sniff = sniff_v8, .read = read_v8};
