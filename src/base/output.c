// SPDX-License-Identifier: Apache-2.0
// output.c - writes beside the final file, and renames on commit.
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

tp_error *tp_write_all(int fd, tp_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(fd, bytes.data + done, bytes.size - done);
        if (written < 0 && errno != EINTR)
            return tp_error_errno("cannot write");
        done += written > 0 ? (size_t)written : 0;
    }
    return NULL;
}

static const char *name_of(const tp_output *output)
{
    return output->path ? output->path : "standard output";
}

static tp_error *write_to_output(void *target, tp_bytes bytes)
{
    const tp_output *output = target;
    TP_TRY(output->context ? tp_check_cancelled(output->context) : NULL);
    return tp_error_wrap(tp_write_all(output->fd, bytes), "%s", name_of(output));
}

bool tp_output_names_descriptor(const char *path)
{
    tp_str text = tp_str_of(path);
    return tp_str_starts_with(text, "/dev/std") || tp_str_starts_with(text, "/dev/fd/") ||
           fnmatch("/proc/*/fd/*", path, FNM_PATHNAME) == 0;
}

// Opens a file beside the final one: unnamed where the file system and /proc allow, else under a temporary name.
static tp_error *open_beside(tp_output *output, mode_t mode)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", TP_STR_ARGS(tp_path_folder(tp_str_of(output->path))));
    uint64_t unique = (uint64_t)getpid();
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0)
        unique ^= (uintptr_t)output;
    TP_AUTO_BUFFER name = {0};
    tp_printf(&name, "%s/.trueprof-%016" PRIx64, folder, unique);
    TP_TRY(tp_buffer_finish(&name));
    TP_TRY_ALLOC(output->temporary_path = strdup(tp_buffer_cstring(&name)));
    output->temporary.path = output->temporary_path;
    tp_leftover_watch(&output->temporary);

    output->fd = access("/proc/self/fd", X_OK) ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    output->unnamed = output->fd >= 0;
    if (!output->unnamed)
        output->fd = open(output->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    return NULL;
}

static tp_error *take_ownership(tp_output *output)
{
    output->owns_fd = output->fd >= 0;
    return output->owns_fd ? NULL : tp_error_errno("cannot write %s", output->path);
}

tp_error *tp_output_open(tp_output *output, const char *path, mode_t mode)
{
    *output = (tp_output){.buffer = {.sink = write_to_output, .target = output}, .fd = STDOUT_FILENO};
    if (!path)
        return NULL;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool straight = exists && (!S_ISREG(status.st_mode) || tp_output_names_descriptor(path));
    if (exists && access(path, W_OK))
        return tp_error_errno("cannot write %s", path);
    // A link stays a link: it is its target that is replaced.
    struct stat link_status;
    bool is_link = exists && !straight && lstat(path, &link_status) == 0 && S_ISLNK(link_status.st_mode);
    output->path = is_link ? realpath(path, NULL) : strdup(path);
    if (!output->path)
        return tp_error_errno("cannot write %s", path);
    if (straight)
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    else
        TP_TRY(open_beside(output, mode));
    TP_TRY(take_ownership(output));
    if (exists && !straight)
        fchmod(output->fd, status.st_mode & 0777);
    return NULL;
}

tp_error *tp_output_open_numbered(tp_output *output, const char *folder, const char *stem, const char *extension,
                                  mode_t mode)
{
    TP_TRY(tp_output_open(output, NULL, mode));
    char *path;
    TP_TRY_ALLOC(asprintf(&path, "%s%s%sNNNN.%s", folder ? folder : "", folder ? "/" : "", stem, extension) >= 0);
    output->path = path;
    output->number_at = strlen(path) - strlen(extension) - strlen("NNNN.");
    TP_TRY(open_beside(output, mode));
    return take_ownership(output);
}

static bool rename_unless_taken(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    return errno == EINVAL && link(from, to) == 0 && unlink(from) == 0; // as on NFS
}

static bool give_final_name(tp_output *output)
{
    if (!output->number_at)
        return rename(output->temporary_path, output->path) == 0;
    char *number = output->path + output->number_at, extension[NAME_MAX + 1];
    size_t room = strlen(number) + 1;
    snprintf(extension, sizeof extension, "%s", strchr(number, '.'));
    for (int i = 1; i <= 9999; i++) {
        snprintf(number, room, "%03d%s", i, extension);
        if (rename_unless_taken(output->temporary_path, output->path))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

tp_error *tp_output_commit(tp_output *output)
{
    TP_TRY(tp_buffer_finish(&output->buffer));
    if (!output->owns_fd)
        return NULL;
    char descriptor[32];
    snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", output->fd);
    if (output->unnamed && linkat(AT_FDCWD, descriptor, AT_FDCWD, output->temporary_path, AT_SYMLINK_FOLLOW))
        return tp_error_errno("cannot write %s", output->path);
    output->owns_fd = false;
    if (close(output->fd) || (output->temporary_path && !give_final_name(output)))
        return tp_error_errno("cannot write %s", output->path);
    tp_leftover_forget(&output->temporary);
    free(output->temporary_path);
    output->temporary_path = NULL;
    return NULL;
}

void tp_output_close(tp_output *output)
{
    if (output->owns_fd)
        close(output->fd);
    if (output->temporary_path) {
        unlink(output->temporary_path);
        tp_leftover_forget(&output->temporary);
    }
    free(output->temporary_path);
    free(output->path);
    tp_buffer_free(&output->buffer);
    *output = (tp_output){0};
}
