// SPDX-License-Identifier: Apache-2.0
// file.c - maps or reads whole files.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files_read.h"
#include "base/folders.h"
#include "base/sort.h"
#include "base/vec.h"

// Below this size, reading a file costs less than mapping it.
enum { SMALL_FILE = 256 << 10, READ_SIZE = 64 << 10 };
enum { START_SIZE = 4 << 20, PIECE_SIZE = 1 << 20 };

void tp_blob_free(tp_blob *blob)
{
    if (blob->kind == TP_BLOB_HEAP)
        free((void *)blob->bytes.data);
    else if (blob->kind == TP_BLOB_MAPPED)
        munmap((void *)blob->bytes.data, blob->bytes.size);
    if (blob->rest_plus_one)
        close(blob->rest_plus_one - 1);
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
    if (identity)
        *identity = tp_file_identity_of(&status);
    return NULL;
}

tp_file_identity tp_file_identity_of(const struct stat *status)
{
    uint64_t nanos = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return (tp_file_identity){.device = status->st_dev,
                              .inode = status->st_ino,
                              .size = (uint64_t)status->st_size,
                              .modified_nanos = (int64_t)nanos};
}

tp_error *tp_file_map(const char *path, tp_blob *out, tp_file_identity *identity)
{
    return map_file(path, true, out, identity);
}

tp_error *tp_file_map_unrecorded(const char *path, tp_blob *out)
{
    return map_file(path, false, out, NULL);
}

// *got is 0 at the end.
static tp_error *read_some(const tp_context *context, int fd, uint8_t *room, size_t size, size_t *got)
{
    for (;;) {
        TP_TRY(tp_check_cancelled(context));
        ssize_t result = read(fd, room, size);
        *got = result > 0 ? (size_t)result : 0;
        if (result >= 0)
            return NULL;
        if (errno != EINTR)
            return tp_error_errno("cannot read it");
    }
}

// Replaces *out by `start` and what follows it, to the end or until there is `enough`.
static tp_error *read_on(const tp_context *context, int fd, tp_bytes start, size_t expected, size_t enough,
                         tp_blob *out)
{
    TP_AUTO_FREE TP_VEC(uint8_t) bytes = {0};
    TP_TRY_ALLOC(tp_vec_reserve(&bytes, expected ? expected + 1 : READ_SIZE) &&
                 tp_vec_append(&bytes, start.data, start.size));
    size_t got;
    do {
        TP_TRY_ALLOC(tp_vec_reserve(&bytes, 1));
        TP_TRY(read_some(context, fd, bytes.items + bytes.count, bytes.capacity - bytes.count, &got));
        bytes.count += got;
        TP_TRY(TP_CHECK_LIMIT(context, decompressed_size, bytes.count));
    } while (got && bytes.count < enough);
    int rest = got ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (got && rest < 0)
        return tp_error_errno("cannot read it");
    *out = (tp_blob){.bytes = {bytes.items, bytes.count}, .kind = TP_BLOB_HEAP, .rest_plus_one = rest + 1};
    bytes.items = NULL;
    return NULL;
}

static tp_error *read_path(const tp_context *context, const char *path, size_t enough, tp_blob *out)
{
    if (strcmp(path, "-") == 0) {
        TP_TRY(tp_files_read_add(STDIN_FILENO));
        return read_on(context, STDIN_FILENO, (tp_bytes){0}, 0, enough, out);
    }
    TP_CLEANUP(close_if_open) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return tp_error_errno("cannot open it");
    TP_TRY(tp_files_read_add(fd));
    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (size < SMALL_FILE)
        return read_on(context, fd, (tp_bytes){0}, size, enough, out);
    return map_whole(fd, size, out) ? NULL : tp_error_errno("cannot map it");
}

tp_error *tp_file_read(const tp_context *context, const char *path, tp_blob *out)
{
    return read_path(context, path, SIZE_MAX, out);
}

tp_error *tp_file_read_start(const tp_context *context, const char *path, tp_blob *out)
{
    return tp_file_is_regular(path) ? tp_file_read(context, path, out) : read_path(context, path, START_SIZE, out);
}

tp_error *tp_blob_read_rest(const tp_context *context, tp_blob *blob)
{
    if (!blob->rest_plus_one)
        return NULL;
    tp_blob whole;
    TP_TRY(read_on(context, blob->rest_plus_one - 1, blob->bytes, 0, SIZE_MAX, &whole));
    tp_blob_free(blob);
    *blob = whole;
    return NULL;
}

static bool write_all(int fd, tp_bytes bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return false;
        bytes = written < 0 ? bytes : (tp_bytes){bytes.data + written, bytes.size - (size_t)written};
    }
    return true;
}

tp_error *tp_blob_spool(const tp_context *context, const tp_blob *start, tp_blob *out)
{
    const char *folder = tp_temporary_folder();
    TP_CLEANUP(close_if_open) int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC | O_EXCL, 0600);
    if (fd < 0)
        return read_on(context, start->rest_plus_one - 1, start->bytes, 0, SIZE_MAX, out);
    TP_CLEANUP(tp_pieces_free) tp_pieces pieces = {.context = context, .blob = start};
    tp_bytes piece;
    do {
        TP_TRY(tp_pieces_next(&pieces, &piece));
        if (!write_all(fd, piece))
            return tp_error_errno("cannot copy the pipe to a temporary file in %s (set TMPDIR)", folder);
    } while (piece.size);
    return map_whole(fd, pieces.size, out) ? NULL : tp_error_errno("cannot map its temporary copy");
}

tp_error *tp_pieces_next(tp_pieces *pieces, tp_bytes *out)
{
    const tp_blob *blob = pieces->blob;
    *out = (tp_bytes){0};
    if (pieces->size < blob->bytes.size) {
        const uint8_t *next = blob->bytes.data + pieces->size;
        tp_blob_drop_pages(blob, (tp_bytes){next - pieces->last_size, pieces->last_size});
        *out = (tp_bytes){next, TP_MIN(blob->bytes.size - pieces->size, (size_t)PIECE_SIZE)};
    } else if (blob->rest_plus_one) {
        TP_TRY_ALLOC(pieces->buffer || (pieces->buffer = malloc(PIECE_SIZE)));
        out->data = pieces->buffer;
        TP_TRY(read_some(pieces->context, blob->rest_plus_one - 1, pieces->buffer, PIECE_SIZE, &out->size));
    }
    pieces->size += pieces->last_size = out->size;
    return NULL;
}

void tp_pieces_free(tp_pieces *pieces)
{
    free(pieces->buffer);
    pieces->buffer = NULL;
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
