// SPDX-License-Identifier: Apache-2.0
// frames.c - names the frames of a flame, and splits those that merge several functions into variants.
#include "analysis/flame/frames.h"

#include "analysis/identity.h"
#include "base/path.h"

void tp_put_frame_stem(tp_buffer *out, const tp_frame *frame)
{
    if (frame->name.size || frame->file.size) {
        tp_put(out, frame->name.size ? frame->name : frame->file);
        return;
    }
    if (frame->is_binary) {
        tp_put_frame_name(out, frame);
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
static tp_error *add_frame(tp_flame *flame, const tp_frame *shown, uint32_t merged, tp_buffer *name)
{
    tp_flame_frame frame = {
        .stem_size = name->size,
        .function = shown->name,
        .file = shown->file,
        .object = shown->object,
        .view_frame = shown,
        .merged = merged,
        .opened = merged,
        .location = TP_NONE,
    };
    put_position(name, shown);
    TP_TRY(tp_buffer_finish(name));
    frame.name = shown->name;
    if (!tp_str_equal(tp_buffer_str(name), shown->name))
        frame.name = (tp_str){tp_arena_string(&flame->arena, tp_buffer_str(name)), name->size};
    name->size = 0;
    if (flame->frames.count >= TP_MAX_FRAMES)
        return tp_error_new(TP_ERR_LIMIT, "too many frames for a flame graph");
    TP_TRY_ALLOC(frame.name.data && tp_vec_push(&flame->frames, frame));
    return NULL;
}

// What a filter can tell of a line beyond its position.
typedef struct {
    uint32_t function; // TP_NONE for a location without lines
    tp_string_id binary;
} code;

// What is known of the lines that have one frame of the view.
typedef struct {
    code first;
    tp_string_id symbol; // their only system name, or 0
    bool is_seen, has_variants, has_several_symbols;
} frame_survey;

typedef struct {
    tp_flame *flame;
    frame_survey *surveys; // by frame of the view
    tp_strings names;      // of instantiations
    tp_map variants, instantiations;
    tp_buffer text;
} splitter;

static void splitter_free(splitter *s)
{
    free(s->surveys);
    tp_strings_free(&s->names);
    tp_map_free(&s->variants);
    tp_map_free(&s->instantiations);
    tp_buffer_free(&s->text);
}

static code code_of(const tp_profile *profile, uint32_t location, uint32_t line)
{
    const tp_location *place = &profile->locations.items[location];
    return (code){place->line_count ? profile->lines.items[place->first_line + line].function : TP_NONE,
                  place->mapping == TP_NONE ? 0 : profile->mappings.items[place->mapping].file};
}

// 0 if it tells no more than the name.
static tp_string_id symbol_of(const tp_profile *profile, code of)
{
    const tp_function *function = of.function == TP_NONE ? NULL : &profile->functions.items[of.function];
    return function && function->name && function->system_name != function->name ? function->system_name : 0;
}

static void survey_location(splitter *s, uint32_t location)
{
    const tp_view *view = s->flame->view;
    size_t count;
    const uint32_t *references = tp_view_location_frames(view, location, &count);
    for (uint32_t i = 0; i < count; i++) {
        frame_survey *survey = &s->surveys[tp_ref_frame(references[i])];
        code seen = code_of(&view->profile, location, tp_view_first_line(view, location) + i);
        if (survey->is_seen && seen.function == survey->first.function && seen.binary == survey->first.binary)
            continue;
        survey->has_variants = survey->is_seen;
        survey->first = survey->is_seen ? survey->first : seen;
        survey->is_seen = true;
        tp_string_id symbol = symbol_of(&view->profile, seen);
        survey->has_several_symbols |= symbol && survey->symbol && symbol != survey->symbol;
        survey->symbol = symbol ? symbol : survey->symbol;
    }
}

// The first variant with an instantiation's name stands for all that have it.
static tp_error *add_variant(splitter *s, uint32_t merged, code of)
{
    tp_flame *flame = s->flame;
    const tp_profile *profile = &flame->view->profile;
    const tp_frame *shown = &flame->view->frames.items[merged - 1];
    if (shown->name.size && s->surveys[merged - 1].has_several_symbols)
        tp_put_instance_name(&s->text, profile, &profile->functions.items[of.function]);
    else
        tp_put_frame_stem(&s->text, shown);
    TP_TRY(tp_buffer_finish(&s->text));
    tp_string_id name = 0;
    if (shown->name.size && !tp_str_equal(tp_buffer_str(&s->text), shown->name))
        TP_TRY(tp_strings_intern(&s->names, tp_buffer_str(&s->text), &name));
    uint32_t added = (uint32_t)flame->frames.count;
    TP_TRY(add_frame(flame, shown, merged, &s->text));
    if (!name)
        return NULL;
    uint64_t key = (uint64_t)merged << 32 | name;
    if (tp_map_get(&s->instantiations, key) == TP_NONE) {
        TP_TRY_ALLOC(tp_map_put(&s->instantiations, key, added));
        flame->frames.items[merged].instantiations++;
    }
    flame->frames.items[added].opened = tp_map_get(&s->instantiations, key);
    return NULL;
}

// Replaces *frame, which is the view's, by the one that a line has in the tree.
static tp_error *find_tree_frame(splitter *s, uint32_t location, uint32_t line, uint32_t *frame)
{
    tp_flame *flame = s->flame;
    if (s->surveys[(*frame)++].has_variants) {
        code of = code_of(&flame->view->profile, location, line);
        uint64_t key = tp_hash_mix(tp_hash_mix(0, *frame), (uint64_t)of.function << 32 | of.binary);
        if (tp_map_get(&s->variants, key) == TP_NONE) {
            TP_TRY_ALLOC(tp_map_put(&s->variants, key, (uint32_t)flame->frames.count));
            TP_TRY(add_variant(s, *frame, of));
        }
        *frame = tp_map_get(&s->variants, key);
    }
    flame->frames.items[*frame].location = location;
    flame->frames.items[*frame].line = line;
    return NULL;
}

static tp_error *fill_table(splitter *s, tp_stack_table *table)
{
    const tp_view *view = s->flame->view;
    TP_AUTO_FREE tp_u32_vec entries = {0};
    for (size_t row = 0; row < view->stacks.rows.count; row++) {
        uint32_t location = (uint32_t)(row % view->profile.locations.count);
        size_t count;
        const uint32_t *references = tp_stack_table_row(&view->stacks, row, &count);
        entries.count = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t frame = tp_ref_frame(references[i]);
            TP_TRY(find_tree_frame(s, location, tp_view_first_line(view, location) + i, &frame));
            TP_TRY_ALLOC(tp_vec_push(&entries, frame << 1 | tp_ref_is_inlined(references[i])));
        }
        TP_TRY_ALLOC(tp_stack_table_add(table, entries.items, entries.count));
    }
    return NULL;
}

tp_error *tp_flame_add_frames(tp_flame *flame, tp_stack_table *table)
{
    static const tp_frame none = {.name = {"", 0}, .file = {"", 0}, .object = {"", 0}};
    const tp_view *view = flame->view;
    TP_CLEANUP(splitter_free) splitter s = {.flame = flame};
    tp_puts(&s.text, "root");
    TP_TRY(add_frame(flame, &none, 0, &s.text));
    for (size_t i = 0; i < view->frames.count; i++) {
        tp_put_frame_stem(&s.text, &view->frames.items[i]);
        TP_TRY(add_frame(flame, &view->frames.items[i], (uint32_t)i + 1, &s.text));
    }
    TP_TRY_ALLOC(s.surveys = calloc(view->frames.count + 1, sizeof *s.surveys));
    for (uint32_t location = 0; location < view->profile.locations.count; location++)
        survey_location(&s, location);
    return fill_table(&s, table);
}
