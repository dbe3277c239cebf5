// SPDX-License-Identifier: Apache-2.0
// trend.c - adds up each owner's cost in each input of a series, and ranks the owners.
#include <math.h>

#include "analysis/compare/sampling.h"
#include "analysis/trend/steps.h"
#include "base/sort.h"

// A change in sampled time counts if it is this many standard deviations of the sampling error.
static const double deviations_of_change = 3;
// Durations that differ by less than this pass without a warning.
static const double duration_tolerance = 0.1;

// One sample's cost at one point. Most owners of a long series have a cost at few points.
typedef struct {
    uint64_t owner;
    int64_t value;
    uint32_t point, sample;
    double variance;
} cell;

typedef struct {
    tp_trend *trend;
    const tp_query *query;
    TP_VEC(cell) cells; // by owner
    int64_t *values;    // by point
    double *scratch;    // likewise
} trend_builder;

static void free_builder(trend_builder *self)
{
    tp_vec_free(&self->cells);
}

static tp_error *open_series(tp_trend *trend, const tp_context *context, const tp_profile *profile,
                             const tp_query *query)
{
    tp_input *inputs = tp_arena_copy(&trend->arena, profile->inputs.items, profile->inputs.count, sizeof *inputs);
    TP_TRY_ALLOC(inputs);
    for (size_t i = 0; i < profile->inputs.count; i++) {
        inputs[i].process = 0;
        inputs[i].is_process_uncertain = false;
    }
    trend->series = *profile;
    trend->series.inputs.items = inputs;
    if (strcmp(query->base_inputs, "rest") == 0)
        return tp_error_new(TP_ERR_USAGE, "a trend has no base, and so cannot take base_inputs=rest");
    TP_TRY(tp_owners_open_series(&trend->owners, context, &trend->series, query));
    return tp_trend_order_series(trend, profile);
}

static tp_error *add_cells(trend_builder *self, const tp_run *run, uint32_t point, const uint32_t *index_of_sample)
{
    const tp_owners *owners = &self->trend->owners;
    const tp_profile *profile = &self->trend->series;
    const tp_input *input = &profile->inputs.items[run->input];
    if (self->query->per_second && run->duration_nanos <= 0)
        return tp_error_new(TP_ERR_USAGE, "-per_second needs durations, and %s has none",
                            tp_profile_string(profile, input->name).data);
    double factor = self->query->per_second ? 1e9 / (double)run->duration_nanos : 1;
    tp_sampling sampling = tp_sampling_of_column(profile, owners->view.column);
    tp_run_sampling of_run = tp_sampling_of_run(&sampling, profile, run);
    for (size_t i = 0; i < run->count; i++) {
        const int64_t *row = run->rows + i * profile->sample_types.count;
        uint32_t sample = index_of_sample[tp_run_sample(run, i)] - 1;
        if (sample == TP_NONE || row[owners->view.column] == 0)
            continue;
        cell added = {.owner = owners->charges[sample].owner,
                      .value = row[owners->view.column],
                      .point = point,
                      .sample = sample};
        if (factor != 1)
            added.value = llround(fmax(fmin((double)added.value * factor, 0x1p62), -0x1p62));
        // The dumps of a heap share their sampled objects, so the errors of those cancel.
        if (sampling.kind == TP_SAMPLED_EVENTS)
            added.variance = tp_sampling_error_of_row(&sampling, &of_run, row).variance * factor * factor;
        TP_TRY_ALLOC(tp_vec_push(&self->cells, added));
    }
    return tp_check_cancelled(owners->view.context);
}

static tp_error *collect_cells(trend_builder *self)
{
    const tp_trend *trend = self->trend;
    const tp_view *view = &trend->owners.view;
    // Both are one more than an index, or 0.
    TP_AUTO_FREE uint32_t *index_of_sample = calloc(view->profile.samples.count + 1, sizeof *index_of_sample);
    TP_AUTO_FREE uint32_t *point_of_input = calloc(view->profile.inputs.count, sizeof *point_of_input);
    TP_TRY_ALLOC(index_of_sample && point_of_input);
    for (uint32_t i = 0; i < view->sample_count; i++)
        index_of_sample[tp_view_sample_at(view, i).sample] = i + 1;
    for (uint32_t i = 0; i < trend->point_count; i++)
        point_of_input[trend->points[i].input] = i + 1;
    double shortest = INFINITY, longest = 0;
    for (size_t i = 0; i < view->selection.run_count; i++) {
        const tp_run *run = &view->selection.runs[i];
        if (run->side != TP_AFTER || !point_of_input[run->input])
            continue;
        TP_TRY(add_cells(self, run, point_of_input[run->input] - 1, index_of_sample));
        shortest = fmin(shortest, (double)run->duration_nanos);
        longest = fmax(longest, (double)run->duration_nanos);
    }
    if (!self->query->per_second && shortest > 0 && longest > (1 + duration_tolerance) * shortest)
        tp_warn(view->context, "The profiles last from %.4gs to %.4gs. Unless each did the same work, use -per_second",
                shortest / 1e9, longest / 1e9);
    TP_TRY_ALLOC(tp_sort_by_key(self->cells.items, self->cells.count, sizeof *self->cells.items));
    return NULL;
}

// The row's values are the builder's, until keep_values copies them.
static tp_error *measure(trend_builder *self, const cell *cells, size_t count, tp_trend_row *row)
{
    size_t points = self->trend->point_count;
    memset(self->values, 0, points * sizeof *self->values);
    double variance = 0; // of the change from the first point to the last
    for (size_t i = 0; i < count; i++) {
        int64_t *sum = &self->values[cells[i].point];
        if (__builtin_add_overflow(*sum, cells[i].value, sum))
            return tp_error_new(TP_ERR_LIMIT, "the values of %s add up to more than 64 bits hold",
                                self->trend->owners.view.type);
        variance += cells[i].point == 0 || cells[i].point == points - 1 ? cells[i].variance : 0;
    }
    row->values = self->values;
    tp_trend_judge(self->trend, deviations_of_change * sqrt(variance), self->scratch, row);
    return NULL;
}

static tp_error *keep_values(const trend_builder *self, tp_trend_row *row)
{
    tp_trend *trend = self->trend;
    TP_TRY_ALLOC(row->values = tp_arena_copy(&trend->arena, self->values, trend->point_count, sizeof *row->values));
    return NULL;
}

static double peak_of(const tp_trend *trend, const tp_trend_row *row)
{
    double peak = 0;
    for (size_t i = 0; i < trend->point_count; i++)
        peak = fmax(peak, fabs((double)row->values[i]));
    return peak;
}

// An owner that may get a row.
typedef struct {
    size_t first, count; // its cells
    tp_trend_shape shape;
    double change, peak;
    tp_str name;
} candidate;

typedef TP_VEC(candidate) candidate_list;

static int compare_candidates(const void *left, const void *right, void *unused)
{
    (void)unused;
    const candidate *a = left, *b = right;
    int order = TP_COMPARE(a->shape, b->shape);
    order = order ? order : TP_COMPARE(b->change, a->change);
    order = order ? order : TP_COMPARE(b->peak, a->peak);
    return order ? order : tp_str_compare(a->name, b->name);
}

static tp_error *rank_owners(trend_builder *self, candidate_list *candidates)
{
    tp_trend *trend = self->trend;
    const cell *cells = self->cells.items;
    double least = self->query->trim ? self->query->nodefraction * peak_of(trend, &trend->total) : 0;
    for (size_t first = 0, end = 0; first < self->cells.count; first = end) {
        while (end < self->cells.count && cells[end].owner == cells[first].owner)
            end++;
        tp_trend_row row = {0};
        TP_TRY(measure(self, cells + first, end - first, &row));
        double change = fabs((double)row.values[trend->point_count - 1] - (double)row.values[0]);
        candidate found = {.first = first,
                           .count = end - first,
                           .shape = row.shape,
                           .change = row.shape == TP_TREND_GROWS ? row.rate : change,
                           .peak = peak_of(trend, &row),
                           .name = trend->owners.items.items[cells[first].owner].name};
        bool is_dropped = (row.shape != TP_TREND_GROWS && found.peak < least) ||
                          (row.shape == TP_TREND_SHRINKS && self->query->drop_negative);
        trend->dropped_rows += is_dropped;
        TP_TRY_ALLOC(is_dropped || tp_vec_push(candidates, found));
        TP_TRY(tp_check_cancelled(trend->owners.view.context));
    }
    tp_sort(candidates->items, candidates->count, sizeof *candidates->items, compare_candidates, NULL);
    return NULL;
}

// Weighs a sample by its part in the row's change. Steady growth counts in the later half, when caches have filled.
static void weigh_samples(const trend_builder *self, const candidate *owner, double *weights)
{
    size_t last = self->trend->point_count - 1, first = owner->shape == TP_TREND_GROWS ? last / 2 : 0;
    bool has_grown = owner->shape <= TP_TREND_LEVELLED;
    for (const cell *at = self->cells.items + owner->first; at < self->cells.items + owner->first + owner->count; at++)
        if (!has_grown)
            weights[at->sample] += fabs((double)at->value);
        else if (at->point >= first)
            weights[at->sample] += (double)at->value * (at->point - (double)(first + last) / 2);
}

static tp_error *make_rows(trend_builder *self, const candidate *candidates, size_t count)
{
    tp_trend *trend = self->trend;
    TP_AUTO_FREE double *weights = calloc(trend->owners.view.sample_count + 1, sizeof *weights);
    TP_AUTO_FREE tp_owner_trace *traces = calloc(count + 1, sizeof *traces);
    TP_TRY_ALLOC(weights && traces && tp_vec_append(&trend->rows, NULL, count));
    for (size_t i = 0; i < count; i++) {
        const cell *cells = self->cells.items + candidates[i].first;
        TP_TRY(measure(self, cells, candidates[i].count, &trend->rows.items[i]));
        TP_TRY(keep_values(self, &trend->rows.items[i]));
        weigh_samples(self, &candidates[i], weights);
        traces[i].owner = (uint32_t)cells->owner;
    }
    TP_TRY(tp_trace_owners(&trend->owners, weights, traces, count, &trend->arena));
    for (size_t i = 0; i < count; i++)
        trend->rows.items[i].trace = traces[i];
    return NULL;
}

tp_error *tp_trend_build(tp_trend *trend, const tp_context *context, const tp_profile *profile, const tp_query *query,
                         size_t most_rows)
{
    *trend = (tp_trend){0};
    TP_TRY(open_series(trend, context, profile, query));
    TP_CLEANUP(free_builder)
    trend_builder self = {.trend = trend,
                          .query = query,
                          .values = TP_NEW(&trend->arena, int64_t, trend->point_count),
                          .scratch = TP_NEW(&trend->arena, double, trend->point_count)};
    TP_TRY_ALLOC(self.values && self.scratch);
    TP_TRY(collect_cells(&self));
    TP_TRY(measure(&self, self.cells.items, self.cells.count, &trend->total));
    TP_TRY(keep_values(&self, &trend->total));
    TP_AUTO_FREE candidate_list candidates = {0};
    TP_TRY(rank_owners(&self, &candidates));
    size_t count = most_rows ? TP_MIN(candidates.count, most_rows) : candidates.count;
    trend->dropped_rows += candidates.count - count;
    return make_rows(&self, candidates.items, count);
}

void tp_trend_free(tp_trend *trend)
{
    tp_owners_close(&trend->owners);
    tp_vec_free(&trend->rows);
    tp_arena_release(&trend->arena);
}

const char *tp_trend_shape_name(tp_trend_shape shape)
{
    static const char *const names[] = {"grows", "jumped", "levelled", "varies", "shrinks", "constant"};
    return names[shape];
}
