// SPDX-License-Identifier: Apache-2.0
// v8.c - reads V8's .cpuprofile: a call tree, and the node that was running at each sample.
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "base/buffer.h"
#include "formats/lines.h"

enum { PREAMBLE_SIZE = 256 << 10, SNIFFED_SIZE = 4096 };

typedef struct {
    const json_t *json;
    uint32_t parent, location, sample; // each may be TP_NONE
} tree_node;

typedef struct {
    const tp_read_context *source;
    tp_builder *into;
    json_t *document;
    TP_VEC(tree_node) nodes;
    tp_map by_id, locations; // the latter by function and column
    tp_u32_vec stack;
    tp_buffer path;
    bool is_nested; // the layout before 2016, which v8-profiler still writes: lines count from 1, times are seconds
} v8_reader;

static void v8_reader_free(v8_reader *reader)
{
    json_decref(reader->document);
    tp_vec_free(&reader->nodes);
    tp_map_free(&reader->by_id);
    tp_map_free(&reader->locations);
    tp_vec_free(&reader->stack);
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

static tp_error *parse(v8_reader *reader, tp_bytes input)
{
    tp_str text = find_document(input);
    json_error_t fault;
    reader->document = json_loadb(text.data, text.size, JSON_ALLOW_NUL, &fault);
    if (reader->document)
        return NULL;
    size_t offset = input.size - text.size + (size_t)fault.position;
    if (fault.text[0] == '\0' || json_error_code(&fault) == json_error_out_of_memory)
        return tp_error_nomem();
    if (json_error_code(&fault) == json_error_end_of_input_expected)
        return tp_error_new(TP_ERR_MALFORMED,
                            "offset %zu: more follows the profile, as when two profiles are joined (concatenated) into "
                            "one file; keep them in separate files and name both to merge them",
                            offset);
    if (json_error_code(&fault) == json_error_premature_end_of_input || offset >= input.size)
        return tp_error_new(TP_ERR_MALFORMED, "offset %zu: the profile is cut short (truncated)", offset);
    return tp_error_new(TP_ERR_MALFORMED, "offset %zu: malformed JSON: %s", offset, fault.text);
}

static tp_error *add_node(v8_reader *reader, const json_t *json, uint32_t parent)
{
    const json_t *id = json_object_get(json, "id");
    uint32_t index = (uint32_t)reader->nodes.count;
    if (!json_is_integer(id) && !(reader->is_nested && json_is_object(json)))
        return tp_error_new(TP_ERR_MALFORMED, "node %" PRIu32 " of the list has no id", index + 1);
    if (json_is_integer(id)) {
        if (tp_map_get(&reader->by_id, (uint64_t)json_integer_value(id)) != TP_NONE)
            return tp_error_new(TP_ERR_MALFORMED, "two nodes have the id %lld", json_integer_value(id));
        TP_TRY_ALLOC(tp_map_put(&reader->by_id, (uint64_t)json_integer_value(id), index));
    }
    TP_TRY_ALLOC(tp_vec_push(&reader->nodes, (tree_node){json, parent, TP_NONE, TP_NONE}));
    return NULL;
}

static tp_error *find_node(const v8_reader *reader, const json_t *id, const char *list, uint32_t *index)
{
    *index = json_is_integer(id) ? tp_map_get(&reader->by_id, (uint64_t)json_integer_value(id)) : TP_NONE;
    if (*index != TP_NONE)
        return NULL;
    if (!json_is_integer(id))
        return tp_error_new(TP_ERR_MALFORMED, "\"%s\" holds something other than a node's id", list);
    return tp_error_new(TP_ERR_MALFORMED, "\"%s\" names node %lld, which does not exist", list, json_integer_value(id));
}

// A node lists its children, whole or by id, or else names its parent.
static tp_error *link_node(v8_reader *reader, uint32_t index)
{
    const json_t *json = reader->nodes.items[index].json;
    const json_t *children = json_object_get(json, "children"), *parent = json_object_get(json, "parent");
    for (size_t i = 0; i < json_array_size(children); i++) {
        if (reader->is_nested) {
            TP_TRY(add_node(reader, json_array_get(children, i), index));
            continue;
        }
        uint32_t child;
        TP_TRY(find_node(reader, json_array_get(children, i), "children", &child));
        uint32_t *its_parent = &reader->nodes.items[child].parent;
        if (*its_parent != TP_NONE && *its_parent != index)
            return tp_error_new(TP_ERR_MALFORMED, "node %lld has two parents",
                                json_integer_value(json_array_get(children, i)));
        *its_parent = index;
    }
    return json_is_integer(parent) ? find_node(reader, parent, "parent", &reader->nodes.items[index].parent) : NULL;
}

static tp_error *read_tree(v8_reader *reader, const json_t *profile)
{
    const json_t *nodes = json_object_get(profile, "nodes"), *head = json_object_get(profile, "head");
    reader->is_nested = !nodes && json_is_object(head);
    if (reader->is_nested)
        TP_TRY(add_node(reader, head, TP_NONE));
    else if (!json_is_array(nodes))
        return tp_error_new(TP_ERR_MALFORMED,
                            "this JSON document is not a V8 CPU profile: it has no list of \"nodes\"");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        TP_TRY(add_node(reader, json_array_get(nodes, i), TP_NONE));
    for (uint32_t i = 0; i < reader->nodes.count; i++)
        TP_TRY(link_node(reader, i));
    return NULL;
}

static tp_str text_member(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_string(member) ? (tp_str){json_string_value(member), json_string_length(member)} : TP_STR("");
}

// A line or a column counted from 1, or 0 if it is unknown.
static uint32_t position_member(const v8_reader *reader, const json_t *frame, const char *key)
{
    const json_t *member = json_object_get(frame, key);
    json_int_t value = json_is_integer(member) ? json_integer_value(member) : -1;
    return value < 0 || value > INT32_MAX ? 0 : (uint32_t)value + !reader->is_nested;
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

static const json_t *frame_of(const tree_node *node)
{
    const json_t *frame = json_object_get(node->json, "callFrame");
    return frame ? frame : node->json;
}

// The function gets no system name: JavaScript's names are not for demangling.
static tp_error *locate(v8_reader *reader, tree_node *node)
{
    const json_t *frame = frame_of(node);
    tp_str name = text_member(frame, "functionName");
    tp_function function = {.start_line = position_member(reader, frame, "lineNumber")};
    TP_TRY(tp_builder_string(reader->into, name.size ? name : TP_STR("(anonymous)"), &function.name));
    TP_TRY(intern_script(reader, text_member(frame, "url"), &function.file));
    tp_line line = {.line = function.start_line, .column = position_member(reader, frame, "columnNumber")};
    TP_TRY(tp_builder_function(reader->into, function, &line.function));
    uint64_t key = (uint64_t)line.function << 32 | (uint64_t)line.column;
    node->location = tp_map_get(&reader->locations, key);
    if (node->location != TP_NONE)
        return NULL;
    tp_location location = {.mapping = TP_NONE, .origin.region = TP_NONE};
    TP_TRY(tp_builder_add_location(reader->into, location, &line, 1, &node->location));
    TP_TRY_ALLOC(tp_map_put(&reader->locations, key, node->location));
    return NULL;
}

static tp_error *add_empty_sample(v8_reader *reader, uint32_t leaf)
{
    const tp_context *context = reader->source->context;
    TP_TRY(tp_check_cancelled(context));
    reader->stack.count = 0;
    for (uint32_t at = leaf; at != TP_NONE; at = reader->nodes.items[at].parent) {
        tree_node *node = &reader->nodes.items[at];
        if (at != leaf && node->parent == TP_NONE && tp_str_is(text_member(frame_of(node), "functionName"), "(root)"))
            break;
        if (reader->stack.count == reader->nodes.count)
            return tp_error_new(TP_ERR_MALFORMED, "the nodes form a cycle, not a tree");
        if (node->location == TP_NONE)
            TP_TRY(locate(reader, node));
        TP_TRY_ALLOC(tp_vec_push(&reader->stack, node->location));
    }
    // A tree's stacks can be far larger than the tree.
    TP_TRY(TP_CHECK_LIMIT(context, decompressed_size, reader->into->profile->frames.count * sizeof(uint32_t)));
    const int64_t zero = 0;
    tp_new_sample sample = {reader->stack.items, reader->stack.count, TP_NONE, &zero};
    return tp_builder_sum_sample(reader->into, sample, &reader->nodes.items[leaf].sample);
}

static tp_error *count_hits(v8_reader *reader, uint32_t node, int64_t hits)
{
    if (reader->nodes.items[node].sample == TP_NONE)
        TP_TRY(add_empty_sample(reader, node));
    int64_t *count = &reader->into->profile->values.items[reader->nodes.items[node].sample];
    return __builtin_add_overflow(*count, hits, count) ? tp_error_new(TP_ERR_MALFORMED, "\"hitCount\" overflows")
                                                       : NULL;
}

static int64_t nanos_of(double micros)
{
    return fabs(micros) < 0x1p62 / 1000 ? llround(micros) * 1000 : 0;
}

static tp_error *read_samples(v8_reader *reader, const json_t *profile, double start_micros)
{
    const json_t *samples = json_object_get(profile, "samples");
    const json_t *times = json_object_get(profile, reader->is_nested ? "timestamps" : "timeDeltas");
    bool keeps_times = reader->source->wants_shares && json_array_size(times) == json_array_size(samples);
    reader->into->profile->has_event_times = keeps_times;
    double micros = start_micros;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const int64_t one = 1;
        uint32_t node;
        TP_TRY(find_node(reader, json_array_get(samples, i), "samples", &node));
        TP_TRY(count_hits(reader, node, one));
        if (!keeps_times)
            continue;
        micros = json_number_value(json_array_get(times, i)) + (reader->is_nested ? 0 : micros);
        TP_TRY(
            tp_builder_add_share(reader->into, (tp_share){nanos_of(micros), reader->nodes.items[node].sample}, &one));
    }
    return NULL;
}

// For a profile that was recorded without its list of samples.
static tp_error *read_hit_counts(v8_reader *reader)
{
    for (uint32_t i = 0; i < reader->nodes.count; i++) {
        json_int_t hits = json_integer_value(json_object_get(reader->nodes.items[i].json, "hitCount"));
        if (hits > 0)
            TP_TRY(count_hits(reader, i, hits));
    }
    return NULL;
}

static tp_error *read_v8(const tp_read_context *source, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(v8_reader_free) v8_reader reader = {.source = source, .into = into};
    TP_TRY(parse(&reader, input));
    // The inspector's reply to Profiler.stop wraps the profile.
    const json_t *profile = reader.document;
    if (json_is_object(json_object_get(profile, "result")))
        profile = json_object_get(profile, "result");
    if (json_is_object(json_object_get(profile, "profile")))
        profile = json_object_get(profile, "profile");
    TP_TRY(read_tree(&reader, profile));

    TP_TRY(tp_builder_add_sample_type(into, "samples", "count"));
    TP_TRY(tp_builder_value_type(into, "samples", "count", &into->profile->period_type));
    into->profile->period = 1;
    double unit = reader.is_nested ? 1e6 : 1; // the clock is monotonic, so there is no date to show
    double start = unit * json_number_value(json_object_get(profile, "startTime"));
    double end = unit * json_number_value(json_object_get(profile, "endTime"));
    into->profile->duration_nanos = end > start ? nanos_of(end - start) : 0;
    if (json_array_size(json_object_get(profile, "samples")) == 0)
        return read_hit_counts(&reader);
    return read_samples(&reader, profile, start);
}

static bool sniff_v8(tp_bytes input)
{
    return find_document(input).size > 0;
}

const tp_format tp_format_v8 = {.name = "V8 CPU profile", .is_text = true, .sniff = sniff_v8, .read = read_v8};
