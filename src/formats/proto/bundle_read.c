// SPDX-License-Identifier: Apache-2.0
// bundle_read.c - reads a bundle's field into memory, and checks every reference and size in it.
#include <inttypes.h>

#include "formats/proto.h"
#include "formats/proto/bundle.h"
#include "profile/expansion.h"
#include "sources/sources.h"

enum {
    MEMORY_FOR_CODE_BYTE = 32, // in a listing, with instructions of a usual length
    MEMORY_FOR_RECORD = 128,   // of any kind but a binary, without its texts and lists
};

typedef TP_VEC(tp_bytes) message_list;

// A frame with all its callers.
typedef struct {
    const tp_source_frame *frames;
    uint32_t count;
} frame_chain;

typedef struct {
    const tp_proto_reader *proto;
    const tp_context *context;
    message_list messages[TP_BUNDLE_FIELD_COUNT];
    tp_arena arena; // holds the bundle
    tp_bundle *bundle;
    const char **strings; // by number
    frame_chain *chains;  // by the number of the innermost frame
    tp_excerpt *excerpts; // of all functions
    uint64_t memory;      // what the bundle and a listing of all of it take
    bool has_bad_string;
} reader;

static void free_reader(reader *self)
{
    for (size_t i = 0; i < TP_BUNDLE_FIELD_COUNT; i++)
        tp_vec_free(&self->messages[i]);
    tp_arena_release(&self->arena);
}

static tp_error *malformed(const reader *self, tp_bytes where)
{
    return tp_proto_malformed(self->proto, "part of its bundle", where);
}

static tp_error *spend(reader *self, uint64_t memory)
{
    self->memory += memory;
    return tp_error_wrap(tp_check_expansion_in_memory(self->context, self->proto->builder->profile, self->memory),
                         "its bundle");
}

// An unknown number gives "", and fails the record that is being read.
static const char *string(reader *self, uint64_t number)
{
    bool is_known = number <= self->messages[TP_BUNDLE_STRING].count;
    self->has_bad_string |= !is_known;
    return is_known ? self->strings[number] : "";
}

#define READ_INTEGERS(self, bytes, message) \
    (tp_wire_read_integers((self)->proto->input, (bytes), &(message), sizeof(message)) ? NULL : malformed(self, bytes))

// The content of a field of a sound message. Its `data` is NULL if there is no such field.
static tp_bytes content_of(tp_bytes message, unsigned number)
{
    tp_cursor cursor = tp_cursor_of(message, false);
    for (tp_wire_field field = {0}; tp_wire_next(&cursor, &field);)
        if (field.number == number && field.type == TP_WIRE_BYTES)
            return field.bytes;
    return (tp_bytes){0};
}

static tp_error *read_string(reader *self, tp_bytes bytes, size_t index)
{
    TP_TRY(TP_CHECK_LIMIT(self->context, name_length, bytes.size));
    TP_TRY_ALLOC(self->strings[index + 1] = tp_arena_string(&self->arena, tp_bytes_as_str(bytes)));
    return NULL;
}

static tp_error *read_source(reader *self, tp_bytes bytes, size_t index)
{
    tp_wire_source wire = {0};
    TP_TRY(READ_INTEGERS(self, bytes, wire));
    tp_bytes text = content_of(bytes, TP_SOURCE_TEXT);
    if (text.size > TP_LARGEST_SOURCE)
        return tp_error_new(TP_ERR_LIMIT, "a source file of its bundle is larger than %d MiB", TP_LARGEST_SOURCE >> 20);
    size_t lines = 0;
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\n';
    TP_TRY(spend(self, text.size + lines * sizeof(tp_str)));
    tp_bundled_source *source = &self->bundle->sources[index];
    *source = (tp_bundled_source){.path = string(self, wire.path),
                                  .has_text = text.data != NULL,
                                  .is_verified = wire.is_verified,
                                  .text = {tp_arena_copy(&self->arena, text.data, text.size, 1), text.size},
                                  .remark = string(self, wire.remark)};
    return source->text.data ? NULL : tp_error_nomem();
}

static tp_error *read_binary(reader *self, tp_bytes bytes, size_t index)
{
    tp_wire_binary wire = {0};
    TP_TRY(READ_INTEGERS(self, bytes, wire));
    if (wire.machine > UINT16_MAX || wire.machine_flags > UINT32_MAX || (wire.word_size != 4 && wire.word_size != 8))
        return malformed(self, bytes);
    self->bundle->binaries[index] = (tp_bundled_binary){
        .header = {.path = string(self, wire.path),
                   .type = wire.is_relocatable ? TP_OBJECT_RELOCATABLE : TP_OBJECT_MOVABLE,
                   .machine = (uint16_t)wire.machine,
                   .machine_flags = (uint32_t)wire.machine_flags,
                   .word_size = (uint8_t)wire.word_size,
                   .big_endian = wire.big_endian,
                   .build_id = "",
                   .go_build_id = ""},
        .identity = string(self, wire.identity),
        .unproven = wire.unproven,
    };
    return NULL;
}

// A frame's caller comes before it, so there is no cycle.
static tp_error *read_frame(reader *self, tp_bytes bytes, size_t index)
{
    tp_wire_frame wire = {0};
    TP_TRY(READ_INTEGERS(self, bytes, wire));
    if (wire.caller > index || wire.line > UINT32_MAX || wire.start_line > UINT32_MAX)
        return malformed(self, bytes);
    frame_chain callers = self->chains[wire.caller];
    size_t count = (size_t)callers.count + 1;
    TP_TRY(TP_CHECK_LIMIT(self->context, inline_depth, count));
    TP_TRY(spend(self, count * sizeof(tp_source_frame)));
    tp_source_frame *frames = TP_NEW(&self->arena, tp_source_frame, count);
    TP_TRY_ALLOC(frames);
    frames[0] = (tp_source_frame){.name = string(self, wire.name),
                                  .short_name = string(self, wire.short_name),
                                  .file = string(self, wire.file),
                                  .start_file = "",
                                  .line = (uint32_t)wire.line,
                                  .start_line = (uint32_t)wire.start_line};
    for (size_t i = 1; i < count; i++)
        frames[i] = callers.frames[i - 1];
    self->chains[index + 1] = (frame_chain){frames, (uint32_t)count};
    return NULL;
}

// A packed list of varints that form rows of equal width, with room for a record made from each row.
typedef struct {
    tp_cursor numbers;
    size_t count;
    void *records;
} packed_list;

static tp_error *open_list(reader *self, tp_bytes content, size_t width, size_t record_size, packed_list *list)
{
    size_t numbers = 0;
    for (size_t i = 0; i < content.size; i++)
        numbers += content.data[i] < 0x80;
    *list = (packed_list){.numbers = tp_cursor_of(content, false), .count = numbers / width};
    TP_TRY(spend(self, list->count * record_size));
    TP_TRY_ALLOC(list->records = tp_arena_alloc(&self->arena, list->count, record_size));
    return NULL;
}

// Moves an address by the list's next number. The list fails if that leads past `last`.
static uint64_t step(packed_list *list, uint64_t *address, uint64_t last)
{
    uint64_t distance = tp_cursor_varint(&list->numbers);
    if (distance > last - *address)
        tp_cursor_fail(&list->numbers);
    else
        *address += distance;
    return *address;
}

// The list's next number. The list fails if it is past `most`.
static uint64_t next_up_to(packed_list *list, uint64_t most)
{
    return step(list, &(uint64_t){0}, most);
}

static tp_error *close_list(const reader *self, const packed_list *list, tp_bytes message)
{
    return list->numbers.failed || tp_cursor_left(&list->numbers) ? malformed(self, message) : NULL;
}

static tp_error *read_aliases(reader *self, tp_bytes message, tp_bundled_function *function)
{
    packed_list list;
    TP_TRY(open_list(self, content_of(message, TP_EXCERPT_ALIASES), 1, sizeof(const char *), &list));
    const char **aliases = list.records;
    for (size_t i = 0; i < list.count; i++) {
        aliases[i] = string(self, tp_cursor_varint(&list.numbers));
        TP_TRY(spend(self, strlen(aliases[i]))); // each is demangled
    }
    function->aliases = aliases;
    function->alias_count = list.count;
    return close_list(self, &list, message);
}

static tp_error *read_marks(reader *self, tp_bytes message, tp_excerpt *excerpt)
{
    packed_list list;
    TP_TRY(open_list(self, content_of(message, TP_EXCERPT_MARKS), 2, sizeof(tp_code_mark), &list));
    tp_code_mark *marks = list.records;
    uint64_t address = excerpt->address;
    for (size_t i = 0; i < list.count; i++) {
        marks[i].address = step(&list, &address, excerpt->address + excerpt->bytes.size);
        marks[i].kind = (uint8_t)next_up_to(&list, TP_MARK_DATA);
    }
    excerpt->marks = marks;
    excerpt->mark_count = list.count;
    return close_list(self, &list, message);
}

static tp_error *read_targets(reader *self, tp_bytes message, tp_excerpt *excerpt)
{
    packed_list list;
    TP_TRY(open_list(self, content_of(message, TP_EXCERPT_TARGETS), 3, sizeof(tp_excerpt_target), &list));
    tp_excerpt_target *targets = list.records;
    uint64_t address = 0;
    for (size_t i = 0; i < list.count; i++) {
        targets[i].address = step(&list, &address, UINT64_MAX);
        targets[i].symbol_address = address - next_up_to(&list, address);
        targets[i].name = string(self, tp_cursor_varint(&list.numbers));
    }
    excerpt->targets = targets;
    excerpt->target_count = list.count;
    return close_list(self, &list, message);
}

static tp_error *read_rows(reader *self, tp_bytes message, tp_excerpt *excerpt)
{
    packed_list list;
    TP_TRY(open_list(self, content_of(message, TP_EXCERPT_ROWS), 2, sizeof(tp_excerpt_row), &list));
    tp_excerpt_row *rows = list.records;
    uint64_t address = excerpt->address;
    for (size_t i = 0; i < list.count; i++) {
        rows[i].address = step(&list, &address, excerpt->address + excerpt->bytes.size);
        frame_chain chain = self->chains[next_up_to(&list, self->messages[TP_BUNDLE_FRAME].count)];
        rows[i].frames = chain.frames;
        rows[i].frame_count = chain.count;
    }
    excerpt->rows = rows;
    excerpt->row_count = list.count;
    return close_list(self, &list, message);
}

static tp_error *read_excerpt(reader *self, tp_bytes bytes, size_t index)
{
    tp_bundle *bundle = self->bundle;
    tp_wire_excerpt wire = {0};
    TP_TRY(READ_INTEGERS(self, bytes, wire));
    tp_bytes code = content_of(bytes, TP_EXCERPT_CODE);
    if (wire.binary > bundle->binary_count || (!wire.binary && !index) || !code.size ||
        code.size > UINT64_MAX - wire.address)
        return malformed(self, bytes);
    TP_TRY(spend(self, code.size * MEMORY_FOR_CODE_BYTE + strlen(string(self, wire.name))));
    tp_excerpt *excerpt = &self->excerpts[index];
    *excerpt = (tp_excerpt){.address = wire.address,
                            .name = string(self, wire.name),
                            .bytes = {tp_arena_copy(&self->arena, code.data, code.size, 1), code.size},
                            .is_thumb = wire.is_thumb};
    TP_TRY_ALLOC(excerpt->bytes.data);
    if (wire.binary) {
        tp_bundled_function *function = &bundle->functions[bundle->function_count++];
        *function = (tp_bundled_function){.binary = &bundle->binaries[wire.binary - 1], .excerpts = excerpt};
        TP_TRY(read_aliases(self, bytes, function));
    }
    bundle->functions[bundle->function_count - 1].excerpt_count++;
    TP_TRY(read_marks(self, bytes, excerpt));
    TP_TRY(read_targets(self, bytes, excerpt));
    return read_rows(self, bytes, excerpt);
}

static tp_error *read_site(reader *self, tp_bytes bytes, size_t index)
{
    tp_wire_site wire = {0};
    TP_TRY(READ_INTEGERS(self, bytes, wire));
    if (wire.function > self->bundle->function_count || wire.address_kind > TP_ADDRESS_RETURN)
        return malformed(self, bytes);
    tp_bundle_site *site = &self->bundle->sites[index];
    site->problem = string(self, wire.problem);
    if (wire.function) {
        site->function = &self->bundle->functions[wire.function - 1];
        site->address = site->function->excerpts[0].address + wire.offset;
    }
    self->proto->builder->profile->locations.items[index].origin.kind = (uint8_t)wire.address_kind;
    return NULL;
}

static tp_error *find_messages(reader *self, tp_bytes content)
{
    tp_cursor cursor = tp_cursor_of(content, false);
    for (tp_wire_field field = {0}; tp_wire_next(&cursor, &field);) {
        if (field.number < TP_BUNDLE_STRING || field.number >= TP_BUNDLE_FIELD_COUNT)
            continue;
        if (field.type != TP_WIRE_BYTES)
            return malformed(self, content);
        TP_TRY(spend(self, field.number == TP_BUNDLE_BINARY ? sizeof(tp_bundled_binary) : MEMORY_FOR_RECORD));
        TP_TRY_ALLOC(tp_vec_push(&self->messages[field.number], field.bytes));
    }
    bool has_all_sites = self->messages[TP_BUNDLE_SITE].count == self->proto->builder->profile->locations.count;
    return has_all_sites ? NULL : malformed(self, content);
}

static tp_error *make_room(reader *self)
{
    tp_arena *arena = &self->arena;
    const message_list *messages = self->messages;
    tp_bundle *bundle = self->bundle = TP_NEW(arena, tp_bundle, 1);
    TP_TRY_ALLOC(bundle);
    bundle->source_count = messages[TP_BUNDLE_SOURCE].count;
    bundle->binary_count = messages[TP_BUNDLE_BINARY].count;
    TP_TRY_ALLOC((bundle->sources = TP_NEW(arena, tp_bundled_source, bundle->source_count)) &&
                 (bundle->binaries = TP_NEW(arena, tp_bundled_binary, bundle->binary_count)) &&
                 (bundle->functions = TP_NEW(arena, tp_bundled_function, messages[TP_BUNDLE_EXCERPT].count)) &&
                 (bundle->sites = TP_NEW(arena, tp_bundle_site, messages[TP_BUNDLE_SITE].count)) &&
                 (self->excerpts = TP_NEW(arena, tp_excerpt, messages[TP_BUNDLE_EXCERPT].count)) &&
                 (self->chains = TP_NEW(arena, frame_chain, messages[TP_BUNDLE_FRAME].count + 1)) &&
                 (self->strings = TP_NEW(arena, const char *, messages[TP_BUNDLE_STRING].count + 1)));
    self->strings[0] = "";
    return NULL;
}

// Each kind of record refers only to those before it.
static tp_error *read_records(reader *self)
{
    static tp_error *(*const readers[TP_BUNDLE_FIELD_COUNT])(reader *, tp_bytes, size_t) = {
        [TP_BUNDLE_STRING] = read_string, [TP_BUNDLE_SOURCE] = read_source,   [TP_BUNDLE_BINARY] = read_binary,
        [TP_BUNDLE_FRAME] = read_frame,   [TP_BUNDLE_EXCERPT] = read_excerpt, [TP_BUNDLE_SITE] = read_site,
    };
    for (unsigned field = TP_BUNDLE_STRING; field < TP_BUNDLE_FIELD_COUNT; field++) {
        for (size_t i = 0; i < self->messages[field].count; i++) {
            TP_TRY(tp_check_cancelled(self->context));
            TP_TRY(readers[field](self, self->messages[field].items[i], i));
            if (self->has_bad_string)
                return malformed(self, self->messages[field].items[i]);
        }
    }
    tp_bundle_sort_sources(self->bundle);
    return NULL;
}

tp_error *tp_proto_read_bundle(const tp_proto_reader *proto, const tp_read_context *context, tp_bytes message)
{
    tp_profile *profile = proto->builder->profile;
    TP_CLEANUP(free_reader) reader self = {.proto = proto, .context = context->context};
    tp_wire_bundle_head head = {0};
    TP_TRY(READ_INTEGERS(&self, message, head));
    if (head.version != TP_BUNDLE_VERSION)
        return tp_warn_or_fail(self.context,
                               "%s: its sources and code are left out: they are in version %" PRIu64
                               " of their format, which a newer trueprof reads",
                               context->name, head.version);
    if (head.location_count != profile->locations.count)
        return tp_warn_or_fail(self.context,
                               "%s: its sources and code are left out: another tool has changed its locations",
                               context->name);
    TP_TRY(find_messages(&self, message));
    TP_TRY(make_room(&self));
    TP_TRY(read_records(&self));
    if (!context->binaries)
        return NULL;
    return tp_binaries_adopt_bundle(context->binaries, &self.arena, self.bundle, context->binary != NULL, profile);
}

bool tp_proto_has_bundle(tp_bytes message)
{
    return content_of(message, TP_PROTO_BUNDLE).data != NULL;
}
