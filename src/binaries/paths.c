// SPDX-License-Identifier: Apache-2.0
// paths.c - the places where a binary may lie, in the order in which they are tried.
#include "binaries/paths.h"

#include <dirent.h>
#include <errno.h>

#include "base/path.h"
#include "binaries/build_id.h"

void tp_paths_free(tp_paths *list)
{
    tp_strings_free(&list->paths);
    tp_buffer_free(&list->raw);
    tp_buffer_free(&list->clean);
}

tp_error *tp_paths_finish(tp_paths *list)
{
    TP_TRY(tp_buffer_finish(&list->raw));
    return tp_buffer_finish(&list->clean);
}

void tp_paths_add_as_is(tp_paths *list, tp_str path)
{
    tp_string_id id;
    tp_buffer_fail(&list->raw, tp_strings_intern(&list->paths, path, &id));
}

void tp_paths_add(tp_paths *list, const char *format, ...)
{
    list->raw.size = list->clean.size = 0;
    va_list arguments;
    va_start(arguments, format);
    tp_vprintf(&list->raw, format, arguments);
    va_end(arguments);
    tp_put_shortest_path(&list->clean, tp_buffer_str(&list->raw));
    tp_paths_add_as_is(list, tp_buffer_str(&list->clean));
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

void tp_paths_add_contents(tp_paths *list, const char *folder, const char *subfolder)
{
    list->raw.size = 0;
    tp_printf(&list->raw, "%s/%s", folder, subfolder);
    struct dirent **entries;
    int count = scandir(tp_buffer_cstring(&list->raw), &entries, NULL, compare_entries);
    if (count < 0) {
        if (errno == ENOMEM)
            tp_buffer_fail(&list->raw, tp_error_nomem());
        return;
    }
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_type != DT_DIR)
            tp_paths_add(list, "%s/%s/%s", folder, subfolder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

void tp_paths_add_by_id(tp_paths *list, const char *folder, const char *build_id, const char *suffix)
{
    if (tp_build_id_is_hex(build_id))
        tp_paths_add(list, "%s/.build-id/%.2s/%s%s", folder, build_id, build_id + 2, suffix);
}

void tp_paths_add_like_pprof(tp_paths *list, const char *folder, const char *path, const char *build_id)
{
    const char *name = tp_path_base(tp_str_of(path)).data;
    tp_str parent = tp_path_folder(tp_str_of(path));
    if (*build_id) {
        tp_paths_add(list, "%s/%s/%s", folder, build_id, name);
        if (tp_build_id_is_hex(build_id))
            tp_paths_add_contents(list, folder, build_id);
        tp_paths_add(list, "%s/%s/%s", folder, path, build_id);
        if (build_id[1])
            tp_paths_add(list, "%s/%.2s/%s.debug", folder, build_id, build_id + 2);
    }
    if (*path) {
        tp_paths_add(list, "%s/%s", folder, name);
        tp_paths_add(list, "%s/%s", folder, path);
        tp_paths_add(list, "%s/%s.debug", folder, path);
        tp_paths_add(list, "%s/%.*s/.debug/%s.debug", folder, TP_STR_ARGS(parent), name);
        tp_paths_add(list, "%s/usr/lib/debug/%.*s/%s.debug", folder, TP_STR_ARGS(parent), name);
    }
}
