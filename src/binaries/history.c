// SPDX-License-Identifier: Apache-2.0
// history.c - compares the inodes and times of files with what a profile recorded.
#include "binaries/history.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/compare.h"
#include "binaries/module.h"

#define SEVERAL (TP_NONE - 1)

enum {
    MOST_PATHS = 64,               // that are looked at to recognize the machine
    MOMENT_NANOS = 1000 * 1000000, // files that are copied or checked out together are this close in time
    WRITING_NANOS = 100 * 1000000, // a copy is written in less
};

void tp_history_free(tp_history *history)
{
    tp_map_free(&history->shared_paths);
}

static int64_t nanos_of(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

static bool look_at(const char *path, struct statx *out)
{
    return statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, out) == 0 && S_ISREG(out->stx_mode);
}

static bool is_same_file(const struct statx *status, const tp_file_identity *file)
{
    return status->stx_ino == file->inode && makedev(status->stx_dev_major, status->stx_dev_minor) == file->device;
}

static bool inodes_differ(tp_recorded_inode a, tp_recorded_inode b)
{
    return a.inode != b.inode || (a.generation && b.generation && a.generation != b.generation);
}

// Linkers remove their output and then create it, and so often get the same inode number. The device is no test, since
// btrfs and overlayfs show a map another one than they show stat.
static bool has_other_inode(const char *path, const struct statx *status, tp_recorded_inode recorded)
{
    tp_recorded_inode present = {.inode = status->stx_ino};
    int file =
        recorded.generation && present.inode == recorded.inode ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    long generation = 0;
    if (file >= 0 && ioctl(file, FS_IOC_GETVERSION, &generation) == 0)
        memcpy(&present.generation, &generation, sizeof present.generation); // the kernel writes an int
    if (file >= 0)
        close(file);
    return recorded.inode && inodes_differ(present, recorded);
}

// gperftools records no device.
static bool is_on_device(const struct statx *status, const tp_region *region)
{
    return !region->file.device || region->file.device == TP_DEVICE(status->stx_dev_major, status->stx_dev_minor);
}

static bool is_still_in_place(const tp_profile *profile, const tp_region *region)
{
    struct statx status;
    return look_at(tp_profile_string(profile, region->path).data, &status) && status.stx_ino == region->file.inode &&
           is_on_device(&status, region);
}

static tp_error *prepare(tp_history *history)
{
    const tp_profile *profile = history->profile;
    for (uint32_t i = 0; i < profile->regions.count; i++) {
        const tp_region *region = &profile->regions.items[i];
        uint32_t first = region->file.inode ? tp_map_get(&history->shared_paths, region->path) : SEVERAL;
        if (first == TP_NONE && history->shared_paths.count < MOST_PATHS && !history->is_recording_machine)
            history->is_recording_machine = is_still_in_place(profile, region);
        if (first == TP_NONE || (first != SEVERAL && inodes_differ(profile->regions.items[first].file, region->file)))
            TP_TRY_ALLOC(tp_map_put(&history->shared_paths, region->path, first == TP_NONE ? i : SEVERAL));
    }
    struct statx status;
    if (history->profile_path && look_at(history->profile_path, &status)) {
        int64_t modified = nanos_of(status.stx_mtime);
        int64_t created = status.stx_mask & STATX_BTIME ? nanos_of(status.stx_btime) : modified;
        history->written_nanos = TP_MAX(modified, created);
        history->is_original = modified > created && (uint64_t)modified - (uint64_t)created > WRITING_NANOS;
    }
    history->is_prepared = true;
    return NULL;
}

// GNU strip writes into the file, whereas a linker makes a new one.
static bool was_stripped_in_place(const tp_history *history, const tp_object *file, const struct statx *status)
{
    return status->stx_mask & STATX_BTIME && nanos_of(status->stx_btime) < history->written_nanos &&
           file->format == TP_OBJECT_ELF && !tp_object_section(file, ".symtab") && !tp_object_has_dwarf(file) &&
           !*file->go_build_id;
}

// For the file at the recorded path, on the machine that recorded it.
static tp_file_history judge_in_place(const tp_history *history, const tp_region *region, const tp_object *file,
                                      const struct statx *status, bool is_other)
{
    if (tp_region_is_deleted(&history->profile->strings, region))
        return (tp_file_history){TP_SUSPICION_STRONG, "it was replaced after the program had loaded it"};
    int64_t modified = nanos_of(status->stx_mtime), written = history->written_nanos;
    if (written && modified > written) {
        const char *reason = is_other ? "it was replaced after the recording" : "it was changed after the recording";
        // Another build may also have been copied over it, and a library's exports would then be false names.
        if (!is_other && was_stripped_in_place(history, file, status))
            return (tp_file_history){tp_object_section(file, ".interp") ? TP_SUSPICION_NONE : TP_SUSPICION_SLIGHT,
                                     reason};
        if ((uint64_t)modified - (uint64_t)written > MOMENT_NANOS)
            return (tp_file_history){TP_SUSPICION_STRONG, reason};
        return (tp_file_history){history->is_original ? TP_SUSPICION_SLIGHT : TP_SUSPICION_NONE, reason};
    }
    // An older file with another inode is what a copy of the whole folder looks like, unless the profile is no copy.
    if (is_other && region->file.device && history->is_recording_machine && (history->is_original || !written))
        return (tp_file_history){.level = TP_SUSPICION_STRONG,
                                 .reason = "the process had mapped another file at this path",
                                 .doubts_build_id = nanos_of(status->stx_ctime) <= written};
    return (tp_file_history){0};
}

tp_error *tp_history_of_file(tp_history *history, const tp_region *region, const char *path, const tp_object *file,
                             bool is_named, tp_file_history *out)
{
    *out = (tp_file_history){0};
    bool is_deleted = tp_region_is_deleted(&history->profile->strings, region);
    if (!region->file.inode && !is_deleted)
        return NULL;
    if (!history->is_prepared)
        TP_TRY(prepare(history));
    struct statx status;
    bool exists = look_at(path, &status), is_in_place = exists && is_same_file(&status, &file->identity);
    bool is_other = !exists || has_other_inode(path, &status, region->file);
    // The file may be the only one that the profile knows, and have a new inode. A saved profile knows no inodes.
    if (exists && (history->is_recording_machine || !region->file.inode ||
                   (history->is_original && is_on_device(&status, region))))
        *out = judge_in_place(history, region, file, &status, is_other);
    if (!is_in_place && (is_named || !out->doubts_build_id))
        *out = (tp_file_history){0};
    if (is_deleted && !is_named && !out->level)
        *out =
            (tp_file_history){TP_SUSPICION_STRONG, "it may be the successor of a file that was replaced after loading"};
    if (is_other && tp_map_get(&history->shared_paths, region->path) == SEVERAL)
        *out = (tp_file_history){.level = TP_SUSPICION_STRONG,
                                 .reason = "several files had this path during the recording",
                                 .doubts_build_id = true};
    return NULL;
}

// A line of /proc/PID/maps.
typedef struct {
    uint64_t start, limit;
    bool is_deleted;
} live_mapping;

// A pid may since have gone to another process, or be of another machine, so the inode must agree too.
static bool find_live_mapping(tp_str maps, const tp_region *region, live_mapping *out)
{
    for (tp_str line; tp_str_cut(maps, "\n", &line, &maps);) {
        if (!tp_str_eat_uint(&line, 16, &out->start) || !tp_str_eat(&line, "-") ||
            !tp_str_eat_uint(&line, 16, &out->limit) || out->limit <= region->start || out->start >= region->limit)
            continue;
        tp_str word = {0};
        for (int field = 0; field < 4; field++) // rights, offset, device, inode
            tp_str_next_word(&line, &word);
        uint64_t inode;
        out->is_deleted = tp_str_ends_with(line, " (deleted)");
        if (tp_parse_uint(word, 10, &inode) && inode && (!region->file.inode || inode == region->file.inode))
            return true;
    }
    return false;
}

// The path by way of the process's root. Under chroot, /proc/PID/maps puts the place of that root before each path,
// while the kernel's records of new mappings do not.
static const char *path_under_root(tp_arena *arena, uint32_t pid, const char *path)
{
    const char *link = tp_arena_printf(arena, "/proc/%" PRIu32 "/root", pid);
    const char *whole = link ? tp_arena_printf(arena, "%s%s", link, path) : NULL;
    char root[PATH_MAX];
    ssize_t size = whole && access(whole, F_OK) ? readlink(link, root, sizeof root) : 0;
    bool starts_at_root = size > 0 && strncmp(path, root, (size_t)size) == 0 && path[size] == '/';
    return starts_at_root ? tp_arena_printf(arena, "%s%s", link, path + size) : whole;
}

tp_error *tp_path_in_process(const tp_context *context, const tp_region *region, const char *path, tp_arena *arena,
                             const char **out)
{
    *out = "";
    if (!region->pid || *path != '/')
        return NULL;
    const char *inner = path_under_root(arena, region->pid, path);
    const char *maps_path = tp_arena_printf(arena, "/proc/%" PRIu32 "/maps", region->pid);
    TP_TRY_ALLOC(inner && maps_path);
    struct stat inside, outside;
    bool is_shared = stat(inner, &inside) == 0 && stat(path, &outside) == 0 && inside.st_dev == outside.st_dev &&
                     inside.st_ino == outside.st_ino;
    if ((is_shared && (!region->file.inode || inside.st_ino == region->file.inode)) || access(maps_path, R_OK))
        return NULL;
    TP_AUTO_BLOB maps = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_read(context, maps_path, &maps)));
    live_mapping live;
    if (!find_live_mapping(tp_bytes_as_str(maps.bytes), region, &live))
        return NULL;
    // Only root may open these, but they lead even to a file that has lost its path.
    if (live.is_deleted)
        TP_TRY_ALLOC(*out = tp_arena_printf(arena, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, region->pid,
                                            live.start, live.limit));
    else if (!is_shared)
        *out = inner;
    return NULL;
}
