// SPDX-License-Identifier: Apache-2.0
// bundle_write.c - writes a bundle's field.
#include "formats/proto/bundle.h"
#include "formats/proto/encode.h"

typedef struct {
    const tp_bundle *bundle;
    tp_strings strings;
    tp_strings frames; // each is the bytes of a tp_wire_frame
    // A failure latches in `records`.
    tp_buffer records, message, list;
} writer;

static void free_writer(writer *self)
{
    tp_strings_free(&self->strings);
    tp_strings_free(&self->frames);
    tp_buffer_free(&self->records);
    tp_buffer_free(&self->message);
    tp_buffer_free(&self->list);
}

static uint64_t number_in(writer *self, tp_strings *table, tp_str text)
{
    tp_string_id id = 0;
    tp_buffer_fail(&self->records, tp_strings_intern(table, text, &id));
    return id;
}

static uint64_t string(writer *self, const char *text)
{
    return number_in(self, &self->strings, tp_str_of(text));
}

static void put_members(tp_buffer *out, const void *members, size_t size)
{
    for (unsigned i = 0; i < size / sizeof(uint64_t); i++) {
        uint64_t value;
        memcpy(&value, (const char *)members + i * sizeof value, sizeof value);
        tp_wire_put_unless_zero(out, i + 1, value);
    }
}

// Moves what `content` holds into a field of `out`.
static void end_field(writer *self, tp_buffer *out, unsigned field, tp_buffer *content)
{
    tp_buffer_fail(&self->records, tp_buffer_finish(content));
    tp_wire_put_bytes(out, field, tp_buffer_str(content));
    content->size = 0;
}

static void end_list(writer *self, unsigned field)
{
    if (self->list.size || self->list.error)
        end_field(self, &self->message, field, &self->list);
}

static void put_source(writer *self, const tp_bundled_source *source)
{
    tp_wire_source wire = {.path = string(self, source->path), .is_verified = source->is_verified};
    wire.remark = string(self, source->remark);
    put_members(&self->message, &wire, sizeof wire);
    if (source->has_text)
        tp_wire_put_bytes(&self->message, TP_SOURCE_TEXT, source->text);
    end_field(self, &self->records, TP_BUNDLE_SOURCE, &self->message);
}

static void put_binary(writer *self, const tp_bundled_binary *binary)
{
    const tp_object *header = &binary->header;
    tp_wire_binary wire = {.path = string(self, header->path),
                           .machine = header->machine,
                           .machine_flags = header->machine_flags,
                           .word_size = header->word_size,
                           .big_endian = header->big_endian,
                           .is_relocatable = header->type == TP_OBJECT_RELOCATABLE,
                           .unproven = binary->unproven};
    wire.identity = string(self, binary->identity);
    TP_WIRE_PUT_INTEGERS(&self->records, TP_BUNDLE_BINARY, wire);
}

// The number of the row's innermost frame. Rows share the frames of their common callers.
static uint64_t frame_of_row(writer *self, const tp_excerpt_row *row)
{
    uint64_t number = 0;
    for (uint32_t i = row->frame_count; i-- > 0;) {
        const tp_source_frame *frame = &row->frames[i];
        tp_wire_frame wire = {.line = frame->line, .start_line = frame->start_line, .caller = number};
        wire.name = string(self, frame->name);
        wire.short_name = string(self, frame->short_name);
        wire.file = string(self, frame->file);
        number = number_in(self, &self->frames, (tp_str){(const char *)&wire, sizeof wire});
    }
    return number;
}

// Addresses ascend in each list, and are written as the step from the one before.
static void put_lists(writer *self, const tp_excerpt *excerpt)
{
    for (size_t i = 0; i < excerpt->mark_count; i++) {
        tp_wire_put_varint(&self->list,
                           excerpt->marks[i].address - (i ? excerpt->marks[i - 1].address : excerpt->address));
        tp_wire_put_varint(&self->list, excerpt->marks[i].kind);
    }
    end_list(self, TP_EXCERPT_MARKS);
    for (size_t i = 0; i < excerpt->target_count; i++) {
        const tp_excerpt_target *target = &excerpt->targets[i];
        tp_wire_put_varint(&self->list, target->address - (i ? target[-1].address : 0));
        tp_wire_put_varint(&self->list, target->address - target->symbol_address);
        tp_wire_put_varint(&self->list, string(self, target->name));
    }
    end_list(self, TP_EXCERPT_TARGETS);
    uint64_t address = excerpt->address, frame = 0;
    for (size_t i = 0; i < excerpt->row_count; i++) {
        uint64_t next = frame_of_row(self, &excerpt->rows[i]);
        if (next == frame)
            continue;
        tp_wire_put_varint(&self->list, excerpt->rows[i].address - address);
        tp_wire_put_varint(&self->list, frame = next);
        address = excerpt->rows[i].address;
    }
    end_list(self, TP_EXCERPT_ROWS);
}

static void put_function(writer *self, const tp_bundled_function *function)
{
    for (size_t i = 0; i < function->excerpt_count; i++) {
        const tp_excerpt *excerpt = &function->excerpts[i];
        tp_wire_excerpt wire = {.binary = i ? 0 : (uint64_t)(function->binary - self->bundle->binaries) + 1,
                                .address = excerpt->address,
                                .name = string(self, excerpt->name),
                                .is_thumb = excerpt->is_thumb};
        put_members(&self->message, &wire, sizeof wire);
        tp_wire_put_bytes(&self->message, TP_EXCERPT_CODE, tp_bytes_as_str(excerpt->bytes));
        for (size_t j = 0; !i && j < function->alias_count; j++)
            tp_wire_put_varint(&self->list, string(self, function->aliases[j]));
        end_list(self, TP_EXCERPT_ALIASES);
        put_lists(self, excerpt);
        end_field(self, &self->records, TP_BUNDLE_EXCERPT, &self->message);
    }
}

static void put_site(writer *self, const tp_bundle_site *site, const tp_location *location)
{
    tp_wire_site wire = {.problem = string(self, site->problem), .address_kind = location->origin.kind};
    if (site->function) {
        wire.function = (uint64_t)(site->function - self->bundle->functions) + 1;
        wire.offset = site->address - site->function->excerpts[0].address;
    }
    TP_WIRE_PUT_INTEGERS(&self->records, TP_BUNDLE_SITE, wire);
}

tp_error *tp_proto_put_bundle(const tp_profile *profile, const tp_bundle *bundle, tp_buffer *out)
{
    TP_CLEANUP(free_writer) writer self = {.bundle = bundle};
    tp_wire_bundle_head head = {TP_BUNDLE_VERSION, profile->locations.count};
    put_members(&self.records, &head, sizeof head);
    for (size_t i = 0; i < bundle->source_count; i++)
        put_source(&self, &bundle->sources[i]);
    for (size_t i = 0; i < bundle->binary_count; i++)
        put_binary(&self, &bundle->binaries[i]);
    for (size_t i = 0; i < bundle->function_count; i++)
        put_function(&self, &bundle->functions[i]);
    for (size_t i = 0; i < profile->locations.count; i++)
        put_site(&self, &bundle->sites[i], &profile->locations.items[i]);
    for (size_t i = 0; i < self.frames.texts.count; i++)
        tp_wire_put_integers(&self.records, TP_BUNDLE_FRAME, self.frames.texts.items[i].data, sizeof(tp_wire_frame));
    for (size_t i = 0; i < self.strings.texts.count; i++)
        tp_wire_put_bytes(&self.records, TP_BUNDLE_STRING, self.strings.texts.items[i]);
    TP_TRY(tp_buffer_finish(&self.records));
    tp_wire_put_bytes(out, TP_PROTO_BUNDLE, tp_buffer_str(&self.records));
    return tp_buffer_finish(out);
}
