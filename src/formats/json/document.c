// SPDX-License-Identifier: Apache-2.0
// document.c - walks a document's outermost members until one shows its format.
#include "formats/json/document.h"

#include "formats/lines.h"

enum {
    PREAMBLE_SIZE = 256 << 10,
    SNIFFED_SIZE = 256 << 20, // a recording's markers or source maps may come before the member that tells
    NODE_SIZE = 4096,
    TREE_SIZE = 1 << 20, // with sorted members, the whole way down to a leaf comes before the first cost
    SNIFFED_EVENTS = 8,
    WRAPPERS = 2,
};

// At this depth skipping allocates nothing.
static const tp_context sniffing = {.limits.nesting = 64};

static tp_str text_ahead(const tp_json_reader *json, size_t size)
{
    return tp_str_head(tp_str_skip(json->text, json->at), size);
}

// Consumes an object as far as the first of these members.
static bool find_member(tp_json_reader *json, const char *const *names)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key); tp_json_skip(json))
        if (tp_str_is_any(key, names))
            return true;
    return false;
}

static bool is_object_with(tp_json_reader json, const char *name, const char *other_name)
{
    return find_member(&json, (const char *const[]){name, other_name, NULL});
}

static bool is_list_with(tp_json_reader json, size_t items, const char *name, const char *other_name)
{
    for (bool is_list = tp_json_enter(&json, '['); is_list && items-- && tp_json_next_item(&json);)
        if (find_member(&json, (const char *const[]){name, other_name, NULL}))
            return true;
    return false;
}

static tp_document_kind kind_of_tree(const tp_json_reader *json)
{
    if (!tp_str_contains(text_ahead(json, TREE_SIZE), "\"functionName\""))
        return TP_DOCUMENT_UNKNOWN;
    return tp_str_contains(text_ahead(json, TREE_SIZE), "\"selfSize\":") ? TP_DOCUMENT_V8_HEAP : TP_DOCUMENT_V8_CPU;
}

static tp_document_kind kind_by_member(tp_str key, tp_json_reader value)
{
    if (tp_str_is(key, "traceEvents") || (tp_str_is(key, "stackFrames") && tp_json_peek(&value) == '{'))
        return TP_DOCUMENT_CHROME_TRACE;
    if (tp_str_is(key, "head"))
        return kind_of_tree(&value);
    if (tp_str_is(key, "timeDeltas") ||
        (tp_str_is(key, "nodes") && tp_str_contains(text_ahead(&value, NODE_SIZE), "\"functionName\"")))
        return TP_DOCUMENT_V8_CPU;
    if (tp_str_is(key, "meta") && is_object_with(value, "interval", "preprocessedProfileVersion") &&
        is_object_with(value, "version", "preprocessedProfileVersion"))
        return TP_DOCUMENT_FIREFOX;
    if ((tp_str_is(key, "$schema") && tp_str_contains(tp_json_read_string(&value), "speedscope")) ||
        (tp_str_is(key, "shared") && is_object_with(value, "frames", NULL)) ||
        (tp_str_is(key, "profiles") && is_list_with(value, 1, "startValue", "unit")))
        return TP_DOCUMENT_SPEEDSCOPE;
    return TP_DOCUMENT_UNKNOWN;
}

// The inspector's replies wrap a profile in "result" and "profile", and Firefox's old developer tools in "profile".
static tp_document_kind kind_of(tp_str text)
{
    tp_json_reader json = {.context = &sniffing, .text = tp_str_head(text, SNIFFED_SIZE)};
    if (tp_json_peek(&json) == '[')
        return is_list_with(json, SNIFFED_EVENTS, "ph", NULL) ? TP_DOCUMENT_CHROME_TRACE : TP_DOCUMENT_UNKNOWN;
    tp_document_kind kind = TP_DOCUMENT_UNKNOWN;
    for (size_t depth = tp_json_enter(&json, '{'); depth && !kind;) {
        tp_str key;
        if (!tp_json_next_member(&json, &key))
            depth--;
        else if (depth <= WRAPPERS && (tp_str_is(key, "result") || tp_str_is(key, "profile")))
            depth += tp_json_enter(&json, '{');
        else if (!(kind = kind_by_member(key, json)))
            tp_json_defer(&json);
    }
    return kind;
}

static bool opens_document(tp_str line)
{
    tp_str inside = tp_str_trim(tp_str_head(tp_str_skip(line, 1), NODE_SIZE));
    return line.data[0] == '{' || (line.data[0] == '[' && (!inside.size || inside.data[0] == '{'));
}

static tp_document_kind find_document(tp_bytes input, size_t *offset)
{
    tp_str text = tp_bytes_as_str(input);
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(tp_str_head(text, PREAMBLE_SIZE))); tp_lines_next(&lines);) {
        if (!opens_document(lines.line))
            continue;
        // A value that closes on its own line may be a log line; one that stays open is the file's last chance.
        bool closes = !lines.unended && tp_str_ends_with(lines.line, lines.line.data[0] == '{' ? "}" : "]");
        *offset = (size_t)(lines.line.data - text.data);
        tp_document_kind kind = kind_of(closes ? lines.line : tp_str_skip(text, *offset));
        if (kind)
            return kind;
        if (!closes)
            break;
    }
    *offset = 0;
    return TP_DOCUMENT_UNKNOWN;
}

tp_match tp_document_sniff(tp_bytes input, tp_document_kind kind)
{
    size_t offset;
    if (find_document(input, &offset) != kind)
        return TP_MATCH_NONE;
    return offset ? TP_MATCH_LIKELY : TP_MATCH_SURE;
}

tp_json_reader tp_document_open(const tp_read_context *reader, tp_bytes input)
{
    tp_json_reader json = {.context = reader->context, .text = tp_bytes_as_str(input)};
    find_document(input, &json.at);
    return json;
}

tp_error *tp_document_close(const tp_read_context *reader, tp_json_reader *json)
{
    TP_TRY(tp_json_reader_check(json));
    if (!tp_json_at_end(json))
        return tp_error_new(TP_ERR_MALFORMED,
                            "offset %zu: more follows the profile, as when two profiles are joined (concatenated) into "
                            "one file; keep them in separate files and name both to merge them",
                            json->at);
    tp_blob_drop_pages(reader->blob, tp_str_as_bytes(json->text));
    return NULL;
}
