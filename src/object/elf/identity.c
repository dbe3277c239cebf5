// SPDX-License-Identifier: Apache-2.0
// identity.c - an ELF file's build ids, and its links to the files that hold its debug information.
#include "object/elf/elf.h"
#include "object/notes.h"

enum { GO_BUILD_ID_NOTE = 4 };

static void skip_padding(tp_cursor *c, tp_bytes whole, unsigned alignment)
{
    size_t offset = whole.size - tp_cursor_left(c);
    tp_cursor_skip(c, -offset % alignment);
}

tp_bytes tp_elf_find_note(tp_cursor notes, unsigned alignment, const char *owner, uint32_t type)
{
    tp_cursor c = notes;
    while (tp_cursor_left(&c) > 0) {
        uint32_t name_size = tp_cursor_u32(&c), value_size = tp_cursor_u32(&c), own_type = tp_cursor_u32(&c);
        tp_cursor name = tp_cursor_take(&c, name_size);
        skip_padding(&c, tp_cursor_rest(&notes), alignment);
        tp_cursor value = tp_cursor_take(&c, value_size);
        if (!c.failed && value_size && own_type == type && tp_str_is(tp_cursor_string(&name), owner))
            return tp_cursor_rest(&value);
        skip_padding(&c, tp_cursor_rest(&notes), alignment);
    }
    return (tp_bytes){0};
}

static tp_error *read_aligned_notes(tp_object *object, tp_bytes notes, unsigned alignment)
{
    tp_cursor c = tp_object_cursor(object, notes);
    tp_bytes gnu_id = tp_elf_find_note(c, alignment, "GNU", NT_GNU_BUILD_ID);
    tp_bytes go_id = tp_elf_find_note(c, alignment, "Go", GO_BUILD_ID_NOTE);
    if (gnu_id.size && !*object->build_id)
        TP_TRY(tp_object_hex(object, gnu_id, &object->build_id));
    if (go_id.size && !*object->go_build_id)
        TP_TRY_ALLOC(object->go_build_id = tp_arena_string(&object->state->arena, tp_bytes_as_str(go_id)));
    return NULL;
}

tp_error *tp_elf_read_notes(tp_object *object, tp_bytes notes, uint64_t alignment)
{
    if (alignment == 8)
        TP_TRY(read_aligned_notes(object, notes, 8));
    // Also where 8 is stated: mold 1.10 puts 4-aligned notes in an 8-aligned segment.
    return read_aligned_notes(object, notes, 4);
}

static tp_bytes plain_contents(const tp_object *object, const char *name)
{
    const tp_section *section = tp_object_section(object, name);
    return section && !section->compression ? section->stored : (tp_bytes){0};
}

static void read_debug_link(tp_object *object)
{
    tp_bytes contents = plain_contents(object, ".gnu_debuglink");
    tp_cursor c = tp_object_cursor(object, contents);
    tp_str name = tp_cursor_string(&c);
    skip_padding(&c, contents, 4);
    uint32_t crc = tp_cursor_u32(&c);
    if (!c.failed && name.size > 0)
        object->debug_link = (tp_object_link){.name = name.data, .crc = crc, .build_id = ""};
}

static tp_error *read_alt_link(tp_object *object)
{
    tp_cursor c = tp_object_cursor(object, plain_contents(object, ".gnu_debugaltlink"));
    tp_str name = tp_cursor_string(&c);
    if (name.size == 0) { // DWARF 5's form of the same link
        tp_cursor sup = tp_object_cursor(object, plain_contents(object, ".debug_sup"));
        tp_cursor_skip(&sup, 2); // version
        bool is_supplement = tp_cursor_u8(&sup);
        name = tp_cursor_string(&sup);
        c = tp_cursor_take(&sup, tp_cursor_varint(&sup));
        if (is_supplement && !*object->build_id) // its checksum is what the referring files know it by
            return tp_object_hex(object, tp_cursor_rest(&c), &object->build_id);
        if (is_supplement || c.failed || name.size == 0)
            return NULL;
    }
    object->alt_link.name = name.data;
    return tp_object_hex(object, tp_cursor_rest(&c), &object->alt_link.build_id);
}

tp_error *tp_elf_read_links(tp_object *object)
{
    read_debug_link(object);
    return read_alt_link(object);
}
