// SPDX-License-Identifier: Apache-2.0
// cache_folder.h - the folder of the section cache: where it is, who may use it, and how much it may hold.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char path[PATH_MAX];
    uint64_t capacity; // in bytes
} tp_cache_folder;

// Reads the environment, and touches no file. False if the cache is turned off or has no place.
bool tp_cache_folder_locate(tp_cache_folder *folder);

// A descriptor of the folder, or -1 unless it belongs to this user and is closed to all others.
int tp_cache_folder_open(const tp_cache_folder *folder);

// Makes the folder and its parents, but never inside a folder of another user, such as the home that sudo leaves set.
bool tp_cache_folder_make(const tp_cache_folder *folder);

// Removes the files that were used longest ago, until `size` more bytes fit. False if they cannot, or if they would
// take much of the disk's free space. The caller holds the writers' lock.
bool tp_cache_folder_make_room(const tp_cache_folder *folder, int fd, uint64_t size);
