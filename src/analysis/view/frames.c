// SPDX-License-Identifier: Apache-2.0
// frames.c - maps each location to its frames at the query's granularity, once.
#include "analysis/view/steps.h"
#include "base/path.h"
#include "sources/trim.h"

// What tells frames apart. It has no padding, as it is compared bytewise.
typedef struct {
    uint64_t address;
    int64_t line, column, start_line;
    tp_string_id name, object;
    tp_string_id path, instance; // in the maker's table
} frame_key;

typedef struct {
    frame_key key;
    uint32_t frame;
} keyed_frame;

typedef struct {
    tp_view *view;
    bool by_binary, with_names, with_files, with_lines, with_columns, with_addresses;
    tp_strings texts;
    tp_map path_of_file;
    TP_VEC(keyed_frame) keyed;
    tp_index index;
    uint32_t *frame_of_function, *frame_of_name; // plus one, where the function or the name alone decides
    tp_u32_vec references;
    tp_buffer text;
} frame_maker;

static void frame_maker_free(frame_maker *maker)
{
    tp_arena_adopt(&maker->view->arena, &maker->texts.arena);
    tp_strings_free(&maker->texts);
    tp_map_free(&maker->path_of_file);
    tp_vec_free(&maker->keyed);
    tp_index_free(&maker->index);
    free(maker->frame_of_function);
    free(maker->frame_of_name);
    tp_vec_free(&maker->references);
    tp_buffer_free(&maker->text);
}

static tp_error *find_path(frame_maker *maker, tp_string_id file, tp_string_id *path)
{
    const tp_view *view = maker->view;
    tp_string_id id = tp_map_get(&maker->path_of_file, file);
    if (id == TP_NONE) {
        tp_str text = tp_profile_string(&view->profile, file);
        if (!view->options.keep_paths)
            text = tp_trim_source_path(text, view->query.trim_path, view->query.source_path);
        maker->text.size = 0;
        if (text.size > 0)
            tp_put_shortest_path(&maker->text, text);
        TP_TRY(tp_buffer_finish(&maker->text));
        TP_TRY(tp_strings_intern(&maker->texts, tp_buffer_str(&maker->text), &id));
        TP_TRY_ALLOC(tp_map_put(&maker->path_of_file, file, id));
    }
    *path = id;
    return NULL;
}

static tp_error *add_frame(frame_maker *maker, const frame_key *key, uint32_t location, uint32_t function,
                           uint32_t *frame)
{
    tp_view *view = maker->view;
    tp_frame made = {
        .address = key->address,
        .line = key->line,
        .column = key->column,
        .start_line = key->start_line,
        .name =
            key->instance ? tp_strings_get(&maker->texts, key->instance) : tp_profile_string(&view->profile, key->name),
        .file = tp_strings_get(&maker->texts, key->path),
        .object = tp_profile_string(&view->profile, key->object),
        .location = location,
        .function = function,
        .is_binary = maker->by_binary && key->object,
    };
    *frame = (uint32_t)view->frames.count;
    TP_TRY_ALLOC(*frame < TP_MAX_FRAMES && tp_vec_push(&view->frames, made));
    return NULL;
}

static tp_error *find_frame(frame_maker *maker, const frame_key *key, uint32_t location, uint32_t function,
                            uint32_t *frame)
{
    if (key->name && !key->instance && !maker->with_files && !maker->view->options.keep_objects) {
        uint32_t *known = &maker->frame_of_name[key->name];
        *frame = *known - 1;
        if (!*known)
            TP_TRY(add_frame(maker, key, location, function, frame));
        *known = *frame + 1;
        return NULL;
    }
    uint64_t hash = tp_hash_bytes(key, sizeof *key, 0);
    tp_probe probe = tp_index_probe(&maker->index, hash);
    for (uint32_t id; (id = tp_probe_next(&probe)) != TP_NONE;) {
        *frame = maker->keyed.items[id].frame;
        if (memcmp(&maker->keyed.items[id].key, key, sizeof *key) == 0)
            return NULL;
    }
    TP_TRY(add_frame(maker, key, location, function, frame));
    TP_TRY_ALLOC(tp_index_add(&maker->index, hash, (uint32_t)maker->keyed.count) &&
                 tp_vec_push(&maker->keyed, (keyed_frame){*key, *frame}));
    return NULL;
}

static tp_error *find_instance(frame_maker *maker, uint32_t location, const tp_line *line, tp_string_id *instance)
{
    const tp_profile *profile = &maker->view->profile;
    uint32_t index = (uint32_t)(line - profile->lines.items) - profile->locations.items[location].first_line;
    if (!tp_identities_match(maker->view->options.instances, profile, location, index))
        return NULL;
    maker->text.size = 0;
    tp_put_instance_name(&maker->text, profile, &profile->functions.items[line->function]);
    TP_TRY(tp_buffer_finish(&maker->text));
    return tp_strings_intern(&maker->texts, tp_buffer_str(&maker->text), instance);
}

// `line` is NULL for a location that has none.
static tp_error *frame_of_line(frame_maker *maker, uint32_t location, const tp_line *line, uint32_t *frame)
{
    const tp_view *view = maker->view;
    const tp_location *place = &view->profile.locations.items[location];
    tp_string_id object = place->mapping == TP_NONE ? 0 : view->profile.mappings.items[place->mapping].file;
    frame_key key = {.address = maker->with_addresses ? place->address : 0, .object = object};
    if (!line)
        return find_frame(maker, &key, location, TP_NONE, frame);

    const tp_function *function = &view->profile.functions.items[line->function];
    key.name = maker->with_names ? function->name : 0;
    key.line = maker->with_lines ? line->line : 0;
    key.column = maker->with_columns ? line->column : 0;
    if (maker->with_files)
        TP_TRY(find_path(maker, function->file, &key.path));
    if (key.name && view->options.instances)
        TP_TRY(find_instance(maker, location, line, &key.instance));
    // A file is one entry under -files, whatever functions and binaries hold its code.
    bool keeps_object = view->options.keep_objects || (maker->with_names ? key.name : key.path) == 0;
    key.object = keeps_object ? object : 0;
    key.start_line = keeps_object && maker->with_names ? function->start_line : 0;
    TP_TRY(find_frame(maker, &key, location, line->function, frame));
    if (!keeps_object && !maker->with_lines)
        maker->frame_of_function[line->function] = *frame + 1;
    return NULL;
}

// Whether the location has no binary, but a name that stands in for one, such as "[unsampled]".
static bool is_stand_in(const tp_profile *profile, const tp_location *place)
{
    if (place->line_count != 1 || (place->mapping != TP_NONE && profile->mappings.items[place->mapping].file))
        return false;
    uint32_t function = profile->lines.items[place->first_line].function;
    tp_str name = tp_profile_string(profile, profile->functions.items[function].name);
    return tp_str_starts_with(name, "[") && tp_str_ends_with(name, "]");
}

static tp_error *list_references(frame_maker *maker, uint32_t location)
{
    const tp_profile *profile = &maker->view->profile;
    const tp_location *place = &profile->locations.items[location];
    uint32_t count = place->line_count, frame;
    bool is_from_label = location >= maker->view->loaded->locations.count;
    if (count == 0 || (maker->by_binary && !is_from_label && !is_stand_in(profile, place))) {
        TP_TRY(frame_of_line(maker, location, NULL, &frame));
        TP_TRY_ALLOC(tp_vec_push(&maker->references, frame << 1));
        return NULL;
    }
    for (uint32_t i = maker->view->query.noinlines ? count - 1 : 0; i < count; i++) {
        const tp_line *line = &profile->lines.items[place->first_line + i];
        frame = maker->frame_of_function[line->function] - 1;
        if (frame == TP_NONE)
            TP_TRY(frame_of_line(maker, location, line, &frame));
        TP_TRY_ALLOC(tp_vec_push(&maker->references, frame << 1 | (i + 1 < count)));
    }
    return NULL;
}

// Adds a row for each location, which is empty unless the location has the mark.
static tp_error *add_rows(frame_maker *maker, unsigned mark)
{
    tp_view *view = maker->view;
    TP_TRY_ALLOC(tp_vec_reserve(&view->stacks.rows, view->profile.locations.count));
    for (uint32_t location = 0; location < view->profile.locations.count; location++) {
        if (location % 4096 == 0)
            TP_TRY(tp_check_cancelled(view->context));
        maker->references.count = 0;
        if (!view->marks || view->marks[location] & mark)
            TP_TRY(list_references(maker, location));
        TP_TRY_ALLOC(tp_stack_table_add(&view->stacks, maker->references.items, maker->references.count));
    }
    return NULL;
}

tp_error *tp_view_make_frames(tp_view *view)
{
    const tp_query *query = &view->query;
    tp_fields fields = tp_frame_fields(query);
    TP_CLEANUP(frame_maker_free)
    frame_maker maker = {
        .view = view,
        .by_binary = tp_has_field(fields, TP_FIELD_BINARY),
        // The frames that are made from labels have no binary, and so keep their names.
        .with_names = tp_has_field(fields, TP_FIELD_FUNCTION) || tp_has_field(fields, TP_FIELD_BINARY),
        .with_files = tp_has_field(fields, TP_FIELD_FILE),
        .with_lines = tp_has_field(fields, TP_FIELD_LINE),
        .with_columns = tp_has_field(fields, TP_FIELD_COLUMN),
        .with_addresses = tp_has_field(fields, TP_FIELD_ADDRESS),
        .frame_of_function = calloc(view->profile.functions.count + 1, sizeof(uint32_t)),
        .frame_of_name = calloc(tp_strings_count(&view->profile.strings), sizeof(uint32_t)),
    };
    TP_TRY_ALLOC(maker.frame_of_function && maker.frame_of_name &&
                 tp_vec_reserve(&view->frames, view->profile.functions.count));
    if (query->own_code)
        TP_TRY(add_rows(&maker, TP_MARK_OWN_CODE));
    return add_rows(&maker, TP_MARK_VISIBLE);
}

void tp_put_frame_parts(tp_buffer *out, const tp_frame *frame, const char *separator)
{
    if (frame->address) {
        tp_put_hex(out, frame->address, 16);
        tp_puts(out, separator);
    }
    tp_put(out, frame->name);
    if (frame->line == 0 && frame->file.size == 0) {
        if (frame->name.size == 0 && frame->is_binary && tp_str_starts_with(frame->object, "[")) {
            tp_put(out, tp_str_starts_with(frame->object, "[kernel.kallsyms]") ? TP_STR("[kernel]") : frame->object);
        } else if (frame->name.size == 0 && frame->object.size > 0) {
            tp_put_char(out, '[');
            tp_put(out, tp_last_component(frame->object));
            tp_put_char(out, ']');
        } else if (frame->name.size == 0) {
            tp_puts(out, "<unknown>");
        }
        return;
    }
    if (frame->name.size > 0)
        tp_puts(out, separator);
    tp_put(out, frame->file);
    if (frame->line) {
        tp_put_char(out, ':');
        tp_put_int(out, frame->line);
    }
    if (frame->line && frame->column) {
        tp_put_char(out, ':');
        tp_put_int(out, frame->column);
    }
}

void tp_put_frame_name(tp_buffer *out, const tp_frame *frame)
{
    tp_put_frame_parts(out, frame, " ");
}
