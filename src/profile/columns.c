// SPDX-License-Identifier: Apache-2.0
// columns.c - scales, labels and reconciles the columns of profiles.
#include "profile/columns.h"

#include <math.h>

#include "profile/units.h"

static const char *text_of(const tp_profile *profile, tp_string_id id)
{
    return tp_profile_string(profile, id).data;
}

static tp_error *overflow(void)
{
    return tp_error_new(TP_ERR_LIMIT, "a value does not fit in 64 bits once it is scaled");
}

tp_error *tp_scale_value(int64_t *value, double ratio)
{
    // Whole ratios, as between most units, are applied exactly.
    if (ratio == trunc(ratio) && fabs(ratio) < 0x1p62)
        return __builtin_mul_overflow(*value, (int64_t)ratio, value) ? overflow() : NULL;
    double scaled = round((double)*value * ratio);
    if (!(fabs(scaled) < 0x1p63))
        return overflow();
    *value = (int64_t)scaled;
    return NULL;
}

static tp_error *scale_in_table(tp_i64_vec *table, size_t width, size_t column, double ratio)
{
    for (size_t at = column; at < table->count; at += width)
        TP_TRY(tp_scale_value(&table->items[at], ratio));
    return NULL;
}

// Converts a column to another unit.
static tp_error *convert_column(tp_profile *profile, size_t column, double ratio)
{
    if (ratio == 1)
        return NULL;
    TP_TRY(scale_in_table(&profile->values, profile->sample_types.count, column, ratio));
    TP_TRY(scale_in_table(&profile->subtotal_values, profile->sample_types.count, column, ratio));
    // Events that last are in nanoseconds, the finest unit, and a sum column has the unit of the value column.
    for (size_t i = 0; i < profile->events.count; i++) {
        tp_event *event = &profile->events.items[i];
        int64_t value = event->value;
        if (profile->event_kinds.items[event->kind].value_column == column)
            TP_TRY(tp_scale_value(&value, ratio));
        event->value = value;
    }
    return NULL;
}

tp_error *tp_profile_make_base(const tp_context *context, tp_profile *profile, bool is_labelled)
{
    if (is_labelled)
        TP_TRY(tp_profile_set_label(context, profile, TP_STR(TP_BASE_LABEL), TP_STR("true")));
    return scale_in_table(&profile->values, 1, 0, -1);
}

static tp_error *relabel(tp_builder *builder, tp_label_set old, tp_label added, uint32_t *index)
{
    TP_AUTO_FREE TP_VEC(tp_label) labels = {0};
    for (size_t i = old.first; i < old.first + old.count; i++) {
        tp_label label = builder->profile->labels.items[i];
        if (label.key != added.key || !label.text)
            TP_TRY_ALLOC(tp_vec_push(&labels, label));
    }
    TP_TRY_ALLOC(tp_vec_push(&labels, added));
    return tp_builder_label_set(builder, labels.items, labels.count, index);
}

tp_error *tp_profile_set_label(const tp_context *context, tp_profile *profile, tp_str key, tp_str text)
{
    TP_AUTO_BUILDER builder = {.profile = profile, .context = context};
    tp_label added = {0};
    TP_TRY(tp_builder_string(&builder, key, &added.key));
    TP_TRY(tp_builder_string(&builder, text, &added.text));
    TP_AUTO_FREE tp_u32_vec successors = {0}; // indexed by set plus 1, so that TP_NONE comes first; holds the same
    TP_TRY_ALLOC(tp_vec_append(&successors, NULL, profile->label_sets.count + 1));
    for (size_t i = 0; i < profile->samples.count; i++) {
        tp_sample *sample = &profile->samples.items[i];
        uint32_t *successor = &successors.items[(uint32_t)(sample->labels + 1)];
        if (!*successor) {
            TP_TRY(relabel(&builder, tp_sample_labels(profile, sample), added, successor));
            ++*successor;
        }
        sample->labels = *successor - 1;
    }
    return NULL;
}

static void describe(tp_buffer *out, const tp_profile *profile, const char *name)
{
    tp_printf(out, "%s measures", name);
    for (size_t i = 0; i < profile->sample_types.count; i++) {
        tp_value_type type = profile->sample_types.items[i];
        tp_printf(out, "%s %s/%s", i ? "," : "", text_of(profile, type.type), text_of(profile, type.unit));
    }
    if (!profile->sample_types.count)
        tp_puts(out, " nothing");
    if (profile->period_type.type)
        tp_printf(out, " (sampled by %s/%s)", text_of(profile, profile->period_type.type),
                  text_of(profile, profile->period_type.unit));
}

// A heap dump calls its columns "objects" and "space" while nothing has been freed, and "inuse_objects" and
// "inuse_space" later in the same process.
static bool is_heap_alias(const char *plain, const char *longer)
{
    tp_str rest = tp_str_of(longer);
    return (strcmp(plain, "objects") == 0 || strcmp(plain, "space") == 0) && tp_str_eat(&rest, "inuse_") &&
           tp_str_is(rest, plain);
}

// The column of `profile` that measures the named type, trying `likely` first; TP_NONE if there is none.
static uint32_t find_counterpart(const tp_profile *profile, const char *name, size_t likely)
{
    size_t count = profile->sample_types.count;
    if (likely < count && strcmp(text_of(profile, profile->sample_types.items[likely].type), name) == 0)
        return (uint32_t)likely;
    tp_string_id id = tp_strings_find(&profile->strings, tp_str_of(name));
    uint32_t alias = TP_NONE;
    for (uint32_t i = 0; i < count; i++) {
        tp_string_id type = profile->sample_types.items[i].type;
        if (type == id)
            return i;
        if (is_heap_alias(name, text_of(profile, type)) || is_heap_alias(text_of(profile, type), name))
            alias = i;
    }
    return alias;
}

static tp_error *select_in_table(tp_i64_vec *table, size_t width, const tp_u32_vec *columns)
{
    tp_i64_vec selected = {0};
    TP_TRY_ALLOC(tp_vec_reserve(&selected, table->count / width * columns->count));
    for (size_t row = 0; row < table->count; row += width)
        for (size_t i = 0; i < columns->count; i++)
            selected.items[selected.count++] = table->items[row + columns->items[i]];
    tp_vec_free(table);
    *table = selected;
    return NULL;
}

// TP_NONE if the column is not among those that stay.
static uint32_t place_of_column(const tp_u32_vec *columns, uint32_t column)
{
    for (uint32_t i = 0; i < columns->count; i++)
        if (columns->items[i] == column)
            return i;
    return TP_NONE;
}

static tp_error *select_columns(tp_profile *profile, const tp_u32_vec *columns, bool aliased)
{
    size_t width = profile->sample_types.count, unchanged = 0;
    while (unchanged < columns->count && columns->items[unchanged] == unchanged)
        unchanged++;
    if (unchanged == width && columns->count == width)
        return NULL;
    TP_AUTO_FREE TP_VEC(tp_value_type) types = {0};
    bool keeps_default = false;
    for (size_t i = 0; i < columns->count; i++) {
        TP_TRY_ALLOC(tp_vec_push(&types, profile->sample_types.items[columns->items[i]]));
        keeps_default |= types.items[i].type == profile->default_sample_type;
    }
    TP_TRY(select_in_table(&profile->values, width, columns));
    TP_TRY(select_in_table(&profile->subtotal_values, width, columns));
    for (size_t i = 0; i < profile->event_kinds.count; i++) {
        tp_event_kind *kind = &profile->event_kinds.items[i];
        kind->value_column = place_of_column(columns, kind->value_column);
        kind->sum_column = place_of_column(columns, kind->sum_column);
        kind->count_column = place_of_column(columns, kind->count_column);
    }
    profile->sample_types.count = 0;
    TP_TRY_ALLOC(tp_vec_append(&profile->sample_types, types.items, types.count));
    // pprof: once columns have changed, the default is the first one and not the last.
    if (!keeps_default)
        profile->default_sample_type = aliased ? 0 : types.items[0].type;
    return NULL;
}

static bool units_agree(const tp_profile *a, tp_value_type in_a, const tp_profile *b, tp_value_type in_b)
{
    const char *unit = text_of(a, in_a.unit), *other = text_of(b, in_b.unit);
    return strcmp(unit, other) == 0 || tp_units_compatible(unit, other);
}

// If `unit` is finer than that of `type`, or if `even_if_equal`, gives it to the type. *ratio is the scale for its
// values.
static tp_error *adopt_finer_unit(tp_profile *profile, tp_value_type *type, const char *unit, bool even_if_equal,
                                  double *ratio)
{
    const char *ignored;
    *ratio = tp_unit_scale(1, text_of(profile, type->unit), unit, &ignored);
    if (*ratio > 1 || even_if_equal)
        return tp_strings_intern(&profile->strings, tp_str_of(unit), &type->unit);
    *ratio = 1;
    return NULL;
}

static tp_error *refine_units(tp_profile *profile, const tp_profile *other, bool even_if_equal)
{
    double ratio;
    for (size_t i = 0; i < profile->sample_types.count; i++) {
        TP_TRY(adopt_finer_unit(profile, &profile->sample_types.items[i],
                                text_of(other, other->sample_types.items[i].unit), even_if_equal, &ratio));
        TP_TRY(convert_column(profile, i, ratio));
    }
    TP_TRY(adopt_finer_unit(profile, &profile->period_type, text_of(other, other->period_type.unit), even_if_equal,
                            &ratio));
    for (size_t i = 0; i < profile->inputs.count; i++)
        TP_TRY(tp_scale_value(&profile->inputs.items[i].period, ratio));
    return tp_scale_value(&profile->period, ratio);
}

static bool repeats_a_type(const tp_profile *profile)
{
    for (size_t i = 0; i < profile->sample_types.count; i++)
        for (size_t j = 0; j < i; j++)
            if (profile->sample_types.items[i].type == profile->sample_types.items[j].type)
                return true;
    return false;
}

tp_error *tp_profiles_reconcile(tp_profile *first, const char *first_name, tp_profile *second, const char *second_name)
{
    TP_AUTO_FREE tp_u32_vec in_first = {0};
    TP_AUTO_FREE tp_u32_vec in_second = {0};
    bool agree = strcmp(text_of(first, first->period_type.type), text_of(second, second->period_type.type)) == 0 &&
                 units_agree(first, first->period_type, second, second->period_type);
    bool aliased = false, same_places = first->sample_types.count == second->sample_types.count;
    for (uint32_t i = 0; i < first->sample_types.count; i++) {
        tp_value_type type = first->sample_types.items[i];
        uint32_t counterpart = find_counterpart(second, text_of(first, type.type), i);
        same_places &= counterpart == i;
        if (counterpart == TP_NONE)
            continue;
        agree &= units_agree(first, type, second, second->sample_types.items[counterpart]);
        aliased |=
            strcmp(text_of(first, type.type), text_of(second, second->sample_types.items[counterpart].type)) != 0;
        TP_TRY_ALLOC(tp_vec_push(&in_first, i) && tp_vec_push(&in_second, counterpart));
    }
    // Only their places tell two columns of one name apart.
    agree &= same_places || !(repeats_a_type(first) || repeats_a_type(second));
    if (!agree || !in_first.count) {
        TP_AUTO_BUFFER text = {0};
        describe(&text, first, first_name);
        tp_puts(&text, ", but ");
        describe(&text, second, second_name);
        return tp_error_new(TP_ERR_UNSUPPORTED, "cannot merge or compare profiles of different kinds: %s",
                            tp_buffer_cstring(&text));
    }
    TP_TRY(select_columns(first, &in_first, aliased));
    TP_TRY(select_columns(second, &in_second, aliased));
    TP_TRY(refine_units(first, second, false));
    return refine_units(second, first, true);
}
