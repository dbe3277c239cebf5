// SPDX-License-Identifier: Apache-2.0
// jit_map.c - finds and reads perf-PID.map.
#include "formats/perf/jit_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "binaries/binaries.h"
#include "formats/lines.h"

static bool eat_hex_word(tp_str *line, uint64_t *value)
{
    tp_str word;
    if (!tp_str_next_word(line, &word))
        return false;
    tp_str_eat(&word, "0x");
    return tp_parse_uint(word, 16, value);
}

// Each line is START SIZE NAME. Like perf, it skips any other, such as a last one that is half written.
static tp_error *parse(tp_jit_map *map, tp_str text)
{
    tp_str_eat_bom(&text);
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(text)); tp_lines_next(&lines);) {
        tp_str line = lines.line;
        uint64_t start, size;
        if (!eat_hex_word(&line, &start) || !eat_hex_word(&line, &size))
            continue;
        tp_str name = tp_str_trim(line);
        name.data = tp_arena_string(&map->pool.arena, name);
        tp_mapped_range range = {start, start + size, .value = (uint32_t)map->names.count};
        TP_TRY_ALLOC(name.data && tp_vec_push(&map->names, name) && tp_address_map_put(&map->pool, &map->code, range));
    }
    return NULL;
}

static tp_error *try_folder(tp_str folder, tp_str name, tp_jit_map *map)
{
    if (map->was_found)
        return NULL;
    const char *path = tp_arena_printf(&map->pool.arena, "%.*s/%.*s", TP_STR_ARGS(folder), TP_STR_ARGS(name));
    TP_TRY_ALLOC(path);
    if (!tp_file_is_regular(path))
        return NULL;
    TP_AUTO_BLOB blob = {0};
    tp_error *error = tp_file_map(path, &blob, NULL);
    if (error)
        return tp_error_keep_fatal(error);
    TP_TRY(parse(map, tp_bytes_as_str(blob.bytes)));
    map->was_found = map->names.count > 0;
    return NULL;
}

// Anyone can write to /tmp, so perf takes a map from there only if it is the user's or root's.
static bool is_trusted(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_uid == 0 || status.st_uid == geteuid() || geteuid() == 0);
}

tp_error *tp_jit_map_load(const tp_read_context *reader, const char *path, tp_jit_map *out)
{
    tp_str name = tp_path_base(tp_str_of(path));
    if (reader->folder)
        TP_TRY(try_folder(tp_str_of(reader->folder), name, out));
    if (reader->binaries)
        for (const char *const *folder = tp_binaries_search_path(reader->binaries); *folder; folder++)
            TP_TRY(try_folder(tp_str_of(*folder), name, out));
    return is_trusted(path) ? try_folder(tp_path_folder(tp_str_of(path)), name, out) : NULL;
}

tp_str tp_jit_map_find(const tp_jit_map *map, uint64_t address)
{
    const tp_mapped_range *range = tp_address_map_find(&map->code, address);
    return range ? map->names.items[range->value] : TP_STR("");
}

void tp_jit_map_free(tp_jit_map *map)
{
    tp_arena_release(&map->pool.arena);
    tp_vec_free(&map->names);
}
