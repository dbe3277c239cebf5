// SPDX-License-Identifier: Apache-2.0
// memory_map.c - reads the entries of a memory map into regions, as they were recorded.
#include "formats/legacy/memory_map.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/sort.h"
#include "formats/legacy/header.h"
#include "formats/range_index.h"

enum { MAX_VARIABLES = 64, MAX_EXPANSION = 4096 };

typedef struct {
    uint64_t start, limit, offset;
    tp_str path, build_id;
    tp_recorded_inode file;
    bool executable, is_from_proc, is_deleted;
} map_entry;

typedef struct {
    tp_str name, value;
} variable;

typedef struct {
    tp_builder *into;
    tp_arena arena;
    tp_buffer expanded;
    variable variables[MAX_VARIABLES];
    size_t variable_count;
    bool is_from_proc, has_stack;
} map_reader;

static void map_reader_free(map_reader *reader)
{
    tp_arena_release(&reader->arena);
    tp_buffer_free(&reader->expanded);
}

static bool is_hex(tp_str word)
{
    return tp_consists_of(word, "0123456789abcdefABCDEF");
}

static bool eat_address(tp_str *text, uint64_t *address)
{
    tp_eat_token(text, "0x");
    return tp_str_eat_uint(text, 16, address);
}

// "[OFFSET] MAJOR:MINOR INODE [PATH]"
static bool parse_proc_fields(tp_str rest, map_entry *entry)
{
    uint64_t offset = 0, number, device[2];
    tp_str word, major, minor;
    if (!tp_str_next_word(&rest, &word) || (tp_parse_uint(word, 16, &offset) && !tp_str_next_word(&rest, &word)))
        return false;
    if (!tp_str_cut(word, ":", &major, &minor) || !tp_parse_uint(major, 16, &device[0]) ||
        !tp_parse_uint(minor, 16, &device[1]) || !tp_str_next_word(&rest, &word))
        return false;
    // Some writers print the inode as a signed number.
    bool is_negative = tp_str_eat(&word, "-");
    if (!tp_parse_uint(word, 10, &number))
        return false;
    entry->offset = offset;
    entry->file =
        (tp_recorded_inode){.inode = is_negative ? -number : number, .device = TP_DEVICE(device[0], device[1])};
    entry->path = tp_str_trim(rest);
    entry->is_from_proc = true;
    return true;
}

// "[PATH] [(@OFFSET)] [BUILD_ID]"
static void parse_brief_fields(tp_str rest, map_entry *entry)
{
    tp_str after, word;
    if (tp_str_cut(rest, " (@", &entry->path, &after) && tp_str_eat_uint(&after, 16, &entry->offset) &&
        tp_str_eat(&after, ")")) {
        if (tp_str_next_word(&after, &word) && is_hex(word))
            entry->build_id = word;
    } else {
        entry->path = rest = tp_str_trim(rest);
        size_t last = rest.size;
        while (last > 0 && !tp_is_blank(rest.data[last - 1]))
            last--;
        if (last > 0 && is_hex(tp_str_skip(rest, last))) {
            entry->path = tp_str_head(rest, last);
            entry->build_id = tp_str_skip(rest, last);
        }
    }
    entry->path = tp_str_trim(entry->path);
}

static bool parse_entry(tp_str line, map_entry *entry)
{
    *entry = (map_entry){.executable = true};
    if (!eat_address(&line, &entry->start))
        return false;
    tp_eat_token(&line, "-");
    if (!eat_address(&line, &entry->limit))
        return false;
    tp_str_eat(&line, ":");
    if (line.size && !tp_is_blank(line.data[0]))
        return false;
    tp_str rest = line, permissions;
    if (tp_str_next_word(&rest, &permissions) && permissions.size <= 4 && tp_consists_of(permissions, "-rwxps")) {
        entry->executable = tp_str_contains(permissions, "x");
        line = rest;
    }
    if (!parse_proc_fields(line, entry))
        parse_brief_fields(line, entry);
    entry->is_deleted = tp_str_eat_suffix(&entry->path, " (deleted)");
    return true;
}

// pprof: of two variables that fit, the one that was defined first wins.
static const variable *variable_at(const map_reader *reader, tp_str text)
{
    for (size_t i = 0; i < reader->variable_count; i++)
        if (tp_str_equal(tp_str_head(text, reader->variables[i].name.size), reader->variables[i].name))
            return &reader->variables[i];
    return NULL;
}

static tp_error *expand_variables(map_reader *reader, tp_str *line)
{
    if (reader->variable_count == 0)
        return NULL;
    tp_buffer *out = &reader->expanded;
    out->size = 0;
    tp_str rest = *line;
    for (tp_str before, after; tp_str_cut(rest, "$", &before, &after);) {
        const variable *found = variable_at(reader, after);
        tp_put(out, before);
        tp_put(out, found ? found->value : TP_STR("$"));
        rest = tp_str_skip(after, found ? found->name.size : 0);
        if (out->size > line->size + MAX_EXPANSION)
            return tp_error_new(TP_ERR_MALFORMED, "the memory map's variables expand to more than a path can hold");
    }
    tp_put(out, rest);
    *line = tp_buffer_str(out);
    return tp_buffer_finish(out);
}

static tp_error *define_variable(map_reader *reader, tp_str line)
{
    tp_str name, value;
    if (reader->variable_count == MAX_VARIABLES || !tp_str_contains(line, "=") || line.size > MAX_EXPANSION)
        return NULL;
    TP_TRY_ALLOC(line.data = tp_arena_string(&reader->arena, line));
    tp_str_cut(line, "=", &name, &value);
    reader->variables[reader->variable_count++] = (variable){tp_str_trim(name), tp_str_trim(value)};
    return NULL;
}

static tp_error *add_region(map_reader *reader, const map_entry *entry)
{
    tp_region region = {.start = entry->start,
                        .limit = entry->limit,
                        .offset = entry->offset,
                        .file = entry->file,
                        .executable = entry->executable,
                        .is_deleted = entry->is_deleted};
    TP_TRY(tp_builder_string(reader->into, entry->path, &region.path));
    if (entry->build_id.size) {
        char *id = tp_arena_string(&reader->arena, entry->build_id);
        TP_TRY_ALLOC(id);
        for (char *digit = id; *digit; digit++)
            *digit |= 0x20; // lower case, for a hex digit
        TP_TRY(tp_builder_string(reader->into, tp_str_of(id), &region.build_id));
    }
    reader->is_from_proc |= entry->is_from_proc;
    reader->has_stack |= tp_str_starts_with(entry->path, "[stack");
    return tp_builder_add_region(reader->into, region, NULL);
}

static tp_error *read_line(map_reader *reader, const tp_lines *lines)
{
    tp_str line = tp_without_log_prefix(lines->line);
    map_entry entry;
    TP_TRY(tp_check_cancelled(reader->into->context));
    TP_TRY(tp_refuse_second_profile(lines));
    TP_TRY(tp_lines_locate(lines, expand_variables(reader, &line)));
    if (parse_entry(line, &entry))
        return tp_lines_locate(lines, add_region(reader, &entry));
    return define_variable(reader, line);
}

// Also counts the locations that lie above every region.
static tp_error *place_origins(tp_profile *profile, size_t *above_all)
{
    TP_AUTO_FREE tp_range_index ranges = {0};
    uint64_t top = 0;
    for (uint32_t i = 0; i < profile->regions.count; i++) {
        const tp_region *region = &profile->regions.items[i];
        TP_TRY(tp_range_index_add(&ranges, region->start, region->limit, i));
        top = TP_MAX(top, region->limit);
    }
    tp_range_index_sort(&ranges);
    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_origin *origin = &profile->locations.items[i].origin;
        origin->region = tp_range_index_find(&ranges, origin->address);
        *above_all += origin->address >= top && origin->address != UINT64_MAX;
    }
    return NULL;
}

tp_error *tp_memory_map_read(const tp_read_context *reading, tp_lines *lines, tp_builder *into)
{
    TP_CLEANUP(map_reader_free) map_reader reader = {.into = into};
    while (tp_lines_next(lines))
        TP_TRY(read_line(&reader, lines));
    TP_TRY(tp_mappings_from_regions(into));
    if (into->profile->regions.count == 0)
        TP_TRY(tp_builder_add_region(into, (tp_region){.limit = UINT64_MAX, .executable = true}, NULL));
    size_t above_all = 0;
    TP_TRY(place_origins(into->profile, &above_all));
    // The kernel lists a map by address, with the stack above all code.
    if (reader.is_from_proc && !reader.has_stack && above_all)
        return tp_note_cut_short(reading, into,
                                 "the memory map seems cut short (truncated): %zu addresses lie beyond its last entry",
                                 above_all);
    return NULL;
}
