// SPDX-License-Identifier: Apache-2.0
// frames.c - names the frames of a flame, and splits merged templates into their instantiations.
#include "analysis/flame/frames.h"

#include "base/path.h"
#include "object/demangle.h"

void tp_put_frame_stem(tp_buffer *out, const tp_frame *frame)
{
    if (frame->name.size || frame->file.size) {
        tp_put(out, frame->name.size ? frame->name : frame->file);
        return;
    }
    tp_str object = frame->object.size ? tp_last_component(frame->object) : TP_STR("unknown");
    bool bracketed = tp_str_starts_with(object, "[");
    tp_puts(out, bracketed ? "" : "[");
    tp_put(out, object);
    tp_puts(out, bracketed ? "" : "]");
}

static void put_position(tp_buffer *out, const tp_frame *frame)
{
    if (frame->line || frame->column) {
        tp_put_char(out, ':');
        tp_put_int(out, frame->line);
    }
    if (frame->column) {
        tp_put_char(out, ':');
        tp_put_int(out, frame->column);
    }
    if (frame->address) {
        tp_puts(out, " 0x");
        tp_put_hex(out, frame->address, 1);
    }
}

// `name` holds the stem, and is emptied.
static tp_error *add_frame(tp_flame *flame, const tp_frame *source, uint32_t merged, tp_buffer *name)
{
    tp_flame_frame frame = {
        .stem_size = name->size,
        .function = source->name,
        .file = source->file,
        .object = source->object,
        .merged = merged,
    };
    put_position(name, source);
    TP_TRY(tp_buffer_finish(name));
    frame.name = source->name;
    if (!tp_str_equal(tp_buffer_str(name), source->name))
        frame.name = (tp_str){tp_arena_string(&flame->arena, tp_buffer_str(name)), name->size};
    name->size = 0;
    if (flame->frames.count >= TP_MAX_FRAMES)
        return tp_error_new(TP_ERR_LIMIT, "too many frames for a flame graph");
    TP_TRY_ALLOC(frame.name.data && tp_vec_push(&flame->frames, frame));
    return NULL;
}

typedef struct {
    tp_flame *flame;
    tp_u32_vec symbols;   // for each entry of the view's table, in order: its system name, or 0 if that tells no more
    uint32_t *one_symbol; // for each frame of the view: its only system name, 0, or TP_NONE if it has several
    tp_strings names;     // demangled with their template arguments
    tp_map name_of_symbol, frame_of_name;
    tp_buffer text;
} splitter;

static void splitter_free(splitter *s)
{
    tp_vec_free(&s->symbols);
    free(s->one_symbol);
    tp_strings_free(&s->names);
    tp_map_free(&s->name_of_symbol);
    tp_map_free(&s->frame_of_name);
    tp_buffer_free(&s->text);
}

// A row has a frame for each of its location's lines that the query keeps, in their order.
static tp_error *note_symbols(splitter *s, size_t row)
{
    const tp_view *view = s->flame->view;
    const tp_profile *profile = &view->profile;
    const tp_location *location = &profile->locations.items[row % profile->locations.count];
    size_t count;
    const uint32_t *references = tp_stack_table_row(&view->stacks, row, &count);
    uint32_t line = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t frame = tp_ref_frame(references[i]);
        tp_string_id symbol = 0;
        while (line < location->line_count) {
            const tp_function *function =
                &profile->functions.items[profile->lines.items[location->first_line + line++].function];
            if (function->name &&
                tp_str_equal(tp_profile_string(profile, function->name), view->frames.items[frame].name)) {
                symbol = function->system_name == function->name ? 0 : function->system_name;
                break;
            }
        }
        TP_TRY_ALLOC(tp_vec_push(&s->symbols, symbol));
        if (symbol && s->one_symbol[frame] != symbol)
            s->one_symbol[frame] = s->one_symbol[frame] ? TP_NONE : symbol;
    }
    return NULL;
}

static tp_error *name_with_templates(splitter *s, tp_string_id symbol, tp_string_id *name)
{
    *name = tp_map_get(&s->name_of_symbol, symbol);
    if (*name != TP_NONE)
        return NULL;
    tp_demangle(tp_profile_string(&s->flame->view->profile, symbol), TP_DEMANGLE_TEMPLATES, &s->text);
    TP_TRY(tp_buffer_finish(&s->text));
    TP_TRY(tp_strings_intern(&s->names, tp_buffer_str(&s->text), name));
    s->text.size = 0;
    TP_TRY_ALLOC(tp_map_put(&s->name_of_symbol, symbol, *name));
    return NULL;
}

// Replaces *frame, which merges several symbols, by its instantiation that has this one.
static tp_error *find_instantiation(splitter *s, tp_string_id symbol, uint32_t *frame)
{
    tp_flame *flame = s->flame;
    uint32_t merged = *frame;
    tp_string_id name;
    TP_TRY(name_with_templates(s, symbol, &name));
    const tp_frame *source = &flame->view->frames.items[merged - 1];
    if (tp_str_equal(tp_strings_get(&s->names, name), source->name))
        return NULL;

    uint64_t key = (uint64_t)merged << 32 | name;
    *frame = tp_map_get(&s->frame_of_name, key);
    if (*frame != TP_NONE)
        return NULL;
    *frame = (uint32_t)flame->frames.count;
    tp_put(&s->text, tp_strings_get(&s->names, name));
    TP_TRY(add_frame(flame, source, merged, &s->text));
    flame->frames.items[merged].instantiations++;
    TP_TRY_ALLOC(tp_map_put(&s->frame_of_name, key, *frame));
    return NULL;
}

static tp_error *fill_table(splitter *s, tp_stack_table *table)
{
    const tp_stack_table *stacks = &s->flame->view->stacks;
    TP_AUTO_FREE tp_u32_vec entries = {0};
    size_t next_symbol = 0;
    for (size_t row = 0; row < stacks->rows.count; row++) {
        size_t count;
        const uint32_t *references = tp_stack_table_row(stacks, row, &count);
        entries.count = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t frame = tp_ref_frame(references[i]) + 1;
            tp_string_id symbol = s->symbols.items[next_symbol++];
            if (symbol && s->one_symbol[frame - 1] == TP_NONE)
                TP_TRY(find_instantiation(s, symbol, &frame));
            TP_TRY_ALLOC(tp_vec_push(&entries, frame << 1 | tp_ref_is_inlined(references[i])));
        }
        TP_TRY_ALLOC(tp_stack_table_add(table, entries.items, entries.count));
    }
    return NULL;
}

tp_error *tp_flame_add_frames(tp_flame *flame, tp_stack_table *table)
{
    const tp_view *view = flame->view;
    TP_CLEANUP(splitter_free) splitter s = {.flame = flame};
    tp_flame_frame whole = {TP_STR("root"), 4, TP_STR(""), TP_STR(""), TP_STR("")};
    TP_TRY_ALLOC(tp_vec_push(&flame->frames, whole));
    for (size_t i = 0; i < view->frames.count; i++) {
        tp_put_frame_stem(&s.text, &view->frames.items[i]);
        TP_TRY(add_frame(flame, &view->frames.items[i], (uint32_t)i + 1, &s.text));
    }

    s.one_symbol = calloc(view->frames.count + 1, sizeof *s.one_symbol);
    TP_TRY_ALLOC(s.one_symbol);
    for (size_t row = 0; row < view->stacks.rows.count; row++)
        TP_TRY(note_symbols(&s, row));
    return fill_table(&s, table);
}
