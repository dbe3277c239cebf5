// SPDX-License-Identifier: Apache-2.0
// tag_frames.c - makes the frames of -tagroot and -tagleaf: named by a label's values, with its key as their file.
#include "analysis/terms.h"
#include "analysis/view/steps.h"
#include "base/sort.h"
#include "profile/units.h"

typedef struct {
    tp_string_id name, file;
} tag_function;

typedef struct {
    tp_view *view;
    tp_u32_vec keys;        // as in a row: the leaves and then the roots, each innermost first
    tp_strings new_strings; // those that the profile lacks
    TP_VEC(tag_function) functions;
    tp_map function_of; // by name and file
    tp_buffer name;
    bool found_leaf, found_root;
} tag_maker;

static void tag_maker_free(tag_maker *maker)
{
    tp_vec_free(&maker->keys);
    tp_strings_free(&maker->new_strings);
    tp_vec_free(&maker->functions);
    tp_map_free(&maker->function_of);
    tp_buffer_free(&maker->name);
}

// New strings are numbered on from the profile's.
static tp_error *intern(tag_maker *maker, tp_str text, tp_string_id *id)
{
    const tp_strings *strings = &maker->view->profile.strings;
    *id = text.size ? tp_strings_find(strings, text) : 0;
    if (*id != TP_NONE)
        return NULL;
    TP_TRY(tp_strings_intern(&maker->new_strings, text, id));
    *id += (uint32_t)strings->texts.count;
    return NULL;
}

static tp_error *add_keys(tag_maker *maker, const char *list, uint32_t *count)
{
    size_t first = maker->keys.count;
    for (tp_str rest = tp_str_of(list), key; rest.size; tp_str_eat(&rest, ",")) {
        TP_TRY(tp_error_wrap(tp_eat_word(&rest, ",", &maker->view->arena, &key), "parsing the keys %s", list));
        if (key.size == 0)
            continue;
        tp_string_id id;
        TP_TRY(intern(maker, key, &id));
        TP_TRY_ALLOC(tp_vec_push(&maker->keys, id));
    }
    *count = (uint32_t)(maker->keys.count - first);
    for (size_t low = first, high = maker->keys.count; low + 1 < high; low++, high--) {
        uint32_t outer = maker->keys.items[low];
        maker->keys.items[low] = maker->keys.items[high - 1];
        maker->keys.items[high - 1] = outer;
    }
    return NULL;
}

// Joins the key's values with commas, and says whether it has any.
static bool put_values(tp_buffer *out, const tp_view *view, tp_label_set set, tp_string_id key)
{
    const tp_profile *profile = &view->profile;
    bool any = false, has_units = false;
    for (uint32_t i = set.first; i < set.first + set.count; i++)
        has_units |= profile->labels.items[i].key == key && profile->labels.items[i].unit != 0;
    for (uint32_t i = set.first; i < set.first + set.count; i++) {
        const tp_label *label = &profile->labels.items[i];
        if (label->key != key)
            continue;
        if (any)
            tp_put_char(out, ',');
        any = true;
        if (label->text)
            tp_put(out, tp_profile_string(profile, label->text));
        else
            tp_put_value(out, label->number, tp_profile_string(profile, label->unit).data,
                         has_units ? view->query.unit : "");
    }
    return any;
}

static tp_error *make_location(tag_maker *maker, tp_label_set set, tp_string_id key, uint32_t *location, bool *found)
{
    tag_function function = {.file = key};
    maker->name.size = 0;
    *found |= put_values(&maker->name, maker->view, set, key);
    TP_TRY(tp_buffer_finish(&maker->name));
    TP_TRY(intern(maker, tp_buffer_str(&maker->name), &function.name));

    uint64_t identity = (uint64_t)function.name << 32 | function.file;
    uint32_t index = tp_map_get(&maker->function_of, identity);
    if (index == TP_NONE) {
        index = (uint32_t)maker->functions.count;
        TP_TRY_ALLOC(tp_vec_push(&maker->functions, function) && tp_map_put(&maker->function_of, identity, index));
    }
    *location = (uint32_t)maker->view->profile.locations.count + index;
    return NULL;
}

// pprof: the new locations are numbered as samples first use them, roots before leaves.
static tp_error *make_rows(tag_maker *maker)
{
    tp_view *view = maker->view;
    const tp_profile *profile = &view->profile;
    size_t width = maker->keys.count, leaves = view->tag_frames.leaves;
    uint32_t *rows = tp_arena_alloc(&view->arena, profile->label_sets.count + 1, width * sizeof *rows);
    TP_AUTO_FREE bool *made = calloc(profile->label_sets.count + 1, sizeof *made);
    TP_TRY_ALLOC(rows && made);
    for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
        size_t row = tp_label_row(profile, sample);
        if (made[row])
            continue;
        made[row] = true;
        TP_TRY(tp_check_cancelled(view->context));
        tp_label_set set = tp_sample_labels(profile, &profile->samples.items[sample]);
        for (size_t i = 0; i < width; i++) {
            size_t at = (leaves + i) % width;
            bool *found = at < leaves ? &maker->found_leaf : &maker->found_root;
            TP_TRY(make_location(maker, set, maker->keys.items[at], &rows[row * width + at], found));
        }
    }
    view->tag_frames.locations = rows;
    return NULL;
}

static void *copy_with_room(tp_arena *arena, const void *items, size_t count, size_t extra, size_t size)
{
    void *copy = tp_arena_alloc_raw(arena, count + extra, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

#define MAKE_ROOM(arena, vec, extra) \
    ((vec).items = copy_with_room(arena, (vec).items, (vec).count, extra, sizeof *(vec).items))

static tp_error *extend_profile(tag_maker *maker)
{
    tp_profile *profile = &maker->view->profile;
    tp_arena *arena = &maker->view->arena;
    size_t count = maker->functions.count;
    TP_TRY_ALLOC(MAKE_ROOM(arena, profile->strings.texts, maker->new_strings.texts.count) &&
                 MAKE_ROOM(arena, profile->functions, count) && MAKE_ROOM(arena, profile->lines, count) &&
                 MAKE_ROOM(arena, profile->locations, count));
    for (size_t i = 0; i < maker->new_strings.texts.count; i++)
        profile->strings.texts.items[profile->strings.texts.count++] = maker->new_strings.texts.items[i];
    tp_arena_adopt(arena, &maker->new_strings.arena);

    uint64_t function_id = 0, location_id = 0;
    for (size_t i = 0; i < profile->functions.count; i++)
        function_id = TP_MAX(function_id, profile->functions.items[i].id);
    for (size_t i = 0; i < profile->locations.count; i++)
        location_id = TP_MAX(location_id, profile->locations.items[i].id);
    for (size_t i = 0; i < count; i++) {
        tag_function made = maker->functions.items[i];
        profile->locations.items[profile->locations.count++] = (tp_location){
            .id = ++location_id,
            .mapping = TP_NONE,
            .first_line = (uint32_t)profile->lines.count,
            .line_count = 1,
            .origin.region = TP_NONE,
        };
        profile->lines.items[profile->lines.count++] = (tp_line){.function = (uint32_t)profile->functions.count};
        profile->functions.items[profile->functions.count++] =
            (tp_function){.id = ++function_id, .name = made.name, .file = made.file};
    }
    return NULL;
}

const uint32_t *tp_view_join_tag_frames(const tp_view *view, tp_view_sample sample, tp_u32_vec *scratch)
{
    const tp_sample *recorded = &view->profile.samples.items[sample.sample];
    size_t leaves = view->tag_frames.leaves, roots = view->tag_frames.roots;
    const uint32_t *tags = view->tag_frames.locations + tp_label_row(&view->profile, sample.sample) * (leaves + roots);
    scratch->count = 0;
    bool joined = tp_vec_append(scratch, tags, leaves) &&
                  tp_vec_append(scratch, tp_sample_stack(&view->profile, recorded), recorded->depth) &&
                  tp_vec_append(scratch, tags + leaves, roots);
    return joined ? scratch->items + sample.first : NULL;
}

tp_error *tp_view_add_tag_frames(tp_view *view)
{
    TP_CLEANUP(tag_maker_free) tag_maker maker = {.view = view};
    TP_TRY(add_keys(&maker, view->query.tagleaf, &view->tag_frames.leaves));
    TP_TRY(add_keys(&maker, view->query.tagroot, &view->tag_frames.roots));
    if (maker.keys.count > 0) {
        TP_TRY(make_rows(&maker));
        TP_TRY(extend_profile(&maker));
    }
    if (*view->query.tagroot && !maker.found_root)
        TP_TRY(tp_warn_or_fail(view->context, "TagRoot expression matched no samples"));
    if (*view->query.tagleaf && !maker.found_leaf)
        TP_TRY(tp_warn_or_fail(view->context, "TagLeaf expression matched no samples"));
    return NULL;
}
