// SPDX-License-Identifier: Apache-2.0
// libraries.c - reads a list of libraries, and recovers each one's build id from the ids of Mozilla's symbol server.
#include "formats/firefox/libraries.h"

#include "base/path.h"
#include "binaries/biases.h"

enum { UUID_DIGITS = 32 };

typedef struct {
    tp_str name, path, debug_name, breakpad_id, code_id;
    int64_t start, end, offset;
} library_members;

void tp_libraries_free(tp_libraries *libraries)
{
    tp_vec_free(&libraries->listed);
    tp_vec_free(&libraries->ranges);
    tp_map_free(&libraries->mappings);
    tp_vec_free(&libraries->regions);
    tp_map_free(&libraries->locations);
    tp_map_free(&libraries->unmapped_locations);
    tp_buffer_free(&libraries->text);
}

static library_members read_members(tp_json_reader *json)
{
    library_members members = {0};
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "name"))
            members.name = tp_json_read_string(json);
        else if (tp_str_is(key, "path"))
            members.path = tp_json_read_string(json);
        else if (tp_str_is(key, "debugName"))
            members.debug_name = tp_json_read_string(json);
        else if (tp_str_is(key, "breakpadId"))
            members.breakpad_id = tp_json_read_string(json);
        else if (tp_str_is(key, "codeId"))
            members.code_id = tp_json_read_string(json);
        else if (tp_str_is(key, "start"))
            tp_json_read_scaled(json, 0, &members.start);
        else if (tp_str_is(key, "end"))
            tp_json_read_scaled(json, 0, &members.end);
        else if (tp_str_is(key, "offset"))
            tp_json_read_scaled(json, 0, &members.offset);
        else
            tp_json_skip(json);
    }
    return members;
}

// A Breakpad id is a GUID and an age. For PE that is the build id, and for Mach-O the GUID is the UUID. For ELF the
// GUID holds the first 16 bytes of the build id, with its first three fields reversed.
static tp_error *find_build_id(tp_libraries *libraries, const library_members *members, tp_string_id *id)
{
    static const uint8_t elf_order[UUID_DIGITS / 2] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    tp_buffer *text = &libraries->text;
    tp_str guid = members->breakpad_id;
    text->size = 0;
    if (tp_str_ends_with(members->debug_name, ".pdb"))
        tp_put(text, guid);
    else if (members->code_id.size)
        tp_put(text, members->code_id);
    else if (guid.size >= UUID_DIGITS)
        for (size_t i = 0; i < UUID_DIGITS / 2; i++)
            tp_put(text, (tp_str){guid.data + 2 * (libraries->is_macos ? i : elf_order[i]), 2});
    TP_TRY(tp_buffer_finish(text));
    bool is_known = false; // a library without an id has one of zeros
    for (size_t i = 0; i < text->size; i++) {
        is_known |= text->data[i] != '0';
        text->data[i] = (char)(text->data[i] | 0x20);
    }
    return tp_builder_string(libraries->frames->builder, is_known ? tp_buffer_str(text) : TP_STR(""), id);
}

static uint64_t start_of(uint32_t mapping)
{
    return ((uint64_t)mapping + 1) << 32;
}

// A build id stands for the file under any path, since a sandboxed process may not know its own.
static tp_error *find_mapping(tp_libraries *libraries, tp_listed_library library, uint32_t *index)
{
    uint64_t key = library.build_id ? library.build_id : (uint64_t)library.path << 32;
    *index = tp_map_get(&libraries->mappings, key);
    if (*index != TP_NONE)
        return NULL;
    uint32_t next = (uint32_t)libraries->regions.count;
    tp_mapping mapping = {.start = start_of(next),
                          .limit = start_of(next + 1),
                          .file = library.path,
                          .build_id = library.build_id,
                          .has_functions = true};
    TP_TRY(tp_builder_add_mapping(libraries->frames->builder, mapping, index));
    TP_TRY_ALLOC(tp_vec_push(&libraries->regions, TP_NONE) && tp_map_put(&libraries->mappings, key, *index));
    return NULL;
}

static bool may_be_program(tp_str path)
{
    static const char *const endings[] = {".so", ".dylib", ".dll", ".sys", ".ko", ".dump", "]", "/dyld", NULL};
    static const char *const starts[] = {"vmlinu", "jit-", "JIT-", NULL};
    tp_str name = tp_last_component(path);
    return name.size && !tp_str_ends_with_any(path, endings) && !tp_str_contains(name, ".so.") &&
           !tp_str_starts_with_any(name, starts) && !tp_str_contains(path, ".framework/");
}

static tp_error *read_library(tp_libraries *libraries, tp_json_reader *json)
{
    library_members members = read_members(json);
    tp_str path = members.path.size ? members.path : members.name;
    tp_listed_library library = {.base = (uint64_t)members.start - (uint64_t)members.offset};
    TP_TRY(tp_json_frames_string(libraries->frames, path, &library.path));
    TP_TRY(find_build_id(libraries, &members, &library.build_id));
    uint32_t entry = (uint32_t)libraries->listed.count, main;
    TP_TRY_ALLOC(tp_vec_push(&libraries->listed, library));
    // The first mapping is the main binary's.
    if (!libraries->regions.count && may_be_program(path))
        TP_TRY(find_mapping(libraries, library, &main));
    if (members.start < 0 || members.end <= members.start)
        return NULL;
    return tp_range_index_add(&libraries->ranges, (uint64_t)members.start, (uint64_t)members.end, entry);
}

tp_error *tp_libraries_read(tp_libraries *libraries, const tp_json_reader *document, size_t offset)
{
    if (offset == libraries->listed_at)
        return NULL;
    libraries->listed_at = offset;
    libraries->listed.count = libraries->ranges.count = 0;
    tp_json_reader json = tp_document_list_at(document, offset);
    while (tp_json_next_item(&json))
        TP_TRY(read_library(libraries, &json));
    tp_range_index_sort(&libraries->ranges);
    return tp_json_reader_check(&json);
}

tp_error *tp_libraries_mapping(tp_libraries *libraries, uint32_t entry, uint32_t *mapping)
{
    *mapping = TP_NONE;
    return entry < libraries->listed.count ? find_mapping(libraries, libraries->listed.items[entry], mapping) : NULL;
}

tp_error *tp_libraries_named_mapping(tp_libraries *libraries, tp_str name, uint32_t *mapping)
{
    tp_listed_library library = {0};
    TP_TRY(tp_json_frames_string(libraries->frames, name, &library.path));
    return find_mapping(libraries, library, mapping);
}

tp_error *tp_libraries_find(tp_libraries *libraries, uint64_t *address, uint32_t *mapping)
{
    uint32_t entry = tp_range_index_find(&libraries->ranges, *address);
    if (entry != TP_NONE)
        *address -= libraries->listed.items[entry].base;
    return tp_libraries_mapping(libraries, entry, mapping);
}

static tp_error *find_region(tp_libraries *libraries, uint32_t index, uint32_t *region)
{
    tp_builder *builder = libraries->frames->builder;
    tp_mapping *mapping = &builder->profile->mappings.items[index];
    tp_region image = {.start = mapping->start,
                       .limit = mapping->limit,
                       .offset = TP_OFFSET_OF_IMAGE_BASE,
                       .path = mapping->file,
                       .build_id = mapping->build_id,
                       .executable = true};
    mapping->has_functions = false;
    if (libraries->regions.items[index] == TP_NONE)
        TP_TRY(tp_builder_add_region(builder, image, &libraries->regions.items[index]));
    *region = libraries->regions.items[index];
    return NULL;
}

tp_error *tp_libraries_location(tp_libraries *libraries, uint32_t mapping, uint64_t address, tp_address_kind kind,
                                uint32_t *location)
{
    bool is_mapped = mapping != TP_NONE && address <= UINT32_MAX;
    address += is_mapped ? start_of(mapping) : 0;
    tp_map *known = is_mapped ? &libraries->locations : &libraries->unmapped_locations;
    uint64_t key = is_mapped ? address << 1 | (kind == TP_ADDRESS_RETURN) : address;
    *location = tp_map_get(known, key);
    if (*location != TP_NONE)
        return NULL;
    tp_location added = {.address = address,
                         .mapping = is_mapped ? mapping : TP_NONE,
                         .origin = {.address = address, .region = TP_NONE, .kind = (uint8_t)kind}};
    if (is_mapped)
        TP_TRY(find_region(libraries, mapping, &added.origin.region));
    TP_TRY(tp_builder_add_location(libraries->frames->builder, added, NULL, 0, location));
    return tp_map_put(known, key, *location) ? NULL : tp_error_nomem();
}
