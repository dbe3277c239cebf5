// SPDX-License-Identifier: Apache-2.0
// raw.c - parses the dumps of a MemProf raw file: each a header, segments, blocks and stacks, in little-endian.
#include "formats/memprof/raw.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "formats/range_index.h"

#define MAGIC "\x81rforpm\xff"

enum { HEADER_SIZE = 48, NEWEST_VERSION = 5, BUILD_ID_ROOM = 32 };

typedef struct {
    tp_builder *into;
    tp_memprof *out;
    tp_memprof_block block; // the one being read
    tp_buffer build_id;
    // Of the current process:
    tp_bytes segment_bytes;
    tp_range_index regions;
    tp_map locations, stacks; // by address, by id
    uint32_t space_count;
} raw_reader;

static void forget_process(raw_reader *reader)
{
    reader->regions.count = 0;
    tp_map_free(&reader->locations);
    tp_map_free(&reader->stacks);
}

static void raw_reader_free(raw_reader *reader)
{
    forget_process(reader);
    tp_vec_free(&reader->regions);
    tp_vec_free(&reader->block.histogram);
    tp_buffer_free(&reader->build_id);
}

bool tp_memprof_has_magic(tp_bytes input)
{
    return tp_str_starts_with(tp_bytes_as_str(input), MAGIC);
}

static tp_error *overrun(const char *section)
{
    return tp_error_new(TP_ERR_MALFORMED, "its %s run past the end of the dump", section);
}

static tp_error *read_segment(raw_reader *reader, tp_cursor *cursor)
{
    bool has_ids = reader->out->version >= 3;
    tp_memprof_segment segment;
    segment.start = tp_cursor_u64(cursor);
    segment.end = tp_cursor_u64(cursor);
    segment.offset = tp_cursor_u64(cursor);
    uint64_t id_size = has_ids ? tp_cursor_u64(cursor) : 0;
    tp_cursor id = tp_cursor_take(cursor, BUILD_ID_ROOM);
    if (id_size > BUILD_ID_ROOM)
        return tp_error_new(TP_ERR_MALFORMED, "a segment has a build id of %" PRIu64 " bytes", id_size);
    reader->build_id.size = 0;
    tp_put_hex_bytes(&reader->build_id, (tp_bytes){id.pos, id_size});
    TP_TRY(tp_buffer_finish(&reader->build_id));

    tp_region region = {
        .start = segment.start,
        .limit = segment.end,
        .offset = has_ids ? segment.start - segment.offset : segment.offset,
        .bias = has_ids ? segment.offset : 0,
        .has_bias = has_ids,
        .space = reader->space_count - 1,
        .executable = true,
    };
    uint32_t index;
    TP_TRY(tp_builder_string(reader->into, tp_buffer_str(&reader->build_id), &region.build_id));
    TP_TRY(tp_builder_add_region(reader->into, region, &index));
    TP_TRY_ALLOC(tp_vec_push(&reader->out->segments, segment));
    return tp_range_index_add(&reader->regions, region.start, region.limit, index);
}

static tp_error *read_segments(raw_reader *reader, tp_cursor cursor)
{
    size_t entry_size = (reader->out->version >= 3 ? 4 : 3) * sizeof(uint64_t) + BUILD_ID_ROOM;
    uint64_t count = tp_cursor_u64(&cursor);
    if (cursor.failed || count > tp_cursor_left(&cursor) / entry_size)
        return overrun("segments");
    tp_bytes entries = {cursor.pos, count * entry_size};
    if (reader->space_count && tp_str_equal(tp_bytes_as_str(entries), tp_bytes_as_str(reader->segment_bytes)))
        return NULL;
    forget_process(reader);
    reader->segment_bytes = entries;
    reader->space_count++;
    while (count--)
        TP_TRY(read_segment(reader, &cursor));
    tp_range_index_sort(&reader->regions);
    return NULL;
}

// The runtime has already moved each return address back into its call.
static tp_error *push_frame(raw_reader *reader, uint64_t address)
{
    uint32_t index = tp_map_get(&reader->locations, address);
    if (index == TP_NONE) {
        tp_origin origin = {address, tp_range_index_find(&reader->regions, address), TP_ADDRESS_UNKNOWN};
        tp_location location = {.address = address, .mapping = TP_NONE, .origin = origin};
        TP_TRY(tp_builder_add_location(reader->into, location, NULL, 0, &index));
        TP_TRY_ALLOC(tp_map_put(&reader->locations, address, index));
    }
    TP_TRY_ALLOC(tp_vec_push(&reader->out->frames, index));
    return NULL;
}

static bool same_frames(const tp_memprof *out, const tp_memprof_stack *a, const tp_memprof_stack *b)
{
    const uint32_t *frames = out->frames.items;
    return a->depth == b->depth &&
           (a->depth == 0 || memcmp(frames + a->first_frame, frames + b->first_frame, a->depth * sizeof *frames) == 0);
}

// An id that an earlier dump used for other frames, as another run may, now stands for these.
static tp_error *read_stack(raw_reader *reader, tp_cursor *cursor)
{
    tp_memprof *out = reader->out;
    tp_memprof_stack stack = {.id = tp_cursor_u64(cursor), .first_frame = out->frames.count, .block = TP_NONE};
    stack.depth = tp_cursor_u64(cursor);
    if (cursor->failed || stack.depth > tp_cursor_left(cursor) / sizeof(uint64_t))
        return overrun("stacks");
    TP_TRY(tp_check_cancelled(reader->into->context));
    TP_TRY(TP_CHECK_LIMIT(reader->into->context, stack_depth, stack.depth));
    for (size_t i = 0; i < stack.depth; i++)
        TP_TRY(push_frame(reader, tp_cursor_u64(cursor)));
    uint32_t known = tp_map_get(&reader->stacks, stack.id);
    if (known != TP_NONE && same_frames(out, &out->stacks.items[known], &stack)) {
        out->frames.count = stack.first_frame;
        return NULL;
    }
    TP_TRY_ALLOC(tp_map_put(&reader->stacks, stack.id, (uint32_t)out->stacks.count));
    TP_TRY_ALLOC(tp_vec_push(&out->stacks, stack));
    return NULL;
}

static tp_error *read_block(raw_reader *reader, tp_cursor *cursor)
{
    tp_memprof *out = reader->out;
    uint64_t id = tp_cursor_u64(cursor);
    TP_TRY(tp_memprof_block_read(cursor, out->version, &reader->block));
    if (cursor->failed)
        return overrun("blocks");
    reader->block.stack = tp_map_get(&reader->stacks, id);
    if (reader->block.stack == TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "a block is of stack %" PRIu64 ", which the file does not have", id);
    tp_memprof_stack *stack = &out->stacks.items[reader->block.stack];
    if (stack->block != TP_NONE)
        return tp_memprof_block_merge(&out->blocks.items[stack->block], &reader->block);
    stack->block = (uint32_t)out->blocks.count;
    TP_TRY_ALLOC(tp_vec_push(&out->blocks, reader->block));
    reader->block = (tp_memprof_block){0}; // the list has taken the histogram
    return NULL;
}

static tp_error *read_list(raw_reader *reader, tp_cursor cursor, const char *name,
                           tp_error *(*read_item)(raw_reader *, tp_cursor *))
{
    uint64_t count = tp_cursor_u64(&cursor);
    if (cursor.failed)
        return overrun(name);
    while (count--)
        TP_TRY(read_item(reader, &cursor));
    return NULL;
}

static tp_error *check_version(tp_memprof *out, uint64_t version)
{
    if (version == 0 || version > NEWEST_VERSION)
        return tp_error_new(TP_ERR_UNSUPPORTED, "its raw version is %" PRIu64 ", but only 1 to %d are known", version,
                            NEWEST_VERSION);
    if (out->version && out->version != version)
        return tp_error_new(TP_ERR_MALFORMED,
                            "its raw version is %" PRIu64
                            " after one of %u: profiles of different programs were joined "
                            "(concatenated) into one file",
                            version, out->version);
    out->version = (unsigned)version;
    return NULL;
}

// Consumes one dump from *rest.
static tp_error *read_dump(raw_reader *reader, tp_bytes *rest)
{
    if (rest->size >= strlen(MAGIC) && !tp_memprof_has_magic(*rest))
        return tp_error_new(TP_ERR_MALFORMED, "it lacks the magic number: something else was joined to the profile");
    tp_cursor header = tp_cursor_at(*rest, strlen(MAGIC), false);
    uint64_t version = tp_cursor_u64(&header), size = tp_cursor_u64(&header);
    uint64_t segments = tp_cursor_u64(&header), blocks = tp_cursor_u64(&header), stacks = tp_cursor_u64(&header);
    if (header.failed)
        return tp_error_new(TP_ERR_MALFORMED, "the file is cut short (truncated) within its header");
    TP_TRY(check_version(reader->out, version));
    if (size > rest->size)
        return tp_error_new(TP_ERR_MALFORMED,
                            "the file is cut short (truncated): it has %zu of the dump's %" PRIu64 " bytes", rest->size,
                            size);
    if (size < HEADER_SIZE)
        return tp_error_new(TP_ERR_MALFORMED, "its size, %" PRIu64 " bytes, is less than its header's", size);
    tp_bytes dump = {rest->data, size};
    *rest = (tp_bytes){rest->data + size, rest->size - size};
    TP_TRY(read_segments(reader, tp_cursor_at(dump, segments, false)));
    TP_TRY(read_list(reader, tp_cursor_at(dump, stacks, false), "stacks", read_stack));
    return read_list(reader, tp_cursor_at(dump, blocks, false), "blocks", read_block);
}

tp_error *tp_memprof_parse(tp_bytes input, tp_builder *into, tp_memprof *out)
{
    TP_CLEANUP(raw_reader_free) raw_reader reader = {.into = into, .out = out};
    for (tp_bytes rest = input; rest.size;) {
        size_t offset = input.size - rest.size;
        TP_TRY(tp_error_wrap(read_dump(&reader, &rest), "the dump at offset %zu", offset));
    }
    return NULL;
}
