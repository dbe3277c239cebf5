// SPDX-License-Identifier: Apache-2.0
// archive.c - reads the directory of a zip archive, for the members that a loader can map.
#include "binaries/archive.h"

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
    END_SIGNATURE = 0x06054b50,
    ENTRY_SIGNATURE = 0x02014b50,
    LOCAL_SIGNATURE = 0x04034b50,
    END_SIZE = 22,
    LONGEST_COMMENT = 0xffff,
    METHOD_STORED = 0,
};

bool tp_is_archive_path(tp_str path)
{
    static const char *const suffixes[] = {".apk", ".zip", ".jar", ".aar", NULL};
    return tp_str_ends_with_any(path, suffixes);
}

bool tp_is_member_path(const char *path)
{
    tp_str archive, member;
    return tp_str_cut(tp_str_of(path), TP_MEMBER_SEPARATOR, &archive, &member) && tp_is_archive_path(archive);
}

// The central directory, whose place is in the record that ends the archive but for a comment.
static tp_cursor find_directory(tp_bytes archive)
{
    for (size_t back = END_SIZE; back <= archive.size && back <= END_SIZE + LONGEST_COMMENT; back++) {
        tp_cursor end = tp_cursor_at(archive, archive.size - back, false);
        if (tp_cursor_u32(&end) != END_SIGNATURE)
            continue;
        tp_cursor_skip(&end, 8); // the numbers of disks and entries
        uint32_t size = tp_cursor_u32(&end);
        tp_cursor directory = tp_cursor_at(archive, tp_cursor_u32(&end), false);
        return tp_cursor_take(&directory, size);
    }
    return tp_cursor_of((tp_bytes){archive.data, 0}, false);
}

// Skips the members that are compressed or damaged.
static bool next_member(tp_bytes archive, tp_cursor *directory, tp_archive_member *out)
{
    while (tp_cursor_u32(directory) == ENTRY_SIGNATURE) {
        tp_cursor_skip(directory, 6); // versions and flags
        uint16_t method = tp_cursor_u16(directory);
        tp_cursor_skip(directory, 8); // the time and the checksum
        out->size = tp_cursor_u32(directory);
        tp_cursor_skip(directory, 4); // the size once inflated
        uint16_t name_size = tp_cursor_u16(directory);
        uint32_t trailer_size = tp_cursor_u16(directory);
        trailer_size += tp_cursor_u16(directory);
        tp_cursor_skip(directory, 8); // the disk and the attributes
        tp_cursor local = tp_cursor_at(archive, tp_cursor_u32(directory), false);
        tp_cursor name = tp_cursor_take(directory, name_size);
        tp_cursor_skip(directory, trailer_size);

        // The local header has sizes of its own, since that is where a member is padded to the start of a page.
        bool is_sound = tp_cursor_u32(&local) == LOCAL_SIGNATURE && tp_cursor_skip(&local, 22);
        uint32_t header_rest = tp_cursor_u16(&local);
        header_rest += tp_cursor_u16(&local);
        tp_cursor_skip(&local, header_rest);
        if (!is_sound || directory->failed || local.failed || method != METHOD_STORED ||
            out->size > tp_cursor_left(&local))
            continue;
        out->offset = archive.size - tp_cursor_left(&local);
        out->name = tp_bytes_as_str(tp_cursor_rest(&name));
        return true;
    }
    return false;
}

bool tp_archive_member_at(tp_bytes archive, uint64_t offset, tp_archive_member *out)
{
    for (tp_cursor directory = find_directory(archive); next_member(archive, &directory, out);)
        if (offset - out->offset < out->size)
            return true;
    return false;
}

tp_error *tp_archive_open_member(const tp_context *context, const char *path, tp_object **out)
{
    tp_str archive_path, name;
    if (!tp_is_member_path(path) || !tp_str_cut(tp_str_of(path), TP_MEMBER_SEPARATOR, &archive_path, &name))
        return NULL;
    TP_AUTO_FREE char *outer = strndup(archive_path.data, archive_path.size);
    TP_TRY_ALLOC(outer);
    if (!tp_file_is_regular(outer))
        return NULL;
    TP_AUTO_BLOB archive = {0};
    TP_TRY(tp_file_map(outer, &archive, NULL));
    tp_archive_member member;
    for (tp_cursor directory = find_directory(archive.bytes); next_member(archive.bytes, &directory, &member);) {
        if (!tp_str_equal(member.name, name))
            continue;
        uint8_t *bytes = tp_alloc_large(member.size + 1, 1);
        TP_TRY_ALLOC(bytes);
        tp_blob copy = {{memcpy(bytes, archive.bytes.data + member.offset, member.size), member.size}, TP_BLOB_HEAP};
        return tp_object_open_blob(context, path, &copy, NULL, out);
    }
    return tp_error_new(TP_ERR_NOT_FOUND, "the archive has no such member that is stored without compression");
}
