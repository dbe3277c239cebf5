// SPDX-License-Identifier: Apache-2.0
// inputs.c - expands what the user named into single profiles.
#include "driver/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/files_read.h"
#include "base/folders.h"
#include "base/hash.h"
#include "base/path.h"
#include "binaries/module.h"
#include "formats/lines.h"
#include "formats/perf/header.h"
#include "net/url.h"
#include "object/object.h"

const char *tp_binary_argument(const char *const *arguments, size_t count)
{
    return count > 1 && tp_file_is_object(arguments[0]) ? arguments[0] : NULL;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

// A URL that lacks both a scheme and a port is taken for a path, and is then reported as a missing file.
static bool is_mistyped_url(const char *name)
{
    tp_url_parts parts = tp_url_split(tp_str_of(name));
    bool has_password = tp_str_contains(tp_str_head(tp_str_of(name), strcspn(name, "/")), ":") && strchr(name, '@');
    return (has_password || tp_str_contains(parts.query, "=")) && !exists(name);
}

static tp_error *add_name(const tp_input_search *search, tp_input_name name)
{
    name.is_base = search->is_base;
    bool has_secrets = name.is_url || is_mistyped_url(name.name);
    name.shown = has_secrets ? tp_url_without_secrets(search->arena, name.name) : name.name;
    return name.shown && tp_vec_push(search->list, name) ? NULL : tp_error_nomem();
}

// Names are looked for in these files beside a profile, so they are no bad profiles.
static bool serves_for_names(const char *path)
{
    tp_str name = tp_path_base(tp_str_of(path));
    return tp_str_is(name, "kallsyms") || tp_is_jit_map(name) || tp_file_is_object(path);
}

// The search of one folder that the user named, with all folders under it.
typedef struct {
    const tp_input_search *search;
    uint64_t output, standard_output; // file keys
    tp_map place_of_file;             // from a file's key to its place in the list
} folder_walk;

static void free_folder_walk(folder_walk *walk)
{
    tp_map_free(&walk->place_of_file);
}

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

// A file's own name and place win over those of a link such as "latest", whose entry is left without a name.
static tp_error *add_file(folder_walk *walk, const char *path, uint64_t key)
{
    tp_input_list *list = walk->search->list;
    uint32_t earlier = tp_map_get(&walk->place_of_file, key);
    if (earlier != TP_NONE && (is_link(path) || !is_link(list->items[earlier].name)))
        return NULL;
    if (earlier != TP_NONE)
        list->items[earlier].name = NULL;
    TP_TRY_ALLOC(list->count < TP_NONE && tp_map_put(&walk->place_of_file, key, (uint32_t)list->count));
    return add_name(walk->search, (tp_input_name){path});
}

static tp_error *add_folder(folder_walk *walk, const char *folder);

// What cannot be read is listed, to fail later. Links to folders are not followed, so PATH_MAX bounds the recursion.
static tp_error *add_entry(folder_walk *walk, const char *path)
{
    uint64_t key = tp_file_key(AT_FDCWD, path);
    if (key)
        return key == walk->output || key == walk->standard_output || serves_for_names(path)
                   ? NULL
                   : add_file(walk, path, key);
    if (!exists(path))
        return add_name(walk->search, (tp_input_name){path});
    if (!tp_file_is_folder(path))
        return NULL;
    if (!is_link(path))
        return add_folder(walk, path);
    tp_warn(walk->search->context, "%s: a link to a folder is passed over; name it as an input to read it", path);
    return NULL;
}

// With --threads or --kcore, perf writes one recording as a folder. The reader of its file "data" finds the rest.
// Sets *header to that file, or to NULL for any other folder.
static tp_error *find_perf_header(tp_arena *arena, const char *folder, const char **header)
{
    const char *data = tp_path_in(arena, folder, "data"), *part = tp_path_in(arena, folder, "data.0"),
               *kcore = tp_path_in(arena, folder, "kcore_dir");
    TP_TRY_ALLOC(data && part && kcore);
    TP_AUTO_BLOB file = {0};
    if (exists(part) || exists(kcore))
        TP_TRY(tp_error_keep_fatal(tp_file_map(data, &file, NULL)));
    *header = tp_perf_has_magic(file.bytes) ? data : NULL;
    return NULL;
}

static tp_error *add_folder(folder_walk *walk, const char *folder)
{
    const tp_input_search *search = walk->search;
    const char *header;
    TP_TRY(find_perf_header(search->arena, folder, &header));
    if (header)
        return add_name(search, (tp_input_name){header});
    TP_AUTO_FREE tp_path_vec paths = {0};
    tp_error *error = tp_list_folder(search->arena, folder, &paths);
    if (error) {
        TP_TRY(tp_error_keep_fatal(error));
        return add_name(search, (tp_input_name){folder});
    }
    for (size_t i = 0; i < paths.count; i++)
        TP_TRY(add_entry(walk, paths.items[i]));
    return NULL;
}

static tp_error *add_path_or_url(const tp_input_search *search, const char *name)
{
    if (strcmp(name, "-") == 0 || !tp_file_is_folder(name))
        return add_name(search, (tp_input_name){name, .is_url = tp_looks_like_url(tp_str_of(name)) && !exists(name)});
    size_t before = search->list->count;
    TP_CLEANUP(free_folder_walk)
    folder_walk walk = {.search = search,
                        .output = tp_file_key(AT_FDCWD, search->output),
                        .standard_output = tp_file_key(STDOUT_FILENO, "")};
    TP_TRY(add_folder(&walk, name));
    size_t kept = before;
    for (size_t i = before; i < search->list->count; i++)
        if (search->list->items[i].name)
            search->list->items[kept++] = search->list->items[i];
    search->list->count = kept;
    return search->list->count > before ? NULL : add_name(search, (tp_input_name){name, .is_empty_folder = true});
}

// A relative path that is not in the working directory is looked for beside the list.
static tp_error *add_line(const tp_input_search *search, tp_str home, tp_str line)
{
    const char *name = tp_arena_string(search->arena, line);
    TP_TRY_ALLOC(name);
    if (name[0] == '/' || exists(name))
        return add_path_or_url(search, name);
    const char *beside = tp_arena_printf(search->arena, "%.*s/%s", TP_STR_ARGS(home), name);
    TP_TRY_ALLOC(beside);
    if (exists(beside))
        return add_path_or_url(search, beside);
    return name[0] == '#' ? NULL : add_path_or_url(search, name);
}

static tp_error *add_list(const tp_input_search *search, const char *path)
{
    TP_AUTO_BLOB file = {0};
    TP_TRY(tp_file_read(search->context, path, &file));
    tp_str rest = tp_bytes_as_str(file.bytes);
    if (tp_str_has_byte(rest, '\0'))
        return tp_error_new(TP_ERR_MALFORMED, "a list of inputs must be UTF-8 text with one input a line");
    tp_str_eat_bom(&rest);
    size_t before = search->list->count;
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(rest)); tp_lines_next(&lines);)
        TP_TRY(add_line(search, tp_path_folder(tp_str_of(path)), lines.line));
    return search->list->count > before ? NULL : tp_error_new(TP_ERR_NOT_FOUND, "the list names no input");
}

tp_error *tp_inputs_add(const tp_input_search *search, const char *argument)
{
    if (argument[0] == '@' && !exists(argument))
        return tp_error_wrap(add_list(search, argument + 1), "%s", argument);
    return add_path_or_url(search, argument);
}

tp_error *tp_inputs_put(tp_buffer *out, const tp_input_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->items[i].name;
        tp_str line = tp_str_trim(tp_str_of(name));
        if (!line.size || !tp_str_is(line, name) || strchr(name, '\n'))
            return tp_error_new(TP_ERR_USAGE,
                                "\"%s\": a list cannot hold a name that is empty, or has a line break or outer blanks",
                                list->items[i].shown);
        tp_printf(out, "%s%s\n", name[0] == '#' ? "./" : "", name);
    }
    return tp_buffer_finish(out);
}
