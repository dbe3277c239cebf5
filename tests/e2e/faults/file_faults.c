// SPDX-License-Identifier: Apache-2.0
// file_faults.c - preloaded into a program, takes O_TMPFILE away, as NFS does, and cuts the file that SHRINKING_FILE
// names to about half its size just after the program has mapped it.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int open(const char *path, int flags, ...)
{
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    __typeof__(mmap) *next = dlsym(RTLD_NEXT, "mmap");
    void *mapped = next(address, size, protection, flags, fd, offset);
    const char *path = getenv("SHRINKING_FILE");
    struct stat named, opened;
    if (path && !stat(path, &named) && !fstat(fd, &opened) && named.st_ino == opened.st_ino &&
        truncate(path, named.st_size / 2 & -getpagesize()))
        abort();
    return mapped;
}
