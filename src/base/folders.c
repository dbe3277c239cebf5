// SPDX-License-Identifier: Apache-2.0
// folders.c - finds and makes the folders that belong to the user.
#include "base/folders.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/vec.h"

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
