// SPDX-License-Identifier: Apache-2.0
// chunk.c - reads a chunk's header, indexes its constants, and decodes values as its metadata describes them.
#include "formats/jfr/chunk.h"

#include <inttypes.h>

enum { COMPRESSED_INTEGERS = 1, DEEPEST_STRUCT = 16, LONGEST_NAME_CHAIN = 4 };

// Times stay below this, in the year 2116, so that two of them add up without overflow.
#define LATEST_NANOS (((int64_t)1 << 62) - 1)

tp_error *tp_jfr_read_header(tp_bytes input, size_t offset, tp_jfr_header *out)
{
    tp_cursor c = tp_cursor_at(input, offset, true);
    size_t left = tp_cursor_left(&c);
    *out = (tp_jfr_header){.offset = offset};
    if (memcmp(c.pos, "FLR", left < 4 ? left : 4) != 0)
        return tp_error_new(TP_ERR_MALFORMED, "expected a chunk of JFR, which starts with \"FLR\"");
    tp_cursor_skip(&c, 4);
    unsigned major = tp_cursor_u16(&c), minor = tp_cursor_u16(&c);
    if (!c.failed && (major < 1 || major > 2))
        return tp_error_new(TP_ERR_UNSUPPORTED, "JFR version %u.%u is not supported: %s", major, minor,
                            major ? "it is newer than this program"
                                  : "Oracle's JDK 7 and 8 wrote it; record with OpenJDK 8u262 or later");
    uint64_t size = tp_cursor_u64(&c), checkpoint_offset = tp_cursor_u64(&c);
    out->metadata_offset = tp_cursor_u64(&c);
    uint64_t start_nanos = tp_cursor_u64(&c), duration_nanos = tp_cursor_u64(&c);
    out->start_ticks = tp_cursor_u64(&c);
    uint64_t ticks_per_second = tp_cursor_u64(&c);
    uint32_t state_and_flags = tp_cursor_u32(&c);
    if (c.failed || size > left || !checkpoint_offset || !out->metadata_offset)
        return NULL;
    if (out->metadata_offset < TP_JFR_HEADER_SIZE || out->metadata_offset >= size || !ticks_per_second ||
        start_nanos > LATEST_NANOS)
        return tp_error_new(TP_ERR_MALFORMED, "the header of the JFR chunk is damaged");
    if (!(state_and_flags & COMPRESSED_INTEGERS))
        return tp_error_new(TP_ERR_UNSUPPORTED, "JFR with uncompressed integers is not supported");
    out->bytes = (tp_bytes){input.data + offset, size};
    out->start_nanos = (int64_t)start_nanos;
    out->duration_nanos = duration_nanos > LATEST_NANOS ? 0 : (int64_t)duration_nanos;
    out->nanos_per_tick = 1e9 / (double)ticks_per_second;
    out->is_unfinished = state_and_flags >> 24 != 0;
    return NULL;
}

void tp_jfr_chunk_free(tp_jfr_chunk *chunk)
{
    tp_jfr_metadata_free(&chunk->metadata);
    tp_vec_free(&chunk->constants);
    tp_index_free(&chunk->constant_index);
}

tp_error *tp_jfr_chunk_open(const tp_context *context, tp_jfr_chunk *chunk, const tp_jfr_header *header)
{
    chunk->header = *header;
    chunk->constants.count = 0;
    tp_index_free(&chunk->constant_index);
    uint64_t type_id;
    tp_cursor c = tp_cursor_at(header->bytes, header->metadata_offset, true);
    tp_cursor event = tp_jfr_next_event(&c, &type_id);
    tp_error *error = c.failed || type_id != TP_JFR_METADATA_ID
                          ? tp_error_new(TP_ERR_MALFORMED, "the metadata is not where the chunk's header puts it")
                          : tp_jfr_metadata_parse(context, event, &chunk->metadata);
    return tp_error_wrap(error, "offset %" PRIu64, header->offset + header->metadata_offset);
}

// NOLINTBEGIN(misc-no-recursion): DEEPEST_STRUCT bounds it
static void skip_field(const tp_jfr_metadata *metadata, const tp_jfr_field *field, tp_cursor *c, unsigned depth);

// Each value takes at least one byte, or fails, so no declaration of types can make this slow.
static void skip_value(const tp_jfr_metadata *metadata, const tp_jfr_type *type, tp_cursor *c, unsigned depth)
{
    static const uint8_t sizes[] = {[TP_JFR_BYTE] = 1, [TP_JFR_FLOAT] = 4, [TP_JFR_DOUBLE] = 8};
    uint64_t key;
    if (type->form == TP_JFR_INTEGER)
        tp_jfr_integer(c);
    else if (type->form == TP_JFR_STRING)
        tp_jfr_string(c, NULL, &key);
    else if (type->form != TP_JFR_STRUCT)
        tp_cursor_skip(c, sizes[type->form]);
    else if (!type->field_count || depth > DEEPEST_STRUCT)
        tp_cursor_fail(c);
    else
        for (uint32_t i = 0; i < type->field_count && !c->failed; i++)
            skip_field(metadata, &metadata->fields.items[type->first_field + i], c, depth + 1);
}

static void skip_field(const tp_jfr_metadata *metadata, const tp_jfr_field *field, tp_cursor *c, unsigned depth)
{
    const tp_jfr_type *type = &metadata->types.items[field->type];
    size_t count = field->is_array ? tp_jfr_count(c) : 1;
    if (field->form <= TP_JFR_KEY && count == 1)
        tp_jfr_integer(c);
    else if (field->form <= TP_JFR_KEY)
        tp_jfr_skip_integers(c, count);
    else if (type->has_only_integers)
        tp_jfr_skip_integers(c, count * type->field_count);
    else
        for (; count && !c->failed; count--)
            skip_value(metadata, type, c, depth);
}
// NOLINTEND(misc-no-recursion)

static uint64_t constant_hash(uint32_t type, uint64_t key)
{
    return tp_hash_mix((uint64_t)type << 48, key);
}

static tp_jfr_constant *find_constant(const tp_jfr_chunk *chunk, uint32_t type, uint64_t key)
{
    tp_probe probe = tp_index_probe(&chunk->constant_index, constant_hash(type, key));
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;)
        if (chunk->constants.items[at].key == key && chunk->constants.items[at].type == type)
            return &chunk->constants.items[at];
    return NULL;
}

static tp_error *add_pool(tp_jfr_chunk *chunk, tp_cursor *c)
{
    uint64_t type_id = tp_jfr_integer(c);
    size_t count = tp_jfr_count(c);
    uint32_t type = tp_map_get(&chunk->metadata.types_by_id, type_id);
    if (count && type == TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "constants have type %" PRIu64 ", which the metadata does not declare",
                            type_id);
    for (; count && !c->failed; count--) {
        tp_jfr_constant constant = {.key = tp_jfr_integer(c), .type = type, .result = TP_NONE};
        constant.offset = (size_t)(c->pos - chunk->header.bytes.data);
        skip_value(&chunk->metadata, &chunk->metadata.types.items[type], c, 0);
        if (find_constant(chunk, type, constant.key))
            continue;
        uint64_t hash = constant_hash(type, constant.key);
        TP_TRY_ALLOC(tp_index_add(&chunk->constant_index, hash, (uint32_t)chunk->constants.count));
        TP_TRY_ALLOC(tp_vec_push(&chunk->constants, constant));
    }
    return NULL;
}

tp_error *tp_jfr_add_constants(tp_jfr_chunk *chunk, tp_cursor checkpoint)
{
    tp_jfr_skip_integers(&checkpoint, 3); // the start time, the duration and the distance to the previous checkpoint
    tp_cursor_u8(&checkpoint);            // why it was written
    for (size_t pools = tp_jfr_count(&checkpoint); pools && !checkpoint.failed; pools--)
        TP_TRY(add_pool(chunk, &checkpoint));
    return checkpoint.failed ? tp_error_new(TP_ERR_MALFORMED, "the constants do not agree with the metadata") : NULL;
}

void tp_jfr_read_record(const tp_jfr_chunk *chunk, const tp_jfr_type *type, tp_cursor *c, tp_jfr_record *out)
{
    out->type = type;
    tp_cursor rest = *c; // a copy, which can stay in registers
    for (uint32_t i = 0, count = type->field_count; i < count; i++) {
        const tp_jfr_field *field = &chunk->metadata.fields.items[type->first_field + i];
        if (field->is_array || field->form > TP_JFR_BYTE) {
            out->values[field->role] = (uint64_t)(rest.pos - chunk->header.bytes.data);
            *c = rest;
            skip_field(&chunk->metadata, field, c, 1);
            rest = *c;
        } else {
            out->values[field->role] = field->form == TP_JFR_BYTE ? tp_cursor_u8(&rest) : tp_jfr_integer(&rest);
        }
    }
    *c = rest;
}

tp_jfr_constant *tp_jfr_constant_of(const tp_jfr_chunk *chunk, const tp_jfr_record *record, tp_jfr_role role)
{
    const tp_jfr_field *field = record->type->by_role[role];
    bool is_key = field && field->form == TP_JFR_KEY && !field->is_array;
    return is_key ? find_constant(chunk, field->type, record->values[role]) : NULL;
}

void tp_jfr_read_constant(tp_jfr_chunk *chunk, const tp_jfr_constant *constant, tp_jfr_record *out)
{
    tp_cursor c = tp_cursor_at(chunk->header.bytes, constant->offset, true);
    size_t left = tp_cursor_left(&c);
    const tp_jfr_type *type = &chunk->metadata.types.items[constant->type];
    tp_jfr_read_record(chunk, type, &c, out);
    chunk->decoded += left - tp_cursor_left(&c) + type->field_count;
}

// Appends the string at an offset, or returns the constant that it refers to.
static const tp_jfr_constant *put_string(tp_jfr_chunk *chunk, uint64_t offset, tp_buffer *out)
{
    tp_cursor c = tp_cursor_at(chunk->header.bytes, offset, true);
    size_t left = tp_cursor_left(&c);
    uint64_t key = 0;
    bool is_here = tp_jfr_string(&c, out, &key);
    chunk->decoded += left - tp_cursor_left(&c);
    return is_here ? NULL : find_constant(chunk, chunk->metadata.string_type, key);
}

// Appends a field that is a string, or returns the constant that it refers to.
static const tp_jfr_constant *put_field(tp_jfr_chunk *chunk, const tp_jfr_record *record, tp_jfr_role role,
                                        tp_buffer *out)
{
    const tp_jfr_field *field = record->type->by_role[role];
    bool is_string = field && field->form == TP_JFR_STRING && !field->is_array;
    return is_string ? put_string(chunk, record->values[role], out) : tp_jfr_constant_of(chunk, record, role);
}

void tp_jfr_put_text(tp_jfr_chunk *chunk, const tp_jfr_record *record, tp_jfr_role role, tp_buffer *out)
{
    const tp_jfr_constant *next = put_field(chunk, record, role, out);
    for (unsigned steps = 0; next && steps < LONGEST_NAME_CHAIN; steps++) {
        if (next->type == chunk->metadata.string_type) {
            next = put_string(chunk, next->offset, out);
        } else {
            tp_jfr_record named;
            tp_jfr_read_constant(chunk, next, &named);
            next = put_field(chunk, &named, TP_JFR_NAME, out);
        }
    }
}

static int64_t to_nanos(int64_t units, double nanos_per_unit)
{
    double nanos = (double)units * nanos_per_unit;
    return nanos > (double)-LATEST_NANOS && nanos < (double)LATEST_NANOS ? (int64_t)nanos : 0;
}

int64_t tp_jfr_start_nanos(const tp_jfr_chunk *chunk, const tp_jfr_record *event)
{
    uint64_t ticks = tp_jfr_number(event, TP_JFR_START_TIME);
    int64_t since_start = ticks ? (int64_t)(ticks - chunk->header.start_ticks) : 0;
    return chunk->header.start_nanos + to_nanos(since_start, chunk->header.nanos_per_tick);
}

int64_t tp_jfr_duration_nanos(const tp_jfr_chunk *chunk, const tp_jfr_record *event)
{
    int64_t units = (int64_t)tp_jfr_number(event, TP_JFR_DURATION);
    if (units <= 0)
        return 0;
    uint32_t nanos_per_unit = event->type->by_role[TP_JFR_DURATION]->nanos_per_unit;
    return to_nanos(units, nanos_per_unit ? nanos_per_unit : chunk->header.nanos_per_tick);
}
