// SPDX-License-Identifier: Apache-2.0
// named_frames.c - keeps one location for each function and line.
#include "formats/named_frames.h"

#include "base/buffer.h"

void tp_named_frames_free(tp_named_frames *frames)
{
    tp_map_free(&frames->locations);
}

tp_error *tp_named_frames_locate(tp_named_frames *frames, uint32_t function, uint64_t line, uint32_t *location)
{
    line = line <= UINT32_MAX ? line : 0;
    uint64_t key = (uint64_t)function << 32 | line;
    *location = tp_map_get(&frames->locations, key);
    if (*location != TP_NONE)
        return NULL;
    tp_line only = {.function = function, .line = (int64_t)line};
    tp_location unmapped = {.mapping = TP_NONE, .origin.region = TP_NONE};
    TP_TRY(tp_builder_add_location(frames->into, unmapped, &only, 1, location));
    TP_TRY_ALLOC(tp_map_put(&frames->locations, key, *location));
    return NULL;
}

// Only a function with a system name is demangled.
static tp_error *verbatim_function(tp_builder *into, tp_str name, tp_str file, uint32_t *index)
{
    tp_function function = {0};
    TP_TRY(tp_builder_string(into, name, &function.name));
    TP_TRY(tp_builder_string(into, file, &function.file));
    return tp_builder_function(into, function, index);
}

tp_error *tp_named_frames_verbatim(tp_named_frames *frames, tp_str name, tp_str file, uint64_t line, uint32_t *location)
{
    uint32_t function;
    TP_TRY(verbatim_function(frames->into, name, file, &function));
    return tp_named_frames_locate(frames, function, line, location);
}

tp_error *tp_unnamed_function(tp_builder *into, tp_str module_path, uint32_t *function)
{
    size_t slash = tp_str_find_last_byte(module_path, '/');
    tp_str base = slash < module_path.size ? tp_str_skip(module_path, slash + 1) : module_path;
    TP_AUTO_BUFFER name = {0};
    tp_put_char(&name, '[');
    tp_put(&name, base.size ? base : TP_STR("unknown"));
    tp_put_char(&name, ']');
    TP_TRY(tp_buffer_finish(&name));
    return verbatim_function(into, tp_buffer_str(&name), TP_STR(""), function);
}

tp_error *tp_native_function(tp_builder *into, tp_string_id name, tp_string_id file, uint32_t *function)
{
    // Shortening drops what is in angle brackets, which in Rust's "<Cart as Clone>::clone" is the type.
    tp_str text = tp_profile_string(into->profile, name);
    bool is_rust = tp_str_starts_with(text, "<") || tp_str_contains(text, "::<impl ");
    tp_function added = {.name = name, .system_name = is_rust ? 0 : name, .file = file};
    // Shortening knows a name for C++ by its scope or its template, which "parse(int)" lacks.
    tp_str before = tp_str_head(text, tp_str_find_byte(text, '('));
    if (before.size && before.size < text.size && !tp_str_has_byte(before, ':') && !tp_str_has_byte(before, '<'))
        TP_TRY(tp_builder_string(into, before, &added.name));
    return tp_builder_function(into, added, function);
}
