// SPDX-License-Identifier: Apache-2.0
#include "driver/sources.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/sort.h"
#include "formats/lines.h"
#include "net/url.h"
#include "object/object.h"

tp_error *tp_is_binary_file(const char *path, bool *is_binary)
{
    TP_AUTO_BLOB file = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_map(path, &file, NULL)));
    *is_binary = tp_object_has_magic(file.bytes);
    return NULL;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

typedef TP_VEC(const char *) path_list;

static int compare_paths(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

// The paths of a folder's entries that are not hidden, in order. fts is not used: it crashes when memory runs out.
static tp_error *list_folder(tp_arena *arena, const char *folder, path_list *paths)
{
    TP_CLEANUP(close_folder) DIR *entries = opendir(folder);
    const char *separator = tp_str_ends_with(tp_str_of(folder), "/") ? "" : "/";
    for (const struct dirent *entry; entries && (errno = 0, entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        const char *path = tp_arena_printf(arena, "%s%s%s", folder, separator, entry->d_name);
        TP_TRY_ALLOC(path && tp_vec_push(paths, path));
    }
    if (errno)
        return tp_error_errno("%s", folder);
    tp_sort(paths->items, paths->count, sizeof *paths->items, compare_paths, NULL);
    return NULL;
}

// Links to folders are not followed, so PATH_MAX bounds the recursion. What cannot be read is listed, to fail later.
static tp_error *add_folder(tp_arena *arena, const char *folder, bool is_base, tp_source_list *list)
{
    TP_AUTO_FREE path_list paths = {0};
    tp_error *error = list_folder(arena, folder, &paths);
    if (error) {
        TP_TRY(tp_error_keep_fatal(error));
        return tp_vec_push(list, (tp_source_name){folder, false, is_base}) ? NULL : tp_error_nomem();
    }
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status;
        if (lstat(paths.items[i], &status) || tp_file_is_regular(paths.items[i]) || !exists(paths.items[i]))
            TP_TRY_ALLOC(tp_vec_push(list, (tp_source_name){paths.items[i], false, is_base}));
        else if (S_ISDIR(status.st_mode))
            TP_TRY(add_folder(arena, paths.items[i], is_base, list));
    }
    return NULL;
}

// With --threads or --kcore, perf writes one recording as a folder. The reader of its file "data" finds the rest.
static tp_error *is_perf_header(const char *path, bool *is_header)
{
    TP_AUTO_BLOB file = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_map(path, &file, NULL)));
    *is_header = tp_str_starts_with(tp_bytes_as_str(file.bytes), "PERFILE2");
    return NULL;
}

static tp_error *add_path_or_url(tp_arena *arena, const char *name, bool is_base, tp_source_list *list)
{
    if (strcmp(name, "-") != 0 && tp_file_is_folder(name)) {
        const char *header = tp_arena_printf(arena, "%s/data", name);
        TP_TRY_ALLOC(header);
        bool is_recording;
        TP_TRY(is_perf_header(header, &is_recording));
        if (!is_recording)
            return add_folder(arena, name, is_base, list);
        name = header;
    }
    bool is_url = tp_looks_like_url(tp_str_of(name)) && !exists(name);
    return tp_vec_push(list, (tp_source_name){name, is_url, is_base}) ? NULL : tp_error_nomem();
}

// A relative path that is not in the working directory is looked for beside the list.
static tp_error *add_listed(const tp_context *context, tp_arena *arena, const char *path, bool is_base,
                            tp_source_list *list)
{
    TP_AUTO_BLOB file = {0};
    TP_TRY(tp_error_wrap(tp_file_read(context, path, &file), "%s", path));
    tp_str rest = tp_bytes_as_str(file.bytes);
    if (tp_str_has_byte(rest, '\0'))
        return tp_error_new(TP_ERR_MALFORMED, "%s: a list of sources must be UTF-8 text with one source a line", path);
    tp_str_eat_bom(&rest);
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(rest)); tp_lines_next(&lines);) {
        const char *name = tp_arena_string(arena, lines.line);
        TP_TRY_ALLOC(name);
        if (name[0] != '/' && !exists(name)) {
            const char *beside = tp_arena_printf(arena, "%.*s/%s", TP_STR_ARGS(tp_path_folder(tp_str_of(path))), name);
            TP_TRY_ALLOC(beside);
            name = exists(beside) ? beside : name;
        }
        TP_TRY(add_path_or_url(arena, name, is_base, list));
    }
    return NULL;
}

tp_error *tp_sources_add(const tp_context *context, tp_arena *arena, const char *argument, bool is_base,
                         tp_source_list *list)
{
    size_t before = list->count;
    if (argument[0] == '@' && !exists(argument))
        TP_TRY(add_listed(context, arena, argument + 1, is_base, list));
    else
        TP_TRY(add_path_or_url(arena, argument, is_base, list));
    return list->count > before
               ? NULL
               : tp_error_new(TP_ERR_NOT_FOUND, "%s: it is empty, so there is no profile to read", argument);
}
