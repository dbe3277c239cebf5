// SPDX-License-Identifier: Apache-2.0
// path.c - splits and shortens paths without asking the file system.
#include "base/path.h"

tp_str tp_path_base(tp_str path)
{
    size_t slash = tp_str_find_last_byte(path, '/');
    return slash < path.size ? tp_str_skip(path, slash + 1) : path;
}

tp_str tp_path_folder(tp_str path)
{
    size_t slash = tp_str_find_last_byte(path, '/');
    return slash < path.size ? tp_str_head(path, slash ? slash : 1) : TP_STR(".");
}

tp_str tp_last_component(tp_str path)
{
    if (path.size == 0)
        return TP_STR(".");
    while (path.size > 1 && tp_str_ends_with(path, "/"))
        path.size--;
    return path.size == 1 ? path : tp_path_base(path);
}

void tp_put_shortest_path(tp_buffer *out, tp_str path)
{
    size_t begin = out->size;
    bool absolute = tp_str_starts_with(path, "/");
    if (absolute)
        tp_put_char(out, '/');
    size_t root = out->size, removable = 0;
    for (tp_str part; !out->error && tp_str_next_item(&path, '/', &part);) {
        bool up = tp_str_is(part, "..");
        if (tp_str_is(part, ".") || (up && !removable && absolute))
            continue;
        if (up && removable) {
            removable--;
            while (out->size > root && out->data[--out->size] != '/')
                continue;
            continue;
        }
        if (out->size > root)
            tp_put_char(out, '/');
        tp_put(out, part);
        removable += !up;
    }
    if (out->size == begin)
        tp_put_char(out, '.');
}
