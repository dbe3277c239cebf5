// SPDX-License-Identifier: Apache-2.0
// mapped_files.c - finds a way to the very file that was mapped, and hands it to the binary cache.
#include "record/mapped_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "binaries/kernel.h"
#include "binaries/module.h"
#include "object/notes.h"

// A file that is overwritten in place changes under a mapping of it, so it is copied, within these limits.
enum { LARGEST_COPY = 64 << 20, ALL_COPIES = 256 << 20 };

enum { PATH_SIZE = PATH_MAX + 64, LONGEST_BUILD_ID = 64 };

typedef struct tp_mapped_file {
    tp_file_identity identity;
    uint32_t module;           // 0 if it is no binary
    const char *uncopied_path; // set for a binary that is read in place
} mapped_file;

// Package managers replace a file, and do not overwrite it.
static bool is_installed(tp_str path)
{
    return tp_str_starts_with_any(path, (const char *const[]){"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", NULL});
}

static tp_error *map_descriptor(int fd, tp_blob *out)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return tp_error_keep_fatal(tp_file_map(path, out, NULL));
}

// `out` stays empty if the file is no binary.
static tp_error *read_contents(tp_mapped_files *files, int fd, tp_str path, size_t size, tp_blob *out)
{
    char magic[SELFMAG];
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return NULL;
    bool copies = !is_installed(path) && size <= LARGEST_COPY && files->copied_size + size <= ALL_COPIES;
    int copy = copies ? memfd_create("binary", MFD_CLOEXEC) : -1;
    bool is_copied = copy >= 0 && sendfile(copy, fd, NULL, size) == (ssize_t)size;
    files->copied_size += is_copied ? size : 0;
    tp_error *error = map_descriptor(is_copied ? copy : fd, out);
    if (copy >= 0)
        close(copy);
    return error;
}

static tp_error *adopt(tp_mapped_files *files, const char *way, const char *path, const struct stat *status,
                       uint32_t *module, bool *is_found)
{
    tp_file_identity identity = tp_file_identity_of(status);
    uint64_t hash = tp_hash_bytes(&identity, sizeof identity, 0);
    tp_probe probe = tp_index_probe(&files->by_identity, hash);
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;) {
        *is_found = memcmp(&files->known.items[at].identity, &identity, sizeof identity) == 0;
        if (*is_found) {
            *module = files->known.items[at].module;
            return NULL;
        }
    }
    int fd = open(way, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    struct stat opened;
    uint64_t copied_before = files->copied_size;
    TP_AUTO_BLOB contents = {0};
    *is_found = fstat(fd, &opened) == 0 && opened.st_dev == status->st_dev && opened.st_ino == status->st_ino;
    tp_error *error = *is_found ? read_contents(files, fd, tp_str_of(path), identity.size, &contents) : NULL;
    close(fd);
    if (error || !*is_found)
        return error;
    mapped_file file = {.identity = identity};
    if (contents.bytes.size && files->copied_size == copied_before)
        TP_TRY_ALLOC(file.uncopied_path = tp_arena_string(&files->arena, tp_str_of(path)));
    if (contents.bytes.size)
        TP_TRY(tp_binaries_adopt(files->binaries, files->context, path, &contents, module));
    file.module = *module;
    TP_TRY_ALLOC(tp_vec_push(&files->known, file) &&
                 tp_index_add(&files->by_identity, hash, (uint32_t)files->known.count - 1));
    return NULL;
}

// Only the inode numbers are compared, since overlays and btrfs give stat another device than they give a mapping.
static tp_error *open_file(tp_mapped_files *files, pid_t tid, const tp_code_range *range, const char *path,
                           uint32_t *module, bool *is_found)
{
    enum { OWN_ROOT, MAPPING, PROGRAM, OUR_ROOT, WAYS };
    for (int i = 0; i < WAYS && !*is_found; i++) {
        char way[PATH_SIZE];
        if (i == OWN_ROOT)
            snprintf(way, sizeof way, "/proc/%d/root%s", tid, path);
        else if (i == MAPPING)
            snprintf(way, sizeof way, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start, range->limit);
        else if (i == PROGRAM)
            snprintf(way, sizeof way, "/proc/%d/exe", tid);
        else
            snprintf(way, sizeof way, "%s", path);
        struct stat status;
        if (stat(way, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == range->inode)
            TP_TRY(adopt(files, way, path, &status, module, is_found));
    }
    return NULL;
}

// Every 64-bit process has the same one.
static tp_error *open_vdso(tp_mapped_files *files, const tp_code_range *range, uint32_t *module)
{
    tp_blob image = {.bytes = tp_own_vdso()};
    if (!image.bytes.size || range->start <= UINT32_MAX)
        return NULL;
    if (!files->vdso)
        TP_TRY(tp_binaries_adopt(files->binaries, files->context, "[vdso]", &image, &files->vdso));
    *module = files->vdso;
    return NULL;
}

// With it in the profile, a debug file can be found later.
static tp_bytes build_id_of(const tp_mapped_files *files, uint32_t number, uint8_t room[LONGEST_BUILD_ID])
{
    const tp_module *module = tp_binaries_module(files->binaries, number);
    tp_str hex = tp_str_of(module && module->binary ? module->binary->object->build_id : "");
    size_t size = 0;
    for (uint64_t byte; size < LONGEST_BUILD_ID && tp_parse_uint(tp_str_head(hex, 2), 16, &byte);
         hex = tp_str_skip(hex, 2))
        room[size++] = (uint8_t)byte;
    return (tp_bytes){room, size};
}

tp_error *tp_mapped_files_add(tp_mapped_files *files, pid_t pid, pid_t tid, const tp_code_range *range)
{
    tp_perf_live_mapping mapping = {.start = range->start,
                                    .limit = range->limit,
                                    .offset = range->offset,
                                    .path = range->path,
                                    .inode = range->inode,
                                    .device = TP_DEVICE(range->device_major, range->device_minor)};
    tp_str_eat_suffix(&mapping.path, " (deleted)");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", TP_STR_ARGS(mapping.path));
    bool is_found = false;
    if (tp_str_is(mapping.path, "[vdso]"))
        TP_TRY(open_vdso(files, range, &mapping.module));
    else if (range->inode && *path == '/')
        TP_TRY(open_file(files, tid, range, path, &mapping.module, &is_found));
    uint8_t room[LONGEST_BUILD_ID];
    mapping.build_id = build_id_of(files, mapping.module, room);
    // The usual search must then know that what lies at the path may be another file.
    mapping.path = is_found ? mapping.path : range->path;
    return tp_perf_live_map(files->live, (uint32_t)pid, &mapping);
}

static bool is_same_range(const tp_code_range *a, const tp_code_range *b)
{
    return a->start == b->start && a->limit == b->limit && a->offset == b->offset && a->inode == b->inode &&
           a->device_major == b->device_major && a->device_minor == b->device_minor;
}

tp_error *tp_mapped_files_scan(tp_mapped_files *files, pid_t pid, pid_t tid, tp_code_ranges *known)
{
    TP_CLEANUP(tp_code_ranges_free) tp_code_ranges now = {0};
    TP_TRY(tp_proc_read_code_ranges(files->context, tid, &now));
    for (size_t i = 0, old = 0, old_count = known ? known->ranges.count : 0; i < now.ranges.count; i++) {
        const tp_code_range *range = &now.ranges.items[i];
        while (old < old_count && known->ranges.items[old].start < range->start)
            old++;
        if (old == old_count || !is_same_range(&known->ranges.items[old], range))
            TP_TRY(tp_mapped_files_add(files, pid, tid, range));
    }
    if (known) {
        tp_code_ranges before = *known;
        *known = now;
        now = before;
    }
    return NULL;
}

// The table starts with the kernel's code, or on older x86 kernels with a few hundred variables. Reading all of it
// would take a tenth of a second. The address is 0 if it is hidden.
static uint64_t find_kernel_start(void)
{
    uint64_t address = 0;
    FILE *table = fopen("/proc/kallsyms", "re");
    if (!table)
        return 0;
    char text[1024];
    for (bool is_found = false; !is_found && fgets(text, sizeof text, table);) {
        tp_str line = tp_str_of(text);
        is_found = tp_str_ends_with(line, " _stext\n") && tp_str_eat_uint(&line, 16, &address);
    }
    fclose(table);
    return address;
}

// Each line is NAME SIZE USES USERS STATE ADDRESS.
static tp_error *add_kernel_modules(tp_mapped_files *files)
{
    TP_AUTO_BLOB list = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_read(files->context, "/proc/modules", &list)));
    for (tp_str text = tp_bytes_as_str(list.bytes), line; tp_str_next_line(&text, &line);) {
        tp_str words[6] = {0};
        for (size_t i = 0; i < TP_COUNT_OF(words); i++)
            tp_str_next_word(&line, &words[i]);
        uint64_t size, start;
        if (!tp_parse_uint(words[1], 10, &size) || !tp_str_eat(&words[5], "0x") ||
            !tp_parse_uint(words[5], 16, &start) || !start)
            continue;
        char name[128];
        snprintf(name, sizeof name, "[%.*s]", TP_STR_ARGS(words[0]));
        tp_perf_live_mapping mapping = {.start = start, .limit = start + size, .path = tp_str_of(name)};
        TP_TRY(tp_perf_live_map_kernel(files->live, &mapping));
    }
    return NULL;
}

tp_error *tp_mapped_files_add_kernel(tp_mapped_files *files)
{
    TP_AUTO_BLOB notes = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_read(files->context, "/sys/kernel/notes", &notes)));
    tp_cursor cursor = tp_cursor_of(notes.bytes, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    tp_perf_live_mapping image = {.limit = UINT64_MAX, .path = TP_STR("[kernel.kallsyms]_stext")};
    image.offset = image.start = find_kernel_start();
    image.build_id = tp_elf_find_note(cursor, 4, "GNU", NT_GNU_BUILD_ID);
    TP_TRY(tp_perf_live_map_kernel(files->live, &image));
    return add_kernel_modules(files);
}

static bool was_overwritten(const mapped_file *file)
{
    struct stat status;
    if (!file->uncopied_path || stat(file->uncopied_path, &status) != 0)
        return false;
    tp_file_identity now = tp_file_identity_of(&status), then = file->identity;
    return now.device == then.device && now.inode == then.inode &&
           (now.size != then.size || now.modified_nanos != then.modified_nanos);
}

tp_error *tp_mapped_files_drop_overwritten(const tp_mapped_files *files, tp_profile *profile)
{
    for (size_t i = 0; i < files->known.count; i++) {
        const mapped_file *file = &files->known.items[i];
        if (!was_overwritten(file))
            continue;
        uint32_t lost;
        TP_TRY(tp_binaries_add_overwritten(files->binaries, file->uncopied_path, &lost));
        for (size_t j = 0; j < profile->regions.count; j++)
            if (profile->regions.items[j].module == file->module)
                profile->regions.items[j].module = lost;
    }
    return NULL;
}

void tp_mapped_files_free(tp_mapped_files *files)
{
    tp_arena_release(&files->arena);
    tp_vec_free(&files->known);
    tp_index_free(&files->by_identity);
}
