// SPDX-License-Identifier: Apache-2.0
// write.c - writes profile.proto. Fields, packing and the numbering of strings are as pprof has them.
#include "base/compress.h"
#include "formats/proto.h"
#include "formats/proto/bundle.h"
#include "formats/proto/encode.h"
#include "formats/proto/events.h"
#include "profile/placeholder.h"

enum { UNPACKED_LIST = 2 };

// A varint of up to seven bytes, ready to be copied whole.
typedef struct {
    uint8_t bytes[7], size;
} short_varint;

typedef struct {
    const tp_profile *profile;
    tp_arena arena;
    tp_buffer out, inner;
    uint32_t *string_numbers;   // in the file; 0 until first used
    tp_string_id *string_order; // the inverse
    uint32_t string_count;
    short_varint *location_ids; // NULL if some id is too long
    tp_str *encoded_label_sets; // each on first use
    uint32_t *region_numbers;   // in the file; 0 if it is left out
} writer;

static void free_writer(writer *self)
{
    tp_arena_release(&self->arena);
    tp_buffer_free(&self->out);
    tp_buffer_free(&self->inner);
}

static uint64_t string_number(writer *self, tp_string_id id)
{
    if (id && !self->string_numbers[id]) {
        self->string_numbers[id] = self->string_count;
        self->string_order[self->string_count++] = id;
    }
    return self->string_numbers[id];
}

static uint64_t number_of_string(void *self, tp_string_id id)
{
    return string_number(self, id);
}

// A field of unknown size is written after one spare byte, and moved up if its size needs more.
static inline char *open_field(char *at, unsigned field)
{
    *at = (char)(field << 3 | TP_WIRE_BYTES);
    return at + 2;
}

static inline char *close_field(char *content, char *end)
{
    size_t size = (size_t)(end - content), extra = (size_t)(63 - __builtin_clzll(size | 1)) / 7;
    if (extra)
        memmove(content + extra, content, size);
    tp_wire_encode_varint(content - 1, size);
    return end + extra;
}

static inline char *encode_list(char *at, unsigned field, const int64_t *values, size_t count)
{
    char *content = count > UNPACKED_LIST ? at = open_field(at, field) : NULL;
    for (size_t i = 0; i < count; i++)
        at = content ? tp_wire_encode_varint(at, (uint64_t)values[i])
                     : tp_wire_encode_key(at, field, TP_WIRE_VARINT, (uint64_t)values[i]);
    return content ? close_field(content, at) : at;
}

static inline char *encode_stack(const writer *self, char *at, const uint32_t *stack, size_t depth)
{
    const tp_location *locations = self->profile->locations.items;
    const short_varint *ids = self->location_ids;
    if (depth <= UNPACKED_LIST) {
        for (size_t i = 0; i < depth; i++)
            at = tp_wire_encode_key(at, TP_SAMPLE_LOCATION, TP_WIRE_VARINT, locations[stack[i]].id);
        return at;
    }
    char *content = at = open_field(at, TP_SAMPLE_LOCATION);
    for (size_t i = 0; ids && i < depth; i++) {
        short_varint id = ids[stack[i]];
        memcpy(at, &id, sizeof id);
        at += id.size;
    }
    for (size_t i = 0; !ids && i < depth; i++)
        at = tp_wire_encode_varint(at, locations[stack[i]].id);
    return close_field(content, at);
}

static tp_error *encode_label_set(writer *self, uint32_t index)
{
    tp_label_set set = self->profile->label_sets.items[index];
    self->inner.size = 0;
    for (size_t i = set.first; i < set.first + set.count; i++) {
        const tp_label *label = &self->profile->labels.items[i];
        tp_wire_label wire = {.key = string_number(self, label->key), .number = (uint64_t)label->number};
        wire.text = string_number(self, label->text);
        wire.unit = string_number(self, label->unit);
        TP_WIRE_PUT_INTEGERS(&self->inner, TP_SAMPLE_LABEL, wire);
    }
    TP_TRY(tp_buffer_finish(&self->inner));
    self->encoded_label_sets[index] =
        (tp_str){tp_arena_string(&self->arena, tp_buffer_str(&self->inner)), self->inner.size};
    return self->encoded_label_sets[index].data ? NULL : tp_error_nomem();
}

static tp_error *put_sample(writer *self, size_t index)
{
    const tp_profile *profile = self->profile;
    const tp_sample *sample = &profile->samples.items[index];
    if (sample->labels != TP_NONE && !self->encoded_label_sets[sample->labels].data)
        TP_TRY(encode_label_set(self, sample->labels));
    tp_str labels = sample->labels == TP_NONE ? TP_STR("") : self->encoded_label_sets[sample->labels];
    size_t columns = profile->sample_types.count;
    char *room = tp_buffer_room(&self->out, (sample->depth + columns + 8) * TP_WIRE_MAX_VARINT + labels.size);
    if (!room)
        return tp_buffer_finish(&self->out);
    char *content = open_field(room, TP_PROTO_SAMPLE);
    char *at = encode_stack(self, content, tp_sample_stack(profile, sample), sample->depth);
    at = encode_list(at, TP_SAMPLE_VALUE, tp_sample_values(profile, index), columns);
    at = mempcpy(at, labels.data, labels.size);
    self->out.size += (size_t)(close_field(content, at) - room);
    return NULL;
}

static void put_value_type(writer *self, unsigned field, tp_value_type type)
{
    tp_wire_value_type wire = {.type = string_number(self, type.type)};
    wire.unit = string_number(self, type.unit);
    TP_WIRE_PUT_INTEGERS(&self->out, field, wire);
}

static void put_mapping(writer *self, const tp_mapping *mapping)
{
    tp_wire_mapping wire = {mapping->id,
                            mapping->start,
                            mapping->limit,
                            mapping->offset,
                            string_number(self, mapping->file),
                            0,
                            mapping->has_functions,
                            mapping->has_filenames,
                            mapping->has_line_numbers,
                            mapping->has_inline_frames};
    wire.build_id = string_number(self, mapping->build_id);
    TP_WIRE_PUT_INTEGERS(&self->out, TP_PROTO_MAPPING, wire);
}

static void put_function(writer *self, const tp_function *function)
{
    tp_wire_function wire = {
        .id = function->id, .name = string_number(self, function->name), .start_line = (uint64_t)function->start_line};
    wire.system_name = string_number(self, function->system_name);
    wire.file = string_number(self, function->file);
    TP_WIRE_PUT_INTEGERS(&self->out, TP_PROTO_FUNCTION, wire);
}

// Whether a later run would translate the location worse from its mapping than from its origin.
static bool needs_origin(const tp_profile *profile, const tp_location *location)
{
    if (location->origin.region == TP_NONE)
        return false;
    bool needs_name = !location->line_count || tp_location_has_placeholder(profile, location, NULL);
    if (location->mapping == TP_NONE)
        return needs_name;
    const tp_region *region = &profile->regions.items[location->origin.region];
    const tp_mapping *mapping = &profile->mappings.items[location->mapping];
    if (!location->address && location->line_count)
        return false; // the address was cleared
    if (region->has_bias || location->origin.address - region->start + region->offset !=
                                location->address - mapping->start + mapping->offset)
        return true;
    bool same_extent =
        region->offset == mapping->offset && region->limit - region->start == mapping->limit - mapping->start;
    return needs_name && (location->origin.kind != TP_ADDRESS_UNKNOWN || !same_extent);
}

// Numbers the regions of each space that a saved origin lies in: its other regions are evidence for translation.
static void choose_regions(writer *self)
{
    const tp_profile *profile = self->profile;
    for (size_t i = 0; i < profile->locations.count; i++)
        if (needs_origin(profile, &profile->locations.items[i]))
            self->region_numbers[profile->locations.items[i].origin.region] = 1;
    uint32_t count = 0;
    for (size_t first = 0, end; first < profile->regions.count; first = end) {
        bool used = false;
        for (end = first;
             end < profile->regions.count && profile->regions.items[end].space == profile->regions.items[first].space;
             end++)
            used |= self->region_numbers[end] != 0;
        for (size_t i = first; used && i < end; i++)
            self->region_numbers[i] = ++count;
    }
}

static void put_regions(writer *self, tp_buffer *out)
{
    const tp_region *regions = self->profile->regions.items;
    for (size_t i = 0; i < self->profile->regions.count; i++) {
        if (!self->region_numbers[i])
            continue;
        tp_wire_region wire = {.start = regions[i].start,
                               .limit = regions[i].limit,
                               .offset = regions[i].offset,
                               .path = string_number(self, regions[i].path),
                               .starts_space = !i || regions[i - 1].space != regions[i].space,
                               .executable = regions[i].executable,
                               .has_bias = regions[i].has_bias,
                               .bias = regions[i].bias,
                               .is_deleted = regions[i].is_deleted};
        wire.build_id = string_number(self, regions[i].build_id);
        wire.chosen_file = string_number(self, regions[i].chosen_file);
        TP_WIRE_PUT_INTEGERS(out, TP_PROTO_PRIVATE, wire);
    }
}

static void put_location(writer *self, const tp_location *location)
{
    const tp_profile *profile = self->profile;
    tp_buffer *message = &self->inner;
    message->size = 0;
    tp_wire_put_unless_zero(message, TP_LOCATION_ID, location->id);
    tp_wire_put_unless_zero(message, TP_LOCATION_MAPPING,
                            location->mapping == TP_NONE ? 0 : profile->mappings.items[location->mapping].id);
    tp_wire_put_unless_zero(message, TP_LOCATION_ADDRESS, location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        const tp_line *line = &profile->lines.items[location->first_line + i];
        tp_wire_line wire = {profile->functions.items[line->function].id, (uint64_t)line->line, (uint64_t)line->column};
        TP_WIRE_PUT_INTEGERS(message, TP_LOCATION_LINE, wire);
    }
    tp_wire_put_unless_zero(message, TP_LOCATION_FOLDED, location->is_folded);
    if (needs_origin(profile, location)) {
        tp_wire_origin wire = {location->origin.address, self->region_numbers[location->origin.region],
                               location->origin.kind};
        TP_WIRE_PUT_INTEGERS(message, TP_PROTO_PRIVATE, wire);
    }
    tp_wire_put_bytes(&self->out, TP_PROTO_LOCATION, tp_buffer_str(message));
}

static tp_error *put_comments(writer *self)
{
    const tp_u32_vec *comments = &self->profile->comments;
    int64_t *numbers = TP_NEW(&self->arena, int64_t, comments->count);
    char *room = tp_buffer_room(&self->out, (comments->count + 2) * TP_WIRE_MAX_FIELD);
    TP_TRY_ALLOC(numbers && room);
    for (size_t i = 0; i < comments->count; i++)
        numbers[i] = (int64_t)string_number(self, comments->items[i]);
    self->out.size += (size_t)(encode_list(room, TP_PROTO_COMMENT, numbers, comments->count) - room);
    return NULL;
}

// The fields after the string table, which must be numbered before it is written.
static tp_error *put_header(writer *self)
{
    const tp_profile *profile = self->profile;
    tp_buffer *out = &self->out;
    tp_wire_put_unless_zero(out, TP_PROTO_DROP_FRAMES, string_number(self, profile->drop_frames));
    tp_wire_put_unless_zero(out, TP_PROTO_KEEP_FRAMES, string_number(self, profile->keep_frames));
    tp_wire_put_unless_zero(out, TP_PROTO_TIME, (uint64_t)profile->time_nanos);
    tp_wire_put_unless_zero(out, TP_PROTO_DURATION, (uint64_t)profile->duration_nanos);
    if (profile->period_type.type || profile->period_type.unit)
        put_value_type(self, TP_PROTO_PERIOD_TYPE, profile->period_type);
    tp_wire_put_unless_zero(out, TP_PROTO_PERIOD, (uint64_t)profile->period);
    TP_TRY(put_comments(self));
    tp_wire_put_key(out, TP_PROTO_DEFAULT_TYPE, TP_WIRE_VARINT, string_number(self, profile->default_sample_type));
    tp_wire_put_unless_zero(out, TP_PROTO_DOC_URL, string_number(self, profile->doc_url));
    put_regions(self, out);
    TP_TRY(tp_proto_write_events(profile, (tp_string_numbering){number_of_string, self}, out));
    return tp_buffer_finish(out);
}

static tp_error *put_strings_and_header(writer *self)
{
    size_t start = self->out.size;
    TP_TRY(put_header(self));
    self->inner.size = 0;
    tp_put(&self->inner, tp_str_skip(tp_buffer_str(&self->out), start));
    self->out.size = start;
    for (size_t i = 0; i < self->string_count; i++)
        tp_wire_put_bytes(&self->out, TP_PROTO_STRING, tp_profile_string(self->profile, self->string_order[i]));
    tp_put(&self->out, tp_buffer_str(&self->inner));
    TP_TRY(tp_buffer_finish(&self->inner));
    return tp_buffer_finish(&self->out);
}

static tp_error *prepare(writer *self)
{
    const tp_profile *profile = self->profile;
    size_t strings = tp_strings_count(&profile->strings);
    self->string_count = 1;
    TP_TRY_ALLOC((self->string_numbers = TP_NEW(&self->arena, uint32_t, strings)) &&
                 (self->string_order = TP_NEW(&self->arena, tp_string_id, strings)) &&
                 (self->location_ids = TP_NEW(&self->arena, short_varint, profile->locations.count)) &&
                 (self->encoded_label_sets = TP_NEW(&self->arena, tp_str, profile->label_sets.count)) &&
                 (self->region_numbers = TP_NEW(&self->arena, uint32_t, profile->regions.count)));
    for (size_t i = 0; self->location_ids && i < profile->locations.count; i++) {
        short_varint *id = &self->location_ids[i];
        if (profile->locations.items[i].id >> 7 * sizeof id->bytes)
            self->location_ids = NULL;
        else
            id->size =
                (uint8_t)(tp_wire_encode_varint((char *)id->bytes, profile->locations.items[i].id) - (char *)id->bytes);
    }
    choose_regions(self);
    tp_buffer_room(&self->out, profile->frames.count * 3 + profile->samples.count * 32 + profile->locations.count * 64);
    return tp_buffer_finish(&self->out);
}

tp_error *tp_proto_write_bundle(const tp_context *context, const tp_profile *profile, const tp_bundle *bundle,
                                tp_buffer *out)
{
    TP_CLEANUP(free_writer) writer self = {.profile = profile};
    TP_TRY(prepare(&self));
    for (size_t i = 0; i < profile->sample_types.count; i++)
        put_value_type(&self, TP_PROTO_SAMPLE_TYPE, profile->sample_types.items[i]);
    for (size_t i = 0; i < profile->samples.count; i++) {
        TP_TRY(put_sample(&self, i));
        TP_TRY(i % 4096 ? NULL : tp_check_cancelled(context));
    }
    for (size_t i = 0; i < profile->mappings.count; i++)
        put_mapping(&self, &profile->mappings.items[i]);
    for (size_t i = 0; i < profile->locations.count; i++)
        put_location(&self, &profile->locations.items[i]);
    for (size_t i = 0; i < profile->functions.count; i++)
        put_function(&self, &profile->functions.items[i]);
    TP_TRY(tp_buffer_finish(&self.out));
    TP_TRY(put_strings_and_header(&self));
    if (bundle)
        TP_TRY(tp_proto_put_bundle(profile, bundle, &self.out));
    return tp_gzip(tp_str_as_bytes(tp_buffer_str(&self.out)), out);
}

tp_error *tp_proto_write(const tp_context *context, const tp_profile *profile, tp_buffer *out)
{
    return tp_proto_write_bundle(context, profile, NULL, out);
}
