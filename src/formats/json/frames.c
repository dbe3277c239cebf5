// SPDX-License-Identifier: Apache-2.0
// frames.c - unescapes and interns names, and keeps one location for each list of lines.
#include "formats/json/frames.h"

#include "base/json_reader.h"
#include "object/demangle.h"

void tp_json_frames_free(tp_json_frames *frames)
{
    tp_index_free(&frames->locations);
    tp_buffer_free(&frames->text);
    tp_buffer_free(&frames->path);
}

// *text lasts until the next call.
static tp_error *unescape(tp_json_frames *frames, tp_str *text)
{
    if (!tp_str_has_byte(*text, '\\'))
        return NULL;
    frames->text.size = 0;
    tp_json_unescape(&frames->text, *text);
    *text = tp_buffer_str(&frames->text);
    return tp_buffer_finish(&frames->text);
}

tp_error *tp_json_frames_string(tp_json_frames *frames, tp_str escaped, tp_string_id *id)
{
    TP_TRY(unescape(frames, &escaped));
    return tp_builder_string(frames->builder, escaped, id);
}

// A file: URL becomes a path, so that listings find the source.
static tp_error *intern_script(tp_json_frames *frames, tp_str url, tp_string_id *id)
{
    TP_TRY(unescape(frames, &url));
    if (!tp_str_eat(&url, "file://"))
        return tp_builder_string(frames->builder, url, id);
    frames->path.size = 0;
    for (tp_str before, after; tp_str_cut(url, "%", &before, &after);) {
        uint64_t byte = 0;
        bool is_escape = after.size >= 2 && tp_parse_uint(tp_str_head(after, 2), 16, &byte);
        tp_put(&frames->path, before);
        tp_put_char(&frames->path, (char)(is_escape ? byte : '%'));
        url = tp_str_skip(after, is_escape ? 2 : 0);
    }
    tp_put(&frames->path, url);
    TP_TRY(tp_buffer_finish(&frames->path));
    return tp_builder_string(frames->builder, tp_buffer_str(&frames->path), id);
}

static bool take_last_number(tp_str *text, uint32_t *number)
{
    tp_str rest = tp_str_without_final_digits(*text);
    uint64_t value;
    if (!tp_parse_uint(tp_str_skip(*text, rest.size), 10, &value) || value > INT32_MAX ||
        !tp_str_eat_suffix(&rest, ":"))
        return false;
    *text = rest;
    *number = (uint32_t)value;
    return true;
}

bool tp_json_take_position(tp_json_function *function)
{
    uint32_t last;
    if (!take_last_number(&function->url, &last))
        return false;
    if (take_last_number(&function->url, &function->line))
        function->column = last;
    else
        function->line = last;
    return true;
}

tp_json_function tp_json_split_position(tp_str text)
{
    tp_json_function whole = {.name = text}, split = {.url = text};
    if (!tp_str_eat_suffix(&split.url, ")") || !tp_json_take_position(&split))
        return whole;
    // Both the name and the path may have brackets of their own.
    size_t at = split.url.size, depth = 1;
    while (at && depth) {
        char c = text.data[--at];
        depth += (size_t)((c == ')') - (c == '('));
    }
    split.name = tp_str_head(text, at);
    split.url = tp_str_skip(split.url, at + 1);
    // Hermes writes no blank before the bracket.
    bool is_apart = tp_str_eat_suffix(&split.name, " ");
    bool is_file = tp_str_has_byte(split.url, '/') || (is_apart && !tp_str_has_byte(split.url, ' '));
    return !depth && is_file && split.url.size ? split : whole;
}

tp_error *tp_json_frames_function(tp_json_frames *frames, tp_json_function given, uint32_t *index)
{
    if (!tp_str_equal(given.url, frames->last_url)) {
        TP_TRY(intern_script(frames, given.url, &frames->last_file));
        frames->last_url = given.url;
    }
    tp_function function = {.file = frames->last_file, .start_line = given.line};
    if (tp_json_is_anonymous(given.name) && function.file)
        return tp_builder_anonymous_function(frames->builder, function.file, given.line, given.column, index);
    TP_TRY(tp_json_frames_string(frames, given.name.size ? given.name : TP_STR("(anonymous)"), &function.name));
    // Only a name with a system name is demangled, and most names here are not of C++.
    if (tp_looks_mangled(given.name))
        function.system_name = function.name;
    return tp_builder_function(frames->builder, function, index);
}

static bool has_lines(const tp_profile *profile, const tp_location *location, const tp_line *lines, size_t count)
{
    const tp_line *known = profile->lines.items + location->first_line;
    for (size_t i = 0; i < count && location->line_count == count; i++)
        if (known[i].function != lines[i].function || known[i].line != lines[i].line ||
            known[i].column != lines[i].column)
            return false;
    return location->line_count == count;
}

tp_error *tp_json_frames_location(tp_json_frames *frames, const tp_line *lines, size_t count, uint32_t mapping,
                                  uint32_t *index)
{
    const tp_profile *profile = frames->builder->profile;
    uint64_t hash = tp_hash_mix(0, mapping);
    for (size_t i = 0; i < count; i++)
        hash = tp_hash_mix(tp_hash_mix(hash, (uint64_t)lines[i].line << 32 | lines[i].function),
                           (uint64_t)lines[i].column);
    tp_probe probe = tp_index_probe(&frames->locations, hash);
    while ((*index = tp_probe_next(&probe)) != TP_NONE) {
        const tp_location *known = &profile->locations.items[*index];
        if (known->mapping == mapping && has_lines(profile, known, lines, count))
            return NULL;
    }
    tp_location location = {.mapping = mapping, .origin.region = TP_NONE};
    TP_TRY(tp_builder_add_location(frames->builder, location, lines, count, index));
    TP_TRY_ALLOC(tp_index_add(&frames->locations, hash, *index));
    return NULL;
}

tp_error *tp_json_frames_start(tp_json_frames *frames, tp_json_function function, uint32_t *index)
{
    tp_line line = {.line = function.line, .column = function.column};
    TP_TRY(tp_json_frames_function(frames, function, &line.function));
    return tp_json_frames_location(frames, &line, 1, TP_NONE, index);
}

tp_error *tp_json_frames_line(tp_json_frames *frames, tp_json_function place, uint32_t *index)
{
    tp_line line = {.line = place.line, .column = place.column};
    if (!tp_json_is_anonymous(place.name))
        place.line = place.column = 0;
    TP_TRY(tp_json_frames_function(frames, place, &line.function));
    return tp_json_frames_location(frames, &line, 1, TP_NONE, index);
}
