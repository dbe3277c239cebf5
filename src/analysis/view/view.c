// SPDX-License-Identifier: Apache-2.0
// view.c - opens a view, finds its total, and reads its stacks.
#include "analysis/view/steps.h"
#include "base/escape.h"
#include "base/sort.h"
#include "base/texts.h"

static tp_error *choose_column(tp_view *view)
{
    const tp_profile *profile = &view->profile;
    if (profile->sample_types.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "profile has no samples");
    TP_TRY(tp_profile_find_column(profile, view->query.sample_index, &view->column));
    if (view->query.divide_by == 0)
        return tp_error_new(TP_ERR_USAGE, "zero divisor specified: -divide_by cannot be 0");
    tp_value_type type = profile->sample_types.items[view->column];
    TP_AUTO_BUFFER text = {0};
    tp_str name, unit;
    tp_puts(&text, view->query.mean ? "mean_" : "");
    tp_put_printable(&text, tp_profile_string(profile, type.type));
    TP_TRY(tp_buffer_take(&text, &view->arena, &name));
    tp_put_printable(&text, tp_profile_string(profile, type.unit));
    TP_TRY(tp_buffer_take(&text, &view->arena, &unit));
    view->type = name.data;
    view->unit = unit.data;
    return NULL;
}

static tp_error *find_label_units(tp_view *view)
{
    const tp_profile *profile = &view->profile;
    TP_AUTO_FREE tp_map warned = {0};
    for (size_t i = 0; i < profile->labels.count; i++) {
        const tp_label *label = &profile->labels.items[i];
        if (label->unit == 0 || label->text != 0)
            continue;
        uint32_t unit = tp_map_get(&view->label_units, label->key);
        if (unit == TP_NONE) {
            TP_TRY_ALLOC(tp_map_put(&view->label_units, label->key, label->unit));
        } else if (unit != label->unit && tp_map_get(&warned, label->key) == TP_NONE) {
            TP_TRY_ALLOC(tp_map_put(&warned, label->key, 1));
            tp_warn(view->context, "For tag %s used unit %s, also encountered unit(s) %s",
                    tp_profile_string(profile, label->key).data, tp_profile_string(profile, unit).data,
                    tp_profile_string(profile, label->unit).data);
        }
    }
    return NULL;
}

const char *tp_view_label_unit(const tp_view *view, tp_string_id key)
{
    uint32_t unit = tp_map_get(&view->label_units, key);
    if (unit != TP_NONE)
        return tp_profile_string(&view->profile, unit).data;
    tp_str name = tp_profile_string(&view->profile, key);
    return tp_str_is(name, "alignment") || tp_str_is(name, "request") ? "bytes" : name.data;
}

static tp_error *apply_selection(tp_view *view)
{
    const tp_query *query = &view->query;
    tp_profile *profile = &view->profile;
    tp_selection *selection = &view->selection;
    tp_sum_options options = {.normalize = query->normalize,
                              .keeps_sides_apart = view->options.keeps_sides_apart,
                              .without_scaling = view->options.without_scaling};
    TP_TRY(tp_selection_choose(selection, profile, query, view->column, &view->arena));
    TP_TRY(tp_selection_sum(selection, view->context, profile, options, &view->arena));
    TP_TRY(tp_selection_warn(selection, view->context, profile));
    tp_str type = tp_profile_string(profile, profile->sample_types.items[view->column].type);
    if (selection->has_range && (tp_str_is(type, "peak_space") || tp_str_is(type, "inuse_space")))
        tp_warn(view->context, "In a range of time, %s is what was allocated within it and still held at the %s",
                type.data, tp_str_is(type, "peak_space") ? "peak" : "end");
    if (query->normalize && !selection->base)
        tp_warn(view->context, "normalize has no effect without a base");
    // pprof: a profile that was neither merged nor scaled keeps its samples without values.
    bool drops_empty_rows = profile->subtotal_samples.count || selection->values != profile->values.items;
    profile->values.items = (int64_t *)selection->values;
    profile->time_nanos = selection->time_nanos;
    profile->duration_nanos = selection->duration_nanos;
    size_t empty = 0;
    for (uint32_t i = 0; drops_empty_rows && i < profile->samples.count; i++)
        empty += tp_view_row_is_empty(view, i);
    view->has_empty_rows = empty > 0;
    if (!selection->has_range || empty < profile->samples.count)
        return NULL;
    uint64_t end = 0;
    for (uint32_t i = 0; i < profile->inputs.count; i++)
        if (tp_selection_has_input(selection, i))
            end = TP_MAX(end, tp_selection_input_times(selection, profile, i).end);
    view->has_idle_filter = true;
    return tp_warn_or_fail(view->context, "time=%s holds no samples; the recording lasts %.6g s", query->time,
                           (double)end / 1e9);
}

typedef struct {
    __int128_t magnitude, divisor, divisor_magnitude;
} wide_total;

static inline void add_to_total(wide_total *total, const tp_view *view, const int64_t *values)
{
    total->magnitude += tp_magnitude(values[view->column]);
    if (view->query.mean) {
        total->divisor += values[0];
        total->divisor_magnitude += tp_magnitude(values[0]);
    }
}

static bool fits(wide_total total, double divide_by)
{
    return total.magnitude <= INT64_MAX && total.divisor_magnitude <= INT64_MAX &&
           (divide_by >= 1 || !(divide_by > 0) || (double)total.magnitude * (1 / divide_by) < 0x1p63);
}

// The sum of the values' magnitudes: those of the diff base alone, if it has any.
static tp_error *find_total(tp_view *view)
{
    wide_total all = {0}, base = {0};
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        add_to_total(&all, view, tp_view_values(view, sample));
        if (view->selection.base_values)
            add_to_total(&base, view, tp_view_base_values(view, sample));
    }
    view->overflowed = !fits(all, view->query.divide_by) || !fits(base, view->query.divide_by);
    if (!view->overflowed) {
        wide_total total = base.magnitude > 0 ? base : all;
        view->total = tp_weight_value((tp_weight){(int64_t)total.magnitude, (int64_t)total.divisor});
        view->summed_total = (int64_t)total.magnitude;
    } else if (!view->options.without_sums) {
        return tp_error_new(TP_ERR_LIMIT,
                            "the total of %s overflows 64 bits%s, so no sum would be right; "
                            "-raw shows the samples, and -sample_index picks another type",
                            view->type, view->query.divide_by < 1 ? " under -divide_by" : "");
    }
    return NULL;
}

static tp_error *apply_filters(tp_view *view)
{
    const bool *labels_pass = NULL;
    TP_TRY(tp_view_mark_locations(view));
    TP_TRY(tp_view_match_labels(view, &labels_pass));
    TP_TRY(tp_view_filter_samples(view, labels_pass));
    // Each pattern may match something while their combination, or what is left after drop_frames, does not.
    if ((view->marks || labels_pass) && view->sample_count == 0 && view->profile.samples.count > 0 &&
        !view->has_idle_filter)
        TP_TRY(tp_warn_or_fail(view->context, "the filters together matched no samples"));
    return tp_view_hide_labels(view);
}

tp_error *tp_view_open(tp_view *view, const tp_context *context, const tp_profile *profile, const tp_query *query,
                       tp_view_options options)
{
    *view = (tp_view){
        .context = context,
        .query = *query,
        .loaded = profile,
        .profile = *profile,
        .sample_count = profile->samples.count,
        .options = options,
    };
    TP_TRY(choose_column(view));
    if (!options.without_selection)
        TP_TRY(apply_selection(view));
    TP_TRY(tp_view_follow_moved_functions(view));
    TP_TRY(tp_view_join_rust_manglings(view));
    TP_TRY(find_label_units(view));
    TP_TRY(tp_view_add_tag_frames(view));
    if (!query->relative_percentages)
        TP_TRY(find_total(view));
    TP_TRY(apply_filters(view));
    if (query->relative_percentages)
        TP_TRY(find_total(view));
    return options.without_frames ? NULL : tp_view_make_frames(view);
}

void tp_view_close(tp_view *view)
{
    tp_vec_free(&view->frames);
    tp_stack_table_free(&view->stacks);
    free(view->selected);
    tp_map_free(&view->label_units);
    tp_arena_release(&view->arena);
    *view = (tp_view){0};
}

bool tp_view_stack(const tp_view *view, tp_view_sample sample, tp_u32_vec *references)
{
    TP_AUTO_FREE tp_u32_vec scratch = {0};
    const uint32_t *stack = tp_view_whole_stack(view, sample, &scratch);
    references->count = 0;
    if (!stack || !tp_vec_reserve(references, sample.depth))
        return false;
    for (size_t i = 0, first_row = tp_view_first_row(view, sample); i < sample.depth; i++) {
        const uint32_t *row = &view->stacks.rows.items[first_row + stack[i]];
        if (*row < TP_ROW_EMPTY) {
            references->items[references->count++] = *row;
            continue;
        }
        size_t count;
        const uint32_t *entries = tp_row_entries(&view->stacks, row, &count);
        if (!tp_vec_reserve(references, count + sample.depth))
            return false;
        for (size_t j = 0; j < count; j++)
            references->items[references->count++] = entries[j];
    }
    return true;
}

bool tp_view_locations(const tp_view *view, tp_view_sample sample, tp_u32_vec *locations)
{
    TP_AUTO_FREE tp_u32_vec scratch = {0};
    const uint32_t *stack = tp_view_whole_stack(view, sample, &scratch);
    locations->count = 0;
    if (!stack || !tp_vec_reserve(locations, sample.depth))
        return false;
    unsigned needed = view->query.own_code && !sample.library_only ? TP_MARK_OWN_CODE : TP_MARK_VISIBLE;
    for (size_t i = 0; i < sample.depth; i++)
        if (!view->marks || view->marks[stack[i]] & needed)
            locations->items[locations->count++] = stack[i];
    return true;
}
