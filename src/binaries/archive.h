// SPDX-License-Identifier: Apache-2.0
// archive.h - libraries that are mapped from inside a zip archive, as Android does with those of an APK.
// The path of such a member is the archive's path, the separator, and the member's name.
#pragma once

#include "object/object.h"

#define TP_MEMBER_SEPARATOR "!/"

// Both judge by the name alone.
bool tp_is_archive_path(tp_str path);
bool tp_is_member_path(const char *path);

// A member that is stored without compression.
typedef struct {
    uint64_t offset, size; // of its bytes in the archive
    tp_str name;           // borrowed from the archive
} tp_archive_member;

// Finds the member whose bytes hold an offset.
bool tp_archive_member_at(tp_bytes archive, uint64_t offset, tp_archive_member *out);

// Leaves *out NULL, without an error, if the path is not that of a member of an archive that exists.
TP_MUST_USE tp_error *tp_archive_open_member(const tp_context *context, const char *path, tp_object **out);
