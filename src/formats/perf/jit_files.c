// SPDX-License-Identifier: Apache-2.0
// jit_files.c - finds the files in which a runtime lists its code.
#include "formats/perf/jit_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "binaries/binaries.h"

// Leaves *out empty if the file cannot be read.
static tp_error *read_of_process(const tp_context *context, uint32_t pid, const char *name, tp_blob *out)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    return tp_error_keep_fatal(tp_file_read(context, path, out));
}

static bool maps_address(tp_str maps, uint64_t address)
{
    for (tp_str line; tp_str_next_line(&maps, &line);) {
        uint64_t start, limit;
        if (tp_str_eat_uint(&line, 16, &start) && tp_str_eat(&line, "-") && tp_str_eat_uint(&line, 16, &limit) &&
            start <= address && address < limit)
            return true;
    }
    return false;
}

tp_error *tp_jit_find_process(const tp_context *context, uint32_t pid, uint64_t address, uint32_t *inner_pid)
{
    *inner_pid = 0;
    TP_AUTO_BLOB maps = {0};
    TP_AUTO_BLOB status = {0};
    TP_TRY(read_of_process(context, pid, "maps", &maps));
    if (!maps_address(tp_bytes_as_str(maps.bytes), address))
        return NULL;
    TP_TRY(read_of_process(context, pid, "status", &status));
    uint64_t id = pid;
    tp_str rest = tp_bytes_as_str(status.bytes);
    for (tp_str line, word; tp_str_next_line(&rest, &line);)
        if (tp_str_eat(&line, "NSpid:")) // the ids in each namespace, the innermost last
            while (tp_str_next_word(&line, &word) && tp_parse_uint(word, 10, &id))
                continue;
    *inner_pid = (uint32_t)id;
    return NULL;
}

tp_error *tp_jit_process_start(const tp_context *context, uint32_t pid, int64_t *out)
{
    enum { FIRST_FIELD_AFTER_NAME = 3, START_FIELD = 22, MARGIN = 2 };
    TP_AUTO_BLOB stat = {0};
    TP_TRY(read_of_process(context, pid, "stat", &stat));
    tp_str rest = tp_bytes_as_str(stat.bytes), word = {0};
    rest = tp_str_skip(rest, tp_str_find_last_byte(rest, ')') + 1);
    for (int field = FIRST_FIELD_AFTER_NAME; field <= START_FIELD; field++)
        tp_str_next_word(&rest, &word);
    uint64_t ticks;
    struct timespec since_boot;
    bool is_known = tp_parse_uint(word, 10, &ticks) && clock_gettime(CLOCK_BOOTTIME, &since_boot) == 0;
    *out = is_known ? time(NULL) - since_boot.tv_sec + (int64_t)ticks / sysconf(_SC_CLK_TCK) - MARGIN : 0;
    return NULL;
}

static bool is_same_folder(const char *one, const char *other)
{
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

tp_error *tp_jit_file_look_inside(tp_jit_file *file, tp_arena *arena, uint32_t pid, const char *path)
{
    tp_str folder = tp_path_folder(tp_str_of(path));
    const char *outside = tp_arena_string(arena, folder);
    const char *inside = tp_arena_printf(arena, "/proc/%u/root%.*s", pid, TP_STR_ARGS(folder));
    TP_TRY_ALLOC(outside && inside);
    if (is_same_folder(inside, outside)) {
        file->inner_path = strcmp(path, file->path) ? tp_arena_string(arena, tp_str_of(path)) : NULL;
        return file->inner_path || !strcmp(path, file->path) ? NULL : tp_error_nomem();
    }
    int descriptor = open(inside, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    file->folder_plus_one = descriptor + 1;
    file->inner_path =
        tp_arena_printf(arena, "/proc/self/fd/%d/%.*s", descriptor, TP_STR_ARGS(tp_path_base(tp_str_of(path))));
    return file->inner_path ? NULL : tp_error_nomem();
}

static tp_error *try_path(const char *path, tp_blob *out)
{
    if (out->bytes.size || !tp_file_is_regular(path))
        return NULL;
    return tp_error_keep_fatal(tp_file_map(path, out, NULL));
}

// Anyone can write to /tmp, so perf takes a file from there only if it is the user's or root's.
static bool is_trusted(const tp_jit_file *file, const struct stat *status)
{
    return (status->st_uid == 0 || status->st_uid == geteuid() || geteuid() == 0) &&
           status->st_mtime >= file->not_before;
}

static tp_error *try_folder(const char *folder, tp_str name, tp_blob *out)
{
    TP_AUTO_ARENA scratch = {0};
    const char *path = tp_arena_printf(&scratch, "%s/%.*s", folder, TP_STR_ARGS(name));
    TP_TRY_ALLOC(path);
    return try_path(path, out);
}

tp_error *tp_jit_file_map(const tp_jit_file *file, const tp_read_context *reader, tp_blob *out)
{
    struct stat status;
    // A link that a container makes would be followed from our root, not from its own.
    if (file->inner_path && !lstat(file->inner_path, &status) && !S_ISLNK(status.st_mode) && is_trusted(file, &status))
        TP_TRY(try_path(file->inner_path, out));
    if (!file->path)
        return NULL;
    tp_str name = tp_path_base(tp_str_of(file->path));
    if (reader->folder)
        TP_TRY(try_folder(reader->folder, name, out));
    if (reader->binaries)
        for (const char *const *folder = tp_binaries_search_path(reader->binaries); *folder; folder++)
            TP_TRY(try_folder(*folder, name, out));
    // What lies at that path outside a container is another process's.
    return !file->inner_path && !stat(file->path, &status) && is_trusted(file, &status) ? try_path(file->path, out)
                                                                                        : NULL;
}

void tp_jit_file_close(tp_jit_file *file)
{
    if (file->folder_plus_one)
        close(file->folder_plus_one - 1);
    file->folder_plus_one = 0;
}
