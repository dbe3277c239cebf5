// SPDX-License-Identifier: Apache-2.0
// folders.c - finds, makes and lists folders. glob and fts are not used: both crash when memory runs out.
#include "base/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sort.h"

tp_error *tp_make_folders(const char *path, mode_t mode)
{
    TP_AUTO_FREE char *partial = strdup(path);
    TP_TRY_ALLOC(partial);
    for (size_t end = 1; path[end - 1]; end++) {
        if (path[end] && path[end] != '/')
            continue;
        partial[end] = '\0';
        if (mkdir(partial, mode) && errno != EEXIST)
            return tp_error_errno("cannot make the folder %s", partial);
        partial[end] = path[end];
    }
    return NULL;
}

const char *tp_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

const char *tp_folder_from_environment(tp_arena *arena, const char *variable, const char *under_home)
{
    const char *value = getenv(variable), *home = getenv("HOME");
    return value && *value ? value : home && *home ? tp_arena_printf(arena, "%s/%s", home, under_home) : "";
}

static int compare_paths(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

const char *tp_path_in(tp_arena *arena, const char *folder, const char *name)
{
    return tp_arena_printf(arena, "%s%s%s", folder, tp_str_ends_with(tp_str_of(folder), "/") ? "" : "/", name);
}

tp_error *tp_list_folder(tp_arena *arena, const char *folder, tp_path_vec *paths)
{
    TP_CLEANUP(close_folder) DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (errno = 0, entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        const char *path = tp_path_in(arena, folder, entry->d_name);
        TP_TRY_ALLOC(path && tp_vec_push(paths, path));
    }
    if (errno)
        return tp_error_errno("%s", folder);
    tp_sort(paths->items, paths->count, sizeof *paths->items, compare_paths, NULL);
    return NULL;
}

tp_error *tp_match_paths(tp_arena *arena, tp_str base, const char *pattern, tp_path_vec *paths)
{
    size_t star = strcspn(pattern, "*");
    if (!pattern[star]) {
        const char *path = tp_arena_printf(arena, "%.*s%s", TP_STR_ARGS(base), pattern);
        return path && tp_vec_push(paths, path) ? NULL : tp_error_nomem();
    }
    const char *part = (const char *)memrchr(pattern, '/', star) + 1, *rest = strchrnul(part, '/');
    const char *folder = tp_arena_printf(arena, "%.*s%.*s", TP_STR_ARGS(base), (int)(part - pattern), pattern);
    const char *wanted = tp_arena_string(arena, (tp_str){part, (size_t)(rest - part)});
    TP_TRY_ALLOC(folder && wanted);
    TP_AUTO_FREE tp_path_vec entries = {0};
    TP_TRY(tp_error_keep_fatal(tp_list_folder(arena, folder, &entries)));
    for (size_t i = 0; i < entries.count; i++)
        if (fnmatch(wanted, tp_path_base(tp_str_of(entries.items[i])).data, 0) == 0)
            TP_TRY(tp_match_paths(arena, tp_str_of(entries.items[i]), rest, paths));
    return NULL;
}
