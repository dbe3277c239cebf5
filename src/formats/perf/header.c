// SPDX-License-Identifier: Apache-2.0
// header.c - reads the header of perf.data, its attributes and its feature sections.
#include "formats/perf/header.h"

#include <elf.h>

#include "base/path.h"
#include "base/sort.h"
#include "formats/legacy/header.h"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    RECORDS_SECTION_OFFSET = 40,
    SECTION_SIZE = 16, // an offset and a size
    EVENT_TYPE_NAME_SIZE = 64,
    BUILD_ID_FIELD_SIZE = 24,
};

bool tp_perf_has_magic(tp_bytes input)
{
    tp_str text = tp_bytes_as_str(input);
    return tp_str_starts_with(text, "PERFILE2") || tp_str_starts_with(text, "2ELIFREP");
}

// Without a stated size, an id shorter than 20 bytes is padded with zeros.
static tp_str trim_build_id(tp_str field, uint16_t misc)
{
    if (misc & PERF_MISC_BUILD_ID_SIZE)
        return tp_str_head(field, TP_MIN((uint8_t)field.data[PERF_BUILD_ID_SIZE], PERF_BUILD_ID_SIZE));
    size_t size = PERF_BUILD_ID_SIZE;
    while (size && memcmp(field.data + size - 4, "\0\0\0", 4) == 0)
        size -= 4;
    return tp_str_head(field, size);
}

static tp_error *add_build_id(tp_perf_header *header, uint16_t misc, tp_cursor c)
{
    tp_cursor_u32(&c); // the machine
    tp_cursor field = tp_cursor_take(&c, BUILD_ID_FIELD_SIZE);
    tp_str path = tp_perf_take_text(&c, tp_cursor_left(&c));
    unsigned mode = misc & PERF_MODE_MASK;
    if (field.failed || mode == PERF_MODE_GUEST_KERNEL || mode == PERF_MODE_GUEST_USER)
        return NULL;
    // Where perf found a vmlinux, it lists the kernel under that path.
    if (mode == PERF_MODE_KERNEL && !tp_str_starts_with(path, "[") && tp_str_contains(tp_path_base(path), "vmlinux"))
        path = TP_STR(TP_PERF_KERNEL);

    tp_string_id key, id;
    TP_TRY(tp_strings_intern(&header->texts, path, &key));
    TP_TRY(tp_strings_intern(&header->texts, trim_build_id(tp_bytes_as_str(tp_cursor_rest(&field)), misc), &id));
    TP_TRY_ALLOC(tp_map_put(&header->build_ids, key, id));
    return NULL;
}

tp_bytes tp_perf_header_build_id(const tp_perf_header *header, tp_str path)
{
    uint32_t id = tp_map_get(&header->build_ids, tp_strings_find(&header->texts, path));
    return tp_str_as_bytes(tp_strings_get(&header->texts, id == TP_NONE ? 0 : id));
}

static tp_error *read_build_ids(tp_perf_header *header, tp_cursor c)
{
    while (tp_cursor_left(&c)) {
        tp_cursor_u32(&c); // the type
        uint16_t misc = tp_cursor_u16(&c), size = tp_cursor_u16(&c);
        TP_TRY(add_build_id(header, misc, tp_cursor_take(&c, (uint64_t)size - PERF_RECORD_HEADER_SIZE)));
    }
    return NULL;
}

static tp_str take_string(tp_cursor *c)
{
    return tp_perf_take_text(c, tp_cursor_u32(c));
}

static tp_error *read_event_names(tp_perf_events *events, tp_cursor c)
{
    uint32_t count = tp_cursor_u32(&c), attribute_size = tp_cursor_u32(&c);
    for (uint32_t i = 0; i < count && tp_cursor_skip(&c, attribute_size) && !c.failed; i++) {
        uint64_t id_count = tp_cursor_u32(&c);
        tp_str name = take_string(&c);
        tp_cursor ids = tp_cursor_take(&c, id_count * sizeof(uint64_t));
        uint32_t event = tp_map_get(&events->by_id, tp_cursor_u64(&ids));
        TP_TRY(tp_perf_events_rename(events, event == TP_NONE ? i : event, name));
    }
    return NULL;
}

// Old files name tracepoints only this way.
static tp_error *read_event_type(tp_perf_events *events, tp_cursor *c)
{
    uint64_t config = tp_cursor_u64(c);
    tp_str name = tp_perf_take_text(c, TP_MIN(tp_cursor_left(c), EVENT_TYPE_NAME_SIZE));
    for (size_t i = 0; i < events->all.count; i++)
        if (events->all.items[i].type == PERF_TYPE_TRACEPOINT && events->all.items[i].config == config)
            return tp_perf_events_rename(events, i, name);
    return NULL;
}

static uint16_t machine_named(tp_str name)
{
    if (tp_str_starts_with(name, "x86"))
        return EM_X86_64;
    if (tp_str_starts_with(name, "i") && tp_str_ends_with(name, "86"))
        return EM_386;
    if (tp_str_starts_with(name, "aarch64") || tp_str_is(name, "arm64"))
        return EM_AARCH64;
    if (tp_str_starts_with(name, "arm"))
        return EM_ARM;
    return tp_str_is(name, "riscv64") ? EM_RISCV : EM_NUM;
}

static void read_clock(tp_perf_header *header, tp_cursor c)
{
    tp_cursor_u64(&c); // a version, and which clock
    uint64_t time_of_day = tp_cursor_u64(&c), record_time = tp_cursor_u64(&c);
    header->wall_clock = c.failed ? 0 : time_of_day - record_time;
}

// A description has lines such as "\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;".
static tp_perf_trace_field find_trace_field(tp_str description, const char *name_and_offset)
{
    tp_perf_trace_field field;
    tp_str before, rest;
    bool is_found = tp_str_cut(description, name_and_offset, &before, &rest) &&
                    tp_str_eat_uint(&rest, 10, &field.offset) && tp_str_eat(&rest, ";\tsize:") &&
                    tp_str_eat_uint(&rest, 10, &field.size) && (field.size == 4 || field.size == 8);
    return is_found ? field : (tp_perf_trace_field){0};
}

void tp_perf_header_add_tracing_data(tp_perf_header *header, tp_bytes data)
{
    tp_str before, description;
    if (!tp_str_cut(tp_bytes_as_str(data), "name: sched_switch\n", &before, &description))
        return;
    header->switch_state = find_trace_field(description, " prev_state;\toffset:");
    header->switch_successor = find_trace_field(description, " next_pid;\toffset:");
}

static tp_error *read_feature(tp_perf_header *header, uint64_t feature, tp_cursor c)
{
    header->has_trace |= feature == PERF_FEATURE_AUXTRACE;
    header->is_of_perf_stat |= feature == PERF_FEATURE_STAT;
    header->has_more_files |= feature == PERF_FEATURE_DIR_FORMAT;
    if (feature == PERF_FEATURE_BUILD_ID)
        return read_build_ids(header, c);
    if (feature == PERF_FEATURE_EVENT_DESC)
        return read_event_names(&header->events, c);
    if (feature == PERF_FEATURE_HOSTNAME)
        return tp_strings_intern(&header->texts, take_string(&c), &header->host);
    if (feature == PERF_FEATURE_TRACING_DATA)
        tp_perf_header_add_tracing_data(header, tp_cursor_rest(&c));
    if (feature == PERF_FEATURE_ARCH && !c.failed)
        header->machine = machine_named(take_string(&c));
    if (feature == PERF_FEATURE_CLOCK_DATA)
        read_clock(header, c);
    return NULL;
}

tp_error *tp_perf_header_add_record(tp_perf_header *header, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    switch (record->type) {
    case PERF_RECORD_HEADER_ATTR: {
        tp_cursor attribute = tp_perf_take_attribute(&c);
        return tp_perf_events_add(&header->events, attribute, c);
    }
    case PERF_RECORD_HEADER_EVENT_TYPE:
        return read_event_type(&header->events, &c);
    case PERF_RECORD_HEADER_BUILD_ID:
        return add_build_id(header, record->misc, c);
    case PERF_RECORD_THREAD_MAP:
        tp_cursor_u64(&c); // the number of threads
        header->follows_some_threads = (int32_t)tp_cursor_u64(&c) != -1;
        return NULL;
    case PERF_RECORD_AUXTRACE:
        header->has_trace = true;
        return NULL;
    case PERF_RECORD_HEADER_FEATURE: {
        uint64_t feature = tp_cursor_u64(&c);
        return read_feature(header, feature, c);
    }
    case PERF_RECORD_EVENT_UPDATE: {
        uint64_t what = tp_cursor_u64(&c), id = tp_cursor_u64(&c);
        tp_str name = what == PERF_EVENT_UPDATE_NAME ? tp_perf_take_text(&c, tp_cursor_left(&c)) : TP_STR("");
        return tp_perf_events_rename(&header->events, tp_map_get(&header->events.by_id, id), name);
    }
    default:
        return NULL;
    }
}

// Follows an offset and a size.
static tp_cursor take_section(const tp_perf_header *header, tp_cursor *c, tp_bytes input)
{
    uint64_t offset = tp_cursor_u64(c);
    if (offset >= header->records_offset)
        offset = offset - header->records_offset < header->omitted_size ? UINT64_MAX : offset - header->omitted_size;
    tp_cursor from_offset = tp_cursor_at(input, offset, c->big_endian);
    uint64_t size = tp_cursor_u64(c);
    if (c->failed || size == 0)
        return (tp_cursor){.failed = c->failed, .big_endian = c->big_endian};
    return tp_cursor_take(&from_offset, size);
}

static tp_error *read_attributes(tp_perf_header *header, tp_cursor c, uint64_t entry_size, tp_bytes input)
{
    if (c.failed || entry_size <= SECTION_SIZE)
        return tp_error_new(TP_ERR_MALFORMED, "the header is damaged or cut short: it gives no list of events");
    size_t id_bytes = 0;
    while (tp_cursor_left(&c)) {
        tp_cursor attribute = tp_cursor_take(&c, entry_size - SECTION_SIZE), ids = take_section(header, &c, input);
        id_bytes += tp_cursor_left(&ids);
        if (id_bytes > input.size)
            return tp_error_new(TP_ERR_MALFORMED, "the header is damaged: the events' lists of ids overlap");
        TP_TRY(tp_perf_events_add(&header->events, attribute, ids));
    }
    return NULL;
}

// Nothing points at what follows the last section, so a second profile there would go unnoticed.
static tp_error *check_end(const tp_perf_header *header, tp_bytes input, size_t end)
{
    tp_lines rest = tp_lines_of((tp_bytes){input.data + end, input.size - end});
    tp_lines_next(&rest);
    return tp_error_wrap(tp_refuse_second_profile(&rest), "after offset %" PRIu64, end + header->omitted_size);
}

// The bitmap is an array of longs, whose size shows only on a big-endian machine. perf always sets HOSTNAME.
static tp_error *read_features(tp_perf_header *header, tp_cursor bitmap, tp_cursor sections, tp_bytes input)
{
    tp_cursor ahead = bitmap;
    unsigned word_bits = tp_cursor_u32(&ahead) >> PERF_FEATURE_HOSTNAME & 1 ? 32 : 64;
    uint64_t word = 0;
    size_t end = (size_t)(sections.pos - input.data);
    for (unsigned feature = 0; feature < PERF_FEATURE_BITS; feature++, word >>= 1) {
        if (feature % word_bits == 0)
            word = tp_cursor_uint(&bitmap, word_bits / 8);
        if (word & 1) {
            tp_cursor section = take_section(header, &sections, input);
            header->is_cut_short |= section.failed;
            if (tp_cursor_left(&section))
                end = TP_MAX(end, (size_t)(section.pos - input.data) + tp_cursor_left(&section));
            TP_TRY(read_feature(header, feature, section));
        }
    }
    return check_end(header, input, end);
}

bool tp_perf_header_find_records(tp_perf_header *header, tp_bytes start)
{
    header->big_endian = tp_str_starts_with(tp_bytes_as_str(start), "2");
    tp_cursor c = tp_cursor_at(start, MAGIC_SIZE, header->big_endian);
    bool is_for_pipes = tp_cursor_u64(&c) == PIPE_HEADER_SIZE;
    c = tp_cursor_at(start, RECORDS_SECTION_OFFSET, header->big_endian);
    header->records_offset = is_for_pipes ? PIPE_HEADER_SIZE : tp_cursor_u64(&c);
    uint64_t size = is_for_pipes ? 0 : tp_cursor_u64(&c);
    header->is_unfinished = !is_for_pipes && size == 0;
    header->records_size = size ? size : UINT64_MAX;
    return is_for_pipes;
}

tp_error *tp_perf_header_read(tp_perf_header *header, tp_bytes input)
{
    tp_cursor c = tp_cursor_at(input, MAGIC_SIZE, header->big_endian);
    c = tp_cursor_take(&c, tp_cursor_u64(&c) - PIPE_HEADER_SIZE);
    uint64_t attribute_size = tp_cursor_u64(&c);
    TP_TRY(read_attributes(header, take_section(header, &c, input), attribute_size, input));
    tp_cursor rest = tp_cursor_at(input, header->records_offset, header->big_endian);
    if (!tp_cursor_skip(&c, SECTION_SIZE) || rest.failed)
        return tp_error_new(TP_ERR_MALFORMED, "the header is damaged or cut short: it points to no records");
    tp_cursor types = take_section(header, &c, input);
    while (tp_cursor_left(&types))
        TP_TRY(read_event_type(&header->events, &types));
    if (header->is_unfinished)
        return NULL;
    header->is_cut_short = !tp_cursor_skip(&rest, header->records_size - header->omitted_size);
    return header->is_cut_short ? NULL : read_features(header, c, rest, input);
}

void tp_perf_header_free(tp_perf_header *header)
{
    tp_perf_events_free(&header->events);
    tp_strings_free(&header->texts);
    tp_map_free(&header->build_ids);
}
