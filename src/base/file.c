// SPDX-License-Identifier: Apache-2.0
// file.c - maps or reads whole files.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files_read.h"
#include "base/vec.h"

// Below this size, reading a file costs less than mapping it.
enum { SMALL_FILE = 256 << 10, READ_SIZE = 64 << 10 };

void tp_blob_free(tp_blob *blob)
{
    if (blob->kind == TP_BLOB_HEAP)
        free((void *)blob->bytes.data);
    else if (blob->kind == TP_BLOB_MAPPED)
        munmap((void *)blob->bytes.data, blob->bytes.size);
    *blob = (tp_blob){0};
}

void tp_blob_drop_pages(const tp_blob *blob, tp_bytes part)
{
    if (!blob || blob->kind != TP_BLOB_MAPPED)
        return;
    size_t offset = (uintptr_t)part.data - (uintptr_t)blob->bytes.data, page = (size_t)getpagesize();
    if (offset > blob->bytes.size || part.size > blob->bytes.size - offset)
        return;
    size_t start = (offset + page - 1) & -page, end = (offset + part.size) & -page;
    if (start < end)
        madvise((void *)(blob->bytes.data + start), end - start, MADV_DONTNEED);
}

static void close_if_open(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static bool map_whole(int fd, size_t size, tp_blob *out)
{
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    if (data == MAP_FAILED)
        return false;
    *out = (tp_blob){{data, size}, size ? TP_BLOB_MAPPED : TP_BLOB_BORROWED};
    return true;
}

static tp_error *map_file(const char *path, bool is_recorded, tp_blob *out, tp_file_identity *identity)
{
    // Look before opening: opening a device can have effects of its own.
    struct stat status;
    if (stat(path, &status))
        return tp_error_errno("%s", path);
    TP_CLEANUP(close_if_open) int fd = -1;
    if (S_ISREG(status.st_mode)) {
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || fstat(fd, &status))
            return tp_error_errno("%s", path);
    }
    if (!S_ISREG(status.st_mode))
        return tp_error_new(TP_ERR_IO, "%s: not a regular file", path);
    if (is_recorded)
        TP_TRY(tp_files_read_add(fd));
    if (!map_whole(fd, (size_t)status.st_size, out))
        return tp_error_errno("%s", path);
    if (identity) {
        uint64_t nanos = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
        *identity = (tp_file_identity){status.st_dev, status.st_ino, (uint64_t)status.st_size, (int64_t)nanos};
    }
    return NULL;
}

tp_error *tp_file_map(const char *path, tp_blob *out, tp_file_identity *identity)
{
    return map_file(path, true, out, identity);
}

tp_error *tp_file_map_unrecorded(const char *path, tp_blob *out)
{
    return map_file(path, false, out, NULL);
}

static tp_error *read_to_end(const tp_context *context, int fd, size_t expected, tp_blob *out)
{
    TP_AUTO_FREE TP_VEC(uint8_t) bytes = {0};
    TP_TRY_ALLOC(tp_vec_reserve(&bytes, expected ? expected + 1 : READ_SIZE));
    for (;;) {
        TP_TRY(tp_check_cancelled(context));
        TP_TRY_ALLOC(tp_vec_reserve(&bytes, 1));
        ssize_t got = read(fd, bytes.items + bytes.count, bytes.capacity - bytes.count);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return tp_error_errno("cannot read it");
        bytes.count += got > 0 ? (size_t)got : 0;
        TP_TRY(TP_CHECK_LIMIT(context, decompressed_size, bytes.count));
    }
    *out = (tp_blob){{bytes.items, bytes.count}, TP_BLOB_HEAP};
    bytes.items = NULL;
    return NULL;
}

tp_error *tp_file_read(const tp_context *context, const char *path, tp_blob *out)
{
    if (strcmp(path, "-") == 0) {
        TP_TRY(tp_files_read_add(STDIN_FILENO));
        return read_to_end(context, STDIN_FILENO, 0, out);
    }
    TP_CLEANUP(close_if_open) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return tp_error_errno("cannot open it");
    TP_TRY(tp_files_read_add(fd));
    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (size < SMALL_FILE)
        return read_to_end(context, fd, size, out);
    return map_whole(fd, size, out) ? NULL : tp_error_errno("cannot map it");
}

bool tp_file_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool tp_file_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
