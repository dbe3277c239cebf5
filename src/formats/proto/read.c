// SPDX-License-Identifier: Apache-2.0
// read.c - reads profile.proto: finds its parts, and reads all of them but the samples.
#include <inttypes.h>

#include "base/sort.h"
#include "formats/process_state.h"
#include "formats/proto.h"
#include "formats/proto/bundle.h"
#include "formats/proto/events.h"
#include "formats/unread_formats.h"

enum { BATCH_BYTES = 256 << 10, SNIFFED_FIELDS = 8, SNIFFED_BYTES = 256 };

typedef TP_VEC(tp_bytes) message_list;

// The top-level fields. They may come in any order, and refer to each other.
typedef struct {
    message_list messages[TP_PROTO_FIELD_COUNT], regions;
    uint64_t integers[TP_PROTO_FIELD_COUNT];
    tp_u64_vec comments;
} outline;

static void free_outline(outline *parts)
{
    for (size_t i = 0; i < TP_PROTO_FIELD_COUNT; i++)
        tp_vec_free(&parts->messages[i]);
    tp_vec_free(&parts->regions);
    tp_vec_free(&parts->comments);
}

static void free_reader(tp_proto_reader *reader)
{
    tp_vec_free(&reader->strings);
    tp_vec_free(&reader->batches);
    tp_map_free(&reader->mappings.others);
    tp_map_free(&reader->functions.others);
    tp_map_free(&reader->locations.others);
}

tp_error *tp_proto_malformed(const tp_proto_reader *reader, const char *what, tp_bytes where)
{
    return tp_error_new(TP_ERR_MALFORMED, "the %s at byte %td is not valid profile.proto", what,
                        where.data - reader->input.data);
}

tp_error *tp_proto_unknown_string(const tp_proto_reader *reader, uint64_t number)
{
    return tp_error_new(TP_ERR_MALFORMED,
                        "it refers to string %" PRIu64 " of a table of %zu; the file may be cut short", number,
                        reader->strings.count);
}

static tp_error *joined_profiles(void)
{
    return tp_error_new(TP_ERR_MALFORMED,
                        "it holds two or more profiles concatenated into one file; to merge profiles, "
                        "keep them in separate files and name each on the command line");
}

static bool has_right_type(const tp_wire_field *field)
{
    if (field->number == TP_PROTO_COMMENT)
        return field->type == TP_WIRE_VARINT || field->type == TP_WIRE_BYTES;
    if (field->number >= TP_PROTO_FIELD_COUNT)
        return field->type <= TP_WIRE_BYTES || field->type == TP_WIRE_FIXED32;
    bool is_message = field->number <= TP_PROTO_STRING || field->number == TP_PROTO_PERIOD_TYPE;
    return field->number && field->type == (is_message ? TP_WIRE_BYTES : TP_WIRE_VARINT);
}

// The format has no magic number. Text can pass for a few fields, but lacks the low bytes of any real message.
static tp_match sniff(tp_bytes input)
{
    tp_cursor top = tp_cursor_of(input, false);
    tp_wire_field field = {0};
    for (size_t i = 0; i < SNIFFED_FIELDS && tp_cursor_left(&top) > 0; i++) {
        tp_wire_next(&top, &field);
        if (!has_right_type(&field) || (i == 0 && top.failed && field.number >= TP_PROTO_FIELD_COUNT))
            return TP_MATCH_NONE;
    }
    for (size_t i = 0; i < TP_MIN(input.size, SNIFFED_BYTES); i++)
        if (input.data[i] < '\t')
            return tp_is_otlp(input) ? TP_MATCH_NONE : TP_MATCH_LIKELY;
    return TP_MATCH_NONE;
}

static tp_error *note_sample(tp_proto_reader *reader, const uint8_t *start, const uint8_t *end)
{
    tp_sample_batch *batch = reader->batches.count ? &reader->batches.items[reader->batches.count - 1] : NULL;
    if (!batch || end - batch->bytes.data > BATCH_BYTES) {
        TP_TRY_ALLOC(
            tp_vec_push(&reader->batches, (tp_sample_batch){.bytes = {start, 0}, .first = reader->sample_count}));
        batch = &reader->batches.items[reader->batches.count - 1];
    }
    batch->bytes.size = (size_t)(end - batch->bytes.data);
    batch->count++;
    reader->sample_count++;
    reader->sample_bytes += (size_t)(end - start);
    return NULL;
}

static tp_error *note_comments(const tp_proto_reader *reader, const tp_wire_field *field, outline *parts)
{
    if (field->type == TP_WIRE_VARINT)
        return tp_vec_push(&parts->comments, field->value) ? NULL : tp_error_nomem();
    tp_cursor packed = tp_cursor_of(field->bytes, false);
    while (tp_cursor_left(&packed))
        TP_TRY_ALLOC(tp_vec_push(&parts->comments, tp_cursor_varint(&packed)));
    return packed.failed ? tp_proto_malformed(reader, "list of comments", field->bytes) : NULL;
}

static tp_error *note_field(tp_proto_reader *reader, const tp_wire_field *field, outline *parts)
{
    if (field->number == TP_PROTO_COMMENT)
        return note_comments(reader, field, parts);
    if (field->number == TP_PROTO_TIME && parts->integers[TP_PROTO_TIME])
        return joined_profiles();
    if (field->number == TP_PROTO_PRIVATE && field->type == TP_WIRE_BYTES)
        TP_TRY_ALLOC(tp_vec_push(&parts->regions, field->bytes));
    else if (field->number == TP_PROTO_EVENTS && field->type == TP_WIRE_BYTES)
        reader->events = field->bytes;
    else if (field->number == TP_PROTO_BUNDLE && field->type == TP_WIRE_BYTES)
        reader->bundle = field->bytes;
    else if (field->number < TP_PROTO_FIELD_COUNT && field->type == TP_WIRE_BYTES)
        TP_TRY_ALLOC(tp_vec_push(&parts->messages[field->number], field->bytes));
    else if (field->number < TP_PROTO_FIELD_COUNT)
        parts->integers[field->number] = field->value;
    return NULL;
}

static tp_error *find_parts(tp_proto_reader *reader, outline *parts)
{
    tp_cursor top = tp_cursor_of(reader->input, false);
    for (tp_wire_field field = {0}; top.pos != top.end;) {
        const uint8_t *start = top.pos;
        bool whole = tp_wire_next(&top, &field);
        if (whole && field.number == TP_PROTO_SAMPLE && field.type == TP_WIRE_BYTES) {
            TP_TRY(note_sample(reader, start, top.pos));
        } else if (whole && field.number - 1 < TP_PROTO_STRING && field.type == TP_WIRE_BYTES) {
            TP_TRY_ALLOC(
                tp_vec_push(&parts->messages[field.number], (tp_bytes){top.pos - field.bytes.size, field.bytes.size}));
        } else if (!has_right_type(&field) && (whole || field.number)) {
            return tp_proto_malformed(reader, "field", (tp_bytes){start, 0});
        } else if (!whole) {
            return tp_error_new(TP_ERR_MALFORMED,
                                "the file is cut short: it ends inside the field that starts at byte %td",
                                start - reader->input.data);
        } else {
            TP_TRY(note_field(reader, &field, parts));
        }
    }
    return NULL;
}

static tp_error *read_strings(tp_proto_reader *reader, const message_list *texts)
{
    if (!texts->count)
        return tp_error_new(TP_ERR_MALFORMED, "it has no string table; the file may be cut short");
    if (texts->items[0].size)
        return tp_error_new(TP_ERR_MALFORMED, "string 0 is not empty, as profile.proto requires");
    TP_TRY_ALLOC(tp_vec_append(&reader->strings, NULL, texts->count) &&
                 tp_strings_reserve(&reader->builder->profile->strings, texts->count));
    for (size_t i = 0; i < texts->count; i++) {
        tp_str text = tp_bytes_as_str(texts->items[i]);
        TP_TRY(TP_CHECK_LIMIT(reader->builder->context, name_length, text.size));
        TP_TRY(tp_strings_intern(&reader->builder->profile->strings, text, &reader->strings.items[i]));
    }
    return NULL;
}

static inline tp_error *add_id(tp_id_table *table, uint64_t id, size_t index, const char *what)
{
    if (id == index + 1 && table->in_order == index) {
        table->in_order++;
        return NULL;
    }
    if (!id)
        return tp_error_new(TP_ERR_MALFORMED,
                            "a %s has the id 0, which profile.proto reserves; its writer must count from 1", what);
    if (tp_id_table_find(table, id) != TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED,
                            "two %ss have the id %" PRIu64 ", as when two profiles are concatenated into one file",
                            what, id);
    return tp_map_put(&table->others, id, (uint32_t)index) ? NULL : tp_error_nomem();
}

#define READ_INTEGERS(reader, bytes, message, what)                               \
    (tp_wire_read_integers((reader)->input, (bytes), &(message), sizeof(message)) \
         ? NULL                                                                   \
         : tp_proto_malformed((reader), (what), (bytes)))

static tp_error *read_value_type(const tp_proto_reader *reader, tp_bytes bytes, tp_value_type *out)
{
    tp_wire_value_type wire = {0};
    TP_TRY(READ_INTEGERS(reader, bytes, wire, "value type"));
    TP_TRY(tp_proto_string(reader, wire.type, &out->type));
    return tp_proto_string(reader, wire.unit, &out->unit);
}

static tp_error *read_header(const tp_proto_reader *reader, const outline *parts)
{
    tp_profile *profile = reader->builder->profile;
    const message_list *types = &parts->messages[TP_PROTO_SAMPLE_TYPE],
                       *periods = &parts->messages[TP_PROTO_PERIOD_TYPE];
    TP_TRY_ALLOC(tp_vec_append(&profile->sample_types, NULL, types->count) &&
                 tp_vec_append(&profile->comments, NULL, parts->comments.count));
    for (size_t i = 0; i < types->count; i++)
        TP_TRY(read_value_type(reader, types->items[i], &profile->sample_types.items[i]));
    for (size_t i = 0; i < periods->count; i++)
        TP_TRY(read_value_type(reader, periods->items[i], &profile->period_type));
    for (size_t i = 0; i < parts->comments.count; i++)
        TP_TRY(tp_proto_string(reader, parts->comments.items[i], &profile->comments.items[i]));
    profile->time_nanos = (int64_t)parts->integers[TP_PROTO_TIME];
    profile->duration_nanos = (int64_t)parts->integers[TP_PROTO_DURATION];
    profile->period = (int64_t)parts->integers[TP_PROTO_PERIOD];
    TP_TRY(tp_proto_string(reader, parts->integers[TP_PROTO_DROP_FRAMES], &profile->drop_frames));
    TP_TRY(tp_proto_string(reader, parts->integers[TP_PROTO_KEEP_FRAMES], &profile->keep_frames));
    TP_TRY(tp_proto_string(reader, parts->integers[TP_PROTO_DEFAULT_TYPE], &profile->default_sample_type));
    return tp_proto_string(reader, parts->integers[TP_PROTO_DOC_URL], &profile->doc_url);
}

static tp_error *read_mapping(tp_proto_reader *reader, tp_bytes bytes)
{
    tp_wire_mapping wire = {0};
    TP_TRY(READ_INTEGERS(reader, bytes, wire, "mapping"));
    tp_mapping mapping = {.id = wire.id,
                          .start = wire.start,
                          .limit = wire.limit,
                          .offset = wire.offset,
                          .has_functions = wire.has_functions,
                          .has_filenames = wire.has_filenames,
                          .has_line_numbers = wire.has_line_numbers,
                          .has_inline_frames = wire.has_inline_frames};
    TP_TRY(tp_proto_string(reader, wire.file, &mapping.file));
    TP_TRY(tp_proto_string(reader, wire.build_id, &mapping.build_id));
    TP_TRY(add_id(&reader->mappings, wire.id, reader->builder->profile->mappings.count, "mapping"));
    return tp_builder_add_mapping(reader->builder, mapping, NULL);
}

static tp_error *read_region(tp_proto_reader *reader, tp_bytes bytes)
{
    const tp_profile *profile = reader->builder->profile;
    tp_wire_region wire = {0};
    TP_TRY(READ_INTEGERS(reader, bytes, wire, "memory region"));
    tp_region region = {.start = wire.start,
                        .limit = wire.limit,
                        .offset = wire.offset,
                        .bias = wire.bias,
                        .executable = wire.executable,
                        .has_bias = wire.has_bias,
                        .is_deleted = wire.is_deleted};
    if (profile->regions.count)
        region.space = profile->regions.items[profile->regions.count - 1].space + (wire.starts_space != 0);
    TP_TRY(tp_proto_string(reader, wire.path, &region.path));
    TP_TRY(tp_proto_string(reader, wire.build_id, &region.build_id));
    TP_TRY(tp_proto_string(reader, wire.chosen_file, &region.chosen_file));
    return tp_builder_add_region(reader->builder, region, NULL);
}

// The profile has room for it.
static tp_error *read_function(tp_proto_reader *reader, tp_bytes bytes)
{
    tp_profile *profile = reader->builder->profile;
    tp_wire_function wire = {0};
    TP_TRY(READ_INTEGERS(reader, bytes, wire, "function"));
    tp_function *function = &profile->functions.items[profile->functions.count];
    *function = (tp_function){.id = wire.id, .start_line = (int64_t)wire.start_line};
    TP_TRY(tp_proto_string(reader, wire.name, &function->name));
    TP_TRY(tp_proto_string(reader, wire.system_name, &function->system_name));
    TP_TRY(tp_proto_string(reader, wire.file, &function->file));
    return add_id(&reader->functions, wire.id, profile->functions.count++, "function");
}

static tp_error *read_line(const tp_proto_reader *reader, tp_bytes bytes)
{
    tp_wire_line wire = {0};
    TP_TRY(READ_INTEGERS(reader, bytes, wire, "line"));
    tp_line line = {tp_id_table_find(&reader->functions, wire.function), (int64_t)wire.line, (int64_t)wire.column};
    if (line.function == TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED,
                            "the line at byte %td refers to function %" PRIu64 ", which is not in the file",
                            bytes.data - reader->input.data, wire.function);
    return tp_vec_push(&reader->builder->profile->lines, line) ? NULL : tp_error_nomem();
}

// The saved regions follow the one region of each mapping.
static tp_error *read_origin(const tp_proto_reader *reader, tp_bytes bytes, tp_origin *origin)
{
    const tp_profile *profile = reader->builder->profile;
    tp_wire_origin wire = {0};
    if (!tp_wire_read_integers(reader->input, bytes, &wire, sizeof wire) ||
        wire.region - 1 >= profile->regions.count - profile->mappings.count)
        return tp_proto_malformed(reader, "origin", bytes);
    *origin = (tp_origin){wire.address, (uint32_t)(profile->mappings.count + wire.region - 1),
                          wire.kind <= TP_ADDRESS_RETURN ? (uint8_t)wire.kind : TP_ADDRESS_UNKNOWN};
    return NULL;
}

// The profile has room for it.
static tp_error *read_location(tp_proto_reader *reader, tp_bytes bytes)
{
    tp_profile *profile = reader->builder->profile;
    uint32_t first_line = (uint32_t)profile->lines.count;
    tp_origin origin = {.region = TP_NONE};
    uint64_t integers[TP_LOCATION_FOLDED + 1] = {0};
    tp_cursor message = tp_cursor_of(bytes, false);
#pragma GCC unroll 3
    for (unsigned number = TP_LOCATION_ID; number < TP_LOCATION_LINE; number++)
        integers[number] = tp_wire_take_expected(&message, number, reader->input.data + reader->input.size);
    for (tp_wire_field field = {0}; tp_wire_next(&message, &field);) {
        if (field.number == TP_LOCATION_LINE && field.type == TP_WIRE_BYTES)
            TP_TRY(read_line(reader, field.bytes));
        else if (field.number <= TP_LOCATION_FOLDED && field.number != TP_LOCATION_LINE && field.type == TP_WIRE_VARINT)
            integers[field.number] = field.value;
        else if (field.number <= TP_LOCATION_FOLDED)
            tp_cursor_fail(&message);
        else if (field.number == TP_PROTO_PRIVATE && field.type == TP_WIRE_BYTES)
            TP_TRY(read_origin(reader, field.bytes, &origin));
    }
    if (message.failed || profile->lines.count >= TP_NONE)
        return tp_proto_malformed(reader, "location", bytes);
    TP_TRY(TP_CHECK_LIMIT(reader->builder->context, inline_depth, profile->lines.count - first_line));
    TP_TRY(add_id(&reader->locations, integers[TP_LOCATION_ID], profile->locations.count, "location"));
    uint32_t mapping = tp_id_table_find(&reader->mappings, integers[TP_LOCATION_MAPPING]);
    profile->locations.items[profile->locations.count++] = (tp_location){
        .id = integers[TP_LOCATION_ID],
        .address = integers[TP_LOCATION_ADDRESS],
        .mapping = mapping,
        .first_line = first_line,
        .line_count = (uint32_t)profile->lines.count - first_line,
        .is_folded = integers[TP_LOCATION_FOLDED],
        .origin =
            origin.region != TP_NONE ? origin : (tp_origin){integers[TP_LOCATION_ADDRESS], mapping, TP_ADDRESS_UNKNOWN},
    };
    return NULL;
}

static inline tp_error *read_each(tp_proto_reader *reader, const message_list *messages,
                                  tp_error *(*read_one)(tp_proto_reader *, tp_bytes))
{
    for (size_t i = 0; i < messages->count; i++)
        TP_TRY(read_one(reader, messages->items[i]));
    return tp_check_cancelled(reader->builder->context);
}

static tp_error *read_tables(tp_proto_reader *reader)
{
    tp_profile *profile = reader->builder->profile;
    TP_CLEANUP(free_outline) outline parts = {0};
    TP_TRY(find_parts(reader, &parts));
    const message_list *functions = &parts.messages[TP_PROTO_FUNCTION], *locations = &parts.messages[TP_PROTO_LOCATION];
    TP_TRY(read_strings(reader, &parts.messages[TP_PROTO_STRING]));
    TP_TRY(read_header(reader, &parts));
    TP_TRY(read_each(reader, &parts.messages[TP_PROTO_MAPPING], read_mapping));
    TP_TRY(tp_builder_regions_from_mappings(reader->builder));
    TP_TRY(read_each(reader, &parts.regions, read_region));
    TP_TRY_ALLOC(tp_vec_reserve(&profile->functions, functions->count) &&
                 tp_vec_reserve(&profile->locations, locations->count) &&
                 tp_vec_reserve(&profile->lines, 2 * locations->count));
    TP_TRY(read_each(reader, functions, read_function));
    return read_each(reader, locations, read_location);
}

static tp_error *read_proto(const tp_read_context *context, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(free_reader) tp_proto_reader reader = {.builder = into, .input = input};
    TP_TRY(read_tables(&reader));
    TP_TRY(tp_proto_read_samples(&reader));
    if (reader.bundle.data)
        TP_TRY(tp_proto_read_bundle(&reader, context, reader.bundle));
    return reader.events.data ? tp_proto_read_events(&reader, reader.events, context->name) : tp_note_proto_state(into);
}

const tp_format tp_format_proto = {.name = "proto", .sniff = sniff, .read = read_proto};
