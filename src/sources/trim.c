// SPDX-License-Identifier: Apache-2.0
// trim.c - shortens source paths.
#include "sources/trim.h"

#include "base/path.h"

// Removes the folder and the slash after it from the start of the path.
static bool eat_folder(tp_str *path, tp_str folder)
{
    tp_str_eat_suffix(&folder, "/");
    if (!tp_str_equal(tp_str_head(*path, folder.size), folder) ||
        !tp_str_starts_with(tp_str_skip(*path, folder.size), "/"))
        return false;
    *path = tp_str_skip(*path, folder.size + 1);
    return true;
}

// Removes all up to and including the first "/COMPONENT/".
static bool eat_through(tp_str *path, tp_str component)
{
    for (tp_str rest = *path, before; tp_str_cut(rest, "/", &before, &rest);) {
        if (eat_folder(&rest, component)) {
            *path = rest;
            return true;
        }
    }
    return false;
}

tp_str tp_trim_source_path(tp_str path, const char *trim_path, const char *source_path)
{
    // pprof: an empty item counts. In -trim_path it stands for the root, and in -source_path for ".".
    tp_str list = tp_str_of(*trim_path ? trim_path : source_path), item;
    for (bool more = list.size > 0; more;) {
        more = tp_str_cut(list, ":", &item, &list);
        if (*trim_path ? eat_folder(&path, item)
                       : !tp_str_is(tp_last_component(item), "/") && eat_through(&path, tp_last_component(item)))
            return path;
    }
    if (tp_str_eat(&path, "/proc/self/cwd/"))
        tp_str_eat(&path, "./");
    return path;
}
