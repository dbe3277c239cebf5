// SPDX-License-Identifier: Apache-2.0
// cache_folder.c - finds, makes and trims the folder of the section cache.
#include "cli/cache_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/folders.h"
#include "base/sort.h"

enum { DEFAULT_MEGABYTES = 2048, FREE_SPACE_MULTIPLE = 4 };

// A value that is no number, such as "off", counts as 0.
static uint64_t capacity_from_environment(void)
{
    const char *text = getenv("TRUEPROF_CACHE_MB");
    uint64_t megabytes = DEFAULT_MEGABYTES;
    if (text && *text && !tp_parse_uint(tp_str_of(text), 10, &megabytes))
        return 0;
    return TP_MIN(megabytes, UINT64_MAX >> 20) << 20;
}

bool tp_cache_folder_locate(tp_cache_folder *folder)
{
    const char *base = getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || *base != '/') { // XDG says to ignore a relative path
        base = getenv("HOME");
        below = "/.cache";
    }
    folder->capacity = capacity_from_environment();
    return folder->capacity && base && *base == '/' &&
           snprintf(folder->path, sizeof folder->path, "%s%s/trueprof/sections", base, below) < PATH_MAX;
}

int tp_cache_folder_open(const tp_cache_folder *folder)
{
    int fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077)))
        return fd;
    close(fd);
    return -1;
}

// `path` is absolute, and is cut and restored along the way.
static bool make_with_parents(char *path)
{
    struct stat status;
    if (stat(*path ? path : "/", &status) == 0)
        return status.st_uid == geteuid() || status.st_uid == 0;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash)
        return false;
    *slash = '\0';
    bool has_parent = make_with_parents(path);
    *slash = '/';
    return has_parent && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

bool tp_cache_folder_make(const tp_cache_folder *folder)
{
    tp_cache_folder copy = *folder;
    return make_with_parents(copy.path);
}

typedef struct {
    uint64_t used_nanos; // first, as the key for sorting
    uint64_t size;
    const char *name;
} cached_file;

typedef TP_VEC(cached_file) cached_file_vec;

static bool list_oldest_first(tp_arena *arena, const tp_cache_folder *folder, int fd, cached_file_vec *files)
{
    TP_AUTO_FREE tp_path_vec paths = {0};
    tp_error *error = tp_list_folder(arena, folder->path, &paths);
    if (error) {
        tp_error_free(error);
        return false;
    }
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = strrchr(paths.items[i], '/') + 1;
        struct stat status;
        if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
            continue;
        uint64_t nanos = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
        cached_file file = {.used_nanos = nanos, .size = (uint64_t)status.st_size, .name = name};
        if (!tp_vec_push(files, file))
            return false;
    }
    return tp_sort_by_key(files->items, files->count, sizeof *files->items);
}

bool tp_cache_folder_make_room(const tp_cache_folder *folder, int fd, uint64_t size)
{
    TP_CLEANUP(tp_arena_release) tp_arena arena = {0};
    TP_AUTO_FREE cached_file_vec files = {0};
    if (size > folder->capacity || !list_oldest_first(&arena, folder, fd, &files))
        return false;
    uint64_t total = size;
    for (size_t i = 0; i < files.count; i++)
        total += files.items[i].size;
    for (size_t i = 0; i < files.count && total > folder->capacity; i++)
        if (unlinkat(fd, files.items[i].name, 0) == 0)
            total -= files.items[i].size;
    struct statvfs disk;
    return total <= folder->capacity && fstatvfs(fd, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize / FREE_SPACE_MULTIPLE >= size;
}
