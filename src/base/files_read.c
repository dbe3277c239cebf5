// SPDX-License-Identifier: Apache-2.0
// files_read.c - a set of file keys behind a lock.
#include "base/files_read.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/hash.h"

enum { READ, SUMMED };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_recording;
static tp_map keys;

uint64_t tp_file_key(int fd, const char *path)
{
    struct statx status;
    if (statx(fd, path, AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &status) || !S_ISREG(status.stx_mode))
        return 0;
    struct statx_timestamp birth = status.stx_mask & STATX_BTIME ? status.stx_btime : (struct statx_timestamp){0};
    const uint64_t parts[] = {status.stx_dev_major, status.stx_dev_minor, status.stx_ino, (uint64_t)birth.tv_sec,
                              birth.tv_nsec};
    return tp_hash_bytes(parts, sizeof parts, 0) | 1;
}

void tp_files_read_start(void)
{
    is_recording = true;
}

void tp_files_read_stop(void)
{
    is_recording = false;
    tp_map_free(&keys);
}

tp_error *tp_files_read_add(int fd)
{
    uint64_t key = is_recording ? tp_file_key(fd, "") : 0;
    if (!key)
        return NULL;
    pthread_mutex_lock(&lock);
    bool added = tp_map_get(&keys, key) != TP_NONE || tp_map_put(&keys, key, READ);
    pthread_mutex_unlock(&lock);
    return added ? NULL : tp_error_nomem();
}

static uint32_t use_of(uint64_t key)
{
    pthread_mutex_lock(&lock);
    uint32_t use = tp_map_get(&keys, key);
    pthread_mutex_unlock(&lock);
    return use;
}

bool tp_files_read_has(uint64_t key)
{
    return use_of(key) != TP_NONE;
}

tp_error *tp_files_read_mark_summed(const char *path)
{
    uint64_t key = tp_file_key(AT_FDCWD, path);
    pthread_mutex_lock(&lock);
    bool marked = !key || !is_recording || tp_map_put(&keys, key, SUMMED);
    pthread_mutex_unlock(&lock);
    return marked ? NULL : tp_error_nomem();
}

bool tp_files_read_is_summed(uint64_t key)
{
    return use_of(key) == SUMMED;
}
