// SPDX-License-Identifier: Apache-2.0
// bpftrace.c - reads the maps that bpftrace prints.
#include "formats/stack_counts/bpftrace.h"

enum { MAX_MAPS = 64 };

// Consumes "@NAME[" and gives "@NAME".
static bool eat_map(tp_str *line, tp_str *name)
{
    tp_str rest = *line;
    tp_str_eat(&rest, "^C");
    size_t size = 1;
    while (size < rest.size && (tp_is_alphanumeric(rest.data[size]) || rest.data[size] == '_'))
        size++;
    if (size >= rest.size || rest.data[0] != '@' || rest.data[size] != '[')
        return false;
    *name = tp_str_head(rest, size);
    *line = tp_str_skip(rest, size + 1);
    return true;
}

bool tp_bpftrace_opens_stack(tp_str line)
{
    tp_str name;
    return eat_map(&line, &name) && (line.size == 0 || tp_str_ends_with(line, ","));
}

// Splits "KEYS]: VALUE".
static bool take_value(tp_str *keys, tp_str *value)
{
    size_t colon = tp_str_find_last_byte(*keys, ':');
    if (colon == 0 || colon == keys->size || keys->data[colon - 1] != ']')
        return false;
    *value = tp_str_trim(tp_str_skip(*keys, colon + 1));
    keys->size = colon - 1;
    return true;
}

static bool holds_keys(tp_str line)
{
    return line.data[0] == ',' || line.data[0] == ']';
}

// Finds the maps that have stacks and plain numbers. Others hold a script's own state, or histograms.
static tp_error *find_maps(tp_lines lines, const tp_read_context *reader, tp_strings *maps)
{
    tp_str open = {0}, skipped = {0}, value;
    while (tp_lines_next(&lines)) {
        tp_str line = lines.line;
        int64_t count;
        tp_string_id id;
        if (tp_bpftrace_opens_stack(line)) {
            eat_map(&line, &open);
        } else if (open.size && holds_keys(line) && take_value(&line, &value)) {
            if (tp_parse_stack_count(value, &count))
                TP_TRY(tp_strings_intern(maps, open, &id));
            else if (!lines.unended)
                skipped = open;
            open.size = 0;
        }
        if (maps->texts.count > MAX_MAPS)
            return tp_error_new(TP_ERR_UNSUPPORTED, "line %zu: more than %d maps have stacks", lines.number, MAX_MAPS);
    }
    if (maps->texts.count == 0 && !skipped.size)
        return tp_error_new(TP_ERR_MALFORMED, "line %zu: the file is cut short: no stack has its count", lines.number);
    if (maps->texts.count == 0)
        return tp_error_new(TP_ERR_UNSUPPORTED, "the map %.*s has no plain number for a stack; use count() or sum()",
                            TP_STR_ARGS(skipped));
    if (skipped.size)
        tp_warn(reader->context, "%s: the map %.*s is left out: it has no plain number for a stack", reader->name,
                TP_STR_ARGS(skipped));
    return NULL;
}

// Maps count different things, so each of several is a sample type.
static tp_error *add_columns(const tp_strings *maps, tp_builder *into)
{
    for (size_t i = 0; i < maps->texts.count; i++) {
        const char *name = maps->texts.items[i].data + 1;
        TP_TRY(tp_builder_add_sample_type(into, maps->texts.count > 1 && *name ? name : "samples", "count"));
    }
    into->profile->default_sample_type = into->profile->sample_types.items[0].type;
    return NULL;
}

static tp_error *add_keys(tp_stack_entry *entry, tp_str keys)
{
    tp_stack_entry_end_stack(entry);
    for (tp_str key; tp_str_next_item(&keys, ',', &key);)
        TP_TRY(tp_stack_entry_add_key(entry, tp_str_trim(key)));
    return NULL;
}

static tp_error *unfinished(const tp_lines *lines, tp_stack_entry *entry)
{
    tp_stack_entry_clear(entry);
    if (tp_builder_input(entry->into)->is_cut_short)
        return NULL;
    return tp_note_cut_short(entry->reader, entry->into,
                             "the profile is cut short (truncated): the stack before line %zu has no count",
                             lines->number + !lines->line.size);
}

tp_error *tp_bpftrace_read(tp_lines lines, tp_stack_entry *entry)
{
    TP_CLEANUP(tp_strings_free) tp_strings maps = {0};
    TP_TRY(find_maps(lines, entry->reader, &maps));
    TP_TRY(add_columns(&maps, entry->into));
    uint32_t map = TP_NONE; // of the open entry, if it is read
    bool ends_in_opening = false;
    while (tp_lines_next(&lines)) {
        tp_str line = lines.line, name, value;
        bool opens = eat_map(&line, &name);
        ends_in_opening = lines.unended && !opens && line.data[0] == '@' && !tp_str_has_byte(line, ':');
        if (opens && map != TP_NONE)
            TP_TRY(unfinished(&lines, entry));
        if (opens)
            map = tp_strings_find(&maps, name);
        if (map == TP_NONE)
            continue;
        if (!opens && !holds_keys(line)) {
            TP_TRY(tp_lines_locate(&lines, tp_stack_entry_add_frame(entry, line)));
            continue;
        }
        bool closes = take_value(&line, &value);
        TP_TRY(tp_lines_locate(&lines, add_keys(entry, line)));
        int64_t count;
        if (!closes || !tp_parse_stack_count(value, &count))
            continue;
        TP_TRY(tp_stack_entry_add_sample(entry, &lines, map - 1, count));
        map = TP_NONE;
    }
    return map != TP_NONE || ends_in_opening ? unfinished(&lines, entry) : NULL;
}
