// SPDX-License-Identifier: Apache-2.0
// builder.c - adds records to a profile, and finds those that it already has.
#include "profile/builder.h"

#include "base/sort.h"
#include "profile/expansion.h"

void tp_builder_free(tp_builder *builder)
{
    tp_index_free(&builder->functions);
    tp_index_free(&builder->label_sets);
    tp_index_free(&builder->samples);
    tp_index_free(&builder->threads);
    tp_vec_free(&builder->sorted_labels);
}

static tp_error *check_room(size_t count, size_t extra, const char *what)
{
    if (count + extra >= TP_NONE)
        return tp_error_new(TP_ERR_LIMIT, "the profile has more than 4 billion %s", what);
    return NULL;
}

static tp_error *give_index(size_t value, uint32_t *index)
{
    if (index)
        *index = (uint32_t)value;
    return NULL;
}

tp_error *tp_builder_string(tp_builder *builder, tp_str text, tp_string_id *id)
{
    TP_TRY(TP_CHECK_LIMIT(builder->context, name_length, text.size));
    return tp_strings_intern(&builder->profile->strings, text, id);
}

tp_error *tp_builder_value_type(tp_builder *builder, const char *type, const char *unit, tp_value_type *out)
{
    TP_TRY(tp_builder_string(builder, tp_str_of(type), &out->type));
    return tp_builder_string(builder, tp_str_of(unit), &out->unit);
}

tp_error *tp_builder_add_sample_type(tp_builder *builder, const char *type, const char *unit)
{
    tp_value_type added;
    TP_TRY(tp_builder_value_type(builder, type, unit, &added));
    TP_TRY_ALLOC(tp_vec_push(&builder->profile->sample_types, added));
    return NULL;
}

tp_error *tp_builder_add_comment(tp_builder *builder, tp_str text)
{
    tp_string_id id;
    TP_TRY(tp_builder_string(builder, text, &id));
    TP_TRY_ALLOC(tp_vec_push(&builder->profile->comments, id));
    return NULL;
}

tp_error *tp_builder_function(tp_builder *builder, tp_function function, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    for (size_t i = builder->functions.count; i < profile->functions.count; i++) {
        TP_TRY_ALLOC(tp_index_add(&builder->functions, tp_function_hash(&profile->functions.items[i]), (uint32_t)i));
        builder->last_function_id = TP_MAX(builder->last_function_id, profile->functions.items[i].id);
    }
    tp_probe probe = tp_index_probe(&builder->functions, tp_function_hash(&function));
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;)
        if (tp_functions_equal(&profile->functions.items[at], &function))
            return give_index(at, index);
    if (!function.id)
        function.id = builder->last_function_id + 1;
    TP_TRY_ALLOC(tp_vec_push(&profile->functions, function));
    return give_index(profile->functions.count - 1, index);
}

tp_error *tp_builder_named_function(tp_builder *builder, tp_str name, tp_str file, int64_t start_line, uint32_t *index)
{
    tp_function function = {.start_line = start_line};
    TP_TRY(tp_builder_string(builder, name, &function.name));
    TP_TRY(tp_builder_string(builder, file, &function.file));
    function.system_name = function.name;
    return tp_builder_function(builder, function, index);
}

static uint64_t hash_labels(const tp_label *labels, size_t count)
{
    uint64_t hash = 0;
    for (const tp_label *label = labels; label < labels + count; label++) {
        hash = tp_hash_mix(hash, (uint64_t)label->key << 32 | label->text);
        hash = tp_hash_mix(hash + label->unit, (uint64_t)label->number);
    }
    return hash;
}

static bool same_labels(const tp_label *a, const tp_label *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].key != b[i].key || a[i].text != b[i].text || a[i].unit != b[i].unit || a[i].number != b[i].number)
            return false;
    return true;
}

typedef struct {
    const tp_profile *profile;
    const tp_label *labels;
} label_list;

static int compare_label_positions(const void *left, const void *right, void *shared)
{
    const label_list *list = shared;
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const tp_label *a = &list->labels[i], *b = &list->labels[j];
    if (!a->text != !b->text)
        return a->text ? -1 : 1;
    if (a->key == b->key)
        return TP_COMPARE(i, j);
    return tp_str_compare(tp_profile_string(list->profile, a->key), tp_profile_string(list->profile, b->key));
}

// Points *labels at a copy in the order of a label set, unless they are in it already.
static tp_error *order_labels(tp_builder *builder, const tp_label **labels, size_t count)
{
    label_list list = {builder->profile, *labels};
    uint32_t next = 1;
    while (next < count && compare_label_positions(&(uint32_t){next - 1}, &next, &list) < 0)
        next++;
    if (next == count)
        return NULL;
    TP_AUTO_FREE uint32_t *positions = tp_alloc_large(count, sizeof *positions);
    builder->sorted_labels.count = 0;
    TP_TRY_ALLOC(positions && tp_vec_reserve(&builder->sorted_labels, count));
    for (uint32_t i = 0; i < count; i++)
        positions[i] = i;
    tp_sort(positions, count, sizeof *positions, compare_label_positions, &list);
    for (size_t i = 0; i < count; i++)
        builder->sorted_labels.items[i] = list.labels[positions[i]];
    *labels = builder->sorted_labels.items;
    return NULL;
}

tp_error *tp_builder_label_set(tp_builder *builder, const tp_label *labels, size_t count, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    if (!count)
        return give_index(TP_NONE, index);
    TP_TRY(check_room(profile->labels.count, count, "labels"));
    for (size_t i = builder->label_sets.count; i < profile->label_sets.count; i++) {
        tp_label_set set = profile->label_sets.items[i];
        TP_TRY_ALLOC(
            tp_index_add(&builder->label_sets, hash_labels(profile->labels.items + set.first, set.count), (uint32_t)i));
    }
    TP_TRY(order_labels(builder, &labels, count));
    tp_probe probe = tp_index_probe(&builder->label_sets, hash_labels(labels, count));
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;) {
        tp_label_set known = profile->label_sets.items[at];
        if (known.count == count && same_labels(profile->labels.items + known.first, labels, count))
            return give_index(at, index);
    }
    tp_label_set added = {(uint32_t)profile->labels.count, (uint32_t)count};
    TP_TRY_ALLOC(tp_vec_append(&profile->labels, labels, count) && tp_vec_push(&profile->label_sets, added));
    return give_index(profile->label_sets.count - 1, index);
}

tp_error *tp_builder_add_mapping(tp_builder *builder, tp_mapping mapping, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    if (!mapping.id)
        mapping.id = profile->mappings.count + 1;
    TP_TRY_ALLOC(tp_vec_push(&profile->mappings, mapping));
    return give_index(profile->mappings.count - 1, index);
}

tp_error *tp_builder_add_region(tp_builder *builder, tp_region region, uint32_t *index)
{
    TP_TRY(check_room(builder->profile->regions.count, 1, "mapped regions"));
    TP_TRY_ALLOC(tp_vec_push(&builder->profile->regions, region));
    return give_index(builder->profile->regions.count - 1, index);
}

static tp_error *attach_lines(tp_builder *builder, tp_location *location, const tp_line *lines, size_t count)
{
    tp_profile *profile = builder->profile;
    TP_TRY(TP_CHECK_LIMIT(builder->context, inline_depth, count));
    TP_TRY(check_room(profile->lines.count, count, "lines"));
    TP_TRY_ALLOC(tp_vec_append(&profile->lines, lines, count));
    location->first_line = (uint32_t)(profile->lines.count - count);
    location->line_count = (uint32_t)count;
    return NULL;
}

tp_error *tp_builder_add_location(tp_builder *builder, tp_location location, const tp_line *lines, size_t line_count,
                                  uint32_t *index)
{
    tp_profile *profile = builder->profile;
    TP_TRY(check_room(profile->locations.count, 1, "locations"));
    if (!location.id)
        location.id = profile->locations.count + 1;
    TP_TRY(attach_lines(builder, &location, lines, line_count));
    TP_TRY_ALLOC(tp_vec_push(&profile->locations, location));
    return give_index(profile->locations.count - 1, index);
}

tp_error *tp_builder_set_lines(tp_builder *builder, uint32_t location, const tp_line *lines, size_t count)
{
    return attach_lines(builder, &builder->profile->locations.items[location], lines, count);
}

tp_error *tp_builder_add_sample(tp_builder *builder, tp_new_sample sample, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    TP_TRY(TP_CHECK_LIMIT(builder->context, stack_depth, sample.depth));
    TP_TRY(check_room(profile->frames.count, sample.depth, "stack frames"));
    TP_TRY(check_room(profile->samples.count, 1, "samples"));
    TP_TRY(tp_check_expansion_in_memory(builder->context, profile,
                                        profile->frames.count * sizeof *sample.stack +
                                            profile->values.count * sizeof *sample.values));
    tp_sample added = {(uint32_t)profile->frames.count, (uint32_t)sample.depth, sample.labels};
    TP_TRY_ALLOC(tp_vec_reserve(&profile->samples, 1) && tp_vec_append(&profile->frames, sample.stack, sample.depth) &&
                 tp_vec_append(&profile->values, sample.values, profile->sample_types.count));
    profile->samples.items[profile->samples.count++] = added;
    return give_index(profile->samples.count - 1, index);
}

uint64_t tp_sample_hash(const uint32_t *stack, size_t depth, uint32_t labels)
{
    return tp_hash_bytes(stack, depth * sizeof *stack, labels);
}

static tp_error *add_values(tp_profile *profile, uint32_t sample, const int64_t *values)
{
    size_t count = profile->sample_types.count;
    for (size_t i = 0; i < count; i++) {
        int64_t *sum = &profile->values.items[sample * count + i];
        if (__builtin_add_overflow(*sum, values[i], sum))
            return tp_error_new(TP_ERR_LIMIT, "the sum of one stack's %s does not fit in 64 bits",
                                tp_profile_string(profile, profile->sample_types.items[i].type).data);
    }
    return NULL;
}

tp_error *tp_builder_sum_hashed_sample(tp_builder *builder, tp_new_sample sample, uint64_t hash, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    for (size_t i = builder->samples.count; i < profile->samples.count; i++) {
        const tp_sample *known = &profile->samples.items[i];
        uint64_t known_hash = tp_sample_hash(tp_sample_stack(profile, known), known->depth, known->labels);
        TP_TRY_ALLOC(tp_index_add(&builder->samples, known_hash, (uint32_t)i));
    }
    tp_probe probe = tp_index_probe(&builder->samples, hash);
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;) {
        const tp_sample *known = &profile->samples.items[at];
        if (known->depth == sample.depth && known->labels == sample.labels &&
            (!sample.depth ||
             memcmp(tp_sample_stack(profile, known), sample.stack, sample.depth * sizeof *sample.stack) == 0)) {
            TP_TRY(add_values(profile, at, sample.values));
            return give_index(at, index);
        }
    }
    TP_TRY(tp_builder_add_sample(builder, sample, index));
    TP_TRY_ALLOC(tp_index_add(&builder->samples, hash, (uint32_t)profile->samples.count - 1));
    return NULL;
}

tp_error *tp_builder_sum_sample(tp_builder *builder, tp_new_sample sample, uint32_t *index)
{
    return tp_builder_sum_hashed_sample(builder, sample, tp_sample_hash(sample.stack, sample.depth, sample.labels),
                                        index);
}

tp_error *tp_builder_regions_from_mappings(tp_builder *builder)
{
    tp_profile *profile = builder->profile;
    uint32_t first = (uint32_t)profile->regions.count;
    uint32_t space = first ? profile->regions.items[first - 1].space + 1 : 0;
    for (size_t i = 0; i < profile->mappings.count; i++) {
        const tp_mapping *mapping = &profile->mappings.items[i];
        tp_region region = {.start = mapping->start,
                            .limit = mapping->limit,
                            .offset = mapping->offset,
                            .path = mapping->file,
                            .build_id = mapping->build_id,
                            .space = space,
                            .executable = true};
        TP_TRY(tp_builder_add_region(builder, region, NULL));
    }
    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        location->origin.address = location->address;
        location->origin.region = location->mapping == TP_NONE ? TP_NONE : first + location->mapping;
    }
    return NULL;
}
