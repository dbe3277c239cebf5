// SPDX-License-Identifier: Apache-2.0
// inputs.c - expands what the user named into single profiles.
#include "driver/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folders.h"
#include "base/path.h"
#include "binaries/finding.h"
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

static tp_error *add_name(const tp_input_search *search, tp_input_name name)
{
    name.is_base = search->is_base;
    return tp_vec_push(search->list, name) ? NULL : tp_error_nomem();
}

// Names are looked for in these files beside a profile, so they are no bad profiles.
static bool serves_for_names(const char *path)
{
    tp_str name = tp_path_base(tp_str_of(path));
    return tp_str_is(name, "kallsyms") || tp_is_jit_map(name) || tp_file_is_object(path);
}

static bool is_output(const tp_input_search *search, const struct stat *file)
{
    struct stat output;
    return *search->output && stat(search->output, &output) == 0 && output.st_dev == file->st_dev &&
           output.st_ino == file->st_ino;
}

static tp_error *add_folder(const tp_input_search *search, const char *folder);

// What cannot be read is listed, to fail later. Links to folders are not followed, so PATH_MAX bounds the recursion.
static tp_error *add_entry(const tp_input_search *search, const char *path)
{
    struct stat entry, target;
    if (lstat(path, &entry) || stat(path, &target))
        return add_name(search, (tp_input_name){path});
    if (S_ISDIR(entry.st_mode))
        return add_folder(search, path);
    if (S_ISDIR(target.st_mode))
        tp_warn(search->context, "%s: a link to a folder is passed over; name it as a source to read it", path);
    if (!S_ISREG(target.st_mode) || serves_for_names(path))
        return NULL;
    if (is_output(search, &target))
        tp_warn(search->context, "%s: the output is also a source, so an earlier result in it counts again", path);
    return add_name(search, (tp_input_name){path});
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

static tp_error *add_folder(const tp_input_search *search, const char *folder)
{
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
        TP_TRY(add_entry(search, paths.items[i]));
    return NULL;
}

static tp_error *add_path_or_url(const tp_input_search *search, const char *name)
{
    if (strcmp(name, "-") == 0 || !tp_file_is_folder(name))
        return add_name(search, (tp_input_name){name, .is_url = tp_looks_like_url(tp_str_of(name)) && !exists(name)});
    size_t before = search->list->count;
    TP_TRY(add_folder(search, name));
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
        return tp_error_new(TP_ERR_MALFORMED, "a list of sources must be UTF-8 text with one source a line");
    tp_str_eat_bom(&rest);
    size_t before = search->list->count;
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(rest)); tp_lines_next(&lines);)
        TP_TRY(add_line(search, tp_path_folder(tp_str_of(path)), lines.line));
    return search->list->count > before ? NULL : tp_error_new(TP_ERR_NOT_FOUND, "the list names no source");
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
                                name);
        tp_printf(out, "%s%s\n", name[0] == '#' ? "./" : "", name);
    }
    return tp_buffer_finish(out);
}
