// SPDX-License-Identifier: Apache-2.0
// summary.c - splits a view's cost, ranks its owners, and asks the other models for what applies.
#include "analysis/summary.h"

#include "analysis/compare/sampling.h"
#include "analysis/idle.h"
#include "base/compare.h"
#include "base/path.h"
#include "profile/placeholder.h"

// An owner gets a row if it has this much of the cost, or if it is the costliest.
static const double least_row_share = 0.01;
// A row names its thread if threads of that name have this much of the row's cost.
static const double least_thread_share = 0.9;
// The shares of the recording that a parked thread spends in its wait, and on a CPU.
static const double least_parked_share = 0.9, most_parked_running = 0.001;

static tp_str find_label(const tp_view *view, size_t sample, tp_string_id key)
{
    tp_label_set set = tp_view_labels(view, tp_view_sample_at(view, sample));
    for (size_t i = set.first; i < set.first + set.count; i++)
        if (view->profile.labels.items[i].key == key)
            return tp_profile_string(&view->profile, view->profile.labels.items[i].text);
    return TP_STR("");
}

static uint32_t find_wait_column(const tp_profile *profile)
{
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        if (tp_str_is(tp_profile_string(profile, profile->sample_types.items[i].type), "off_cpu"))
            return i;
    for (size_t i = 0; i < profile->event_kinds.count; i++) {
        const tp_event_kind *kind = &profile->event_kinds.items[i];
        if (kind->activity == TP_ACTIVITY_BLOCKED && kind->value_column != TP_NONE &&
            tp_str_is(tp_profile_string(profile, profile->sample_types.items[kind->value_column].type), "delay"))
            return kind->value_column;
    }
    return TP_NONE;
}

static double new_side_value(const tp_view *view, tp_view_sample sample, uint32_t column)
{
    const int64_t *base = tp_view_base_values(view, sample);
    return (double)tp_view_values(view, sample)[column] + (base ? (double)base[column] : 0);
}

static tp_str find_main_thread(const tp_owners *owners, const double *weights, const tp_owner_trace *row)
{
    const tp_view *view = &owners->view;
    tp_string_id key = tp_strings_find(&view->profile.strings, TP_STR("comm"));
    tp_str name = find_label(view, row->sample, key);
    double weight = 0;
    for (size_t i = 0; name.size && i < view->sample_count; i++)
        if (owners->charges[i].owner == row->owner && tp_str_equal(find_label(view, i, key), name))
            weight += weights[i];
    return weight >= least_thread_share * row->weight ? name : TP_STR("");
}

static tp_error *rank_owners(tp_summary *summary, const double *weights, tp_ranking *ranking)
{
    const tp_owners *owners = &summary->owners;
    TP_AUTO_FREE double *costs = calloc(owners->items.count, sizeof *costs);
    TP_TRY_ALLOC(costs);
    for (size_t i = 0; i < owners->view.sample_count; i++)
        costs[owners->charges[i].owner] += weights[i];
    tp_ranked ranks[TP_SUMMARY_ROWS];
    size_t count = tp_rank_costs(costs, owners->items.count, ranks, TP_SUMMARY_ROWS);
    for (size_t i = 0; i < count && (i == 0 || ranks[i].cost >= least_row_share * ranking->total); i++)
        ranking->rows[ranking->count++].owner = ranks[i].index;
    TP_TRY(tp_find_hot_paths(owners, weights, &summary->arena, &ranking->hot));
    TP_TRY(tp_trace_owners(owners, weights, ranking->rows, ranking->count, &summary->arena));
    for (size_t i = 0; i < ranking->count; i++)
        ranking->threads[i] = find_main_thread(owners, weights, &ranking->rows[i]);
    return NULL;
}

static bool is_unnamed(const tp_view *view, const tp_frame *frame)
{
    if (frame->function == TP_NONE)
        return true;
    const tp_function *function = &view->profile.functions.items[frame->function];
    return (!function->name && !function->file) || tp_function_has_placeholder(&view->profile, function, NULL);
}

// `costs` has the cost of each frame as a leaf.
static tp_error *split_by_leaf(tp_summary *summary, const double *costs)
{
    const tp_view *view = &summary->owners.view;
    TP_CLEANUP(tp_strings_free) tp_strings names = {0};
    TP_AUTO_FREE double *of_binary = calloc(view->frames.count + 1, sizeof *of_binary);
    TP_TRY_ALLOC(of_binary);
    for (uint32_t i = 0; i < view->frames.count; i++) {
        const tp_frame *frame = &view->frames.items[i];
        if (costs[i] == 0)
            continue;
        tp_string_id binary;
        bool is_kernel = summary->owners.kind_of_frame[i] == TP_CODE_KERNEL;
        TP_TRY(tp_strings_intern(&names, is_kernel ? TP_STR("kernel") : tp_path_base(frame->object), &binary));
        of_binary[binary] += costs[i];
        if (!is_unnamed(view, frame))
            continue;
        summary->unnamed += costs[i];
        if (summary->unnamed_frame == TP_NONE || costs[i] > costs[summary->unnamed_frame])
            summary->unnamed_frame = i;
    }
    tp_ranked ranks[TP_SUMMARY_ROWS];
    summary->binary_count = tp_rank_costs(of_binary, view->frames.count + 1, ranks, TP_SUMMARY_ROWS);
    for (size_t i = 0; i < summary->binary_count; i++)
        summary->binaries[i] = (tp_binary_cost){tp_strings_get(&names, ranks[i].index), ranks[i].cost};
    tp_arena_adopt(&summary->arena, &names.arena);
    return NULL;
}

static bool is_truncated(const tp_profile *profile, tp_view_sample sample, tp_string_id mark)
{
    const tp_sample *whole = &profile->samples.items[sample.sample];
    if (mark == TP_NONE || whole->depth == 0)
        return false;
    const tp_location *root = &profile->locations.items[tp_sample_stack(profile, whole)[whole->depth - 1]];
    return root->line_count && profile->functions.items[profile->lines.items[root->first_line].function].name == mark;
}

// Fills in the weight of each sample: its cost, and its time blocked.
static tp_error *weigh_samples(tp_summary *summary, double *costs, double *blocked)
{
    const tp_owners *owners = &summary->owners;
    const tp_view *view = &owners->view;
    tp_string_id state = tp_strings_find(&view->profile.strings, TP_STR("state"));
    tp_string_id truncated = tp_strings_find(&view->profile.strings, TP_STR("[truncated]"));
    tp_sampling sampling = tp_sampling_of_column(&view->profile, view->column);
    tp_run all = {.count = view->profile.samples.count, .rows = view->profile.values.items};
    tp_run_sampling of_run = tp_sampling_of_run(&sampling, &view->profile, &all);
    bool shows_waits = summary->wait_column == view->column || strcmp(view->type, "wall") == 0;
    const bool *is_idle;
    TP_TRY(tp_find_idle_samples(view->loaded, &summary->arena, &is_idle));
    TP_AUTO_FREE double *of_leaf = calloc(view->frames.count + 1, sizeof *of_leaf);
    TP_TRY_ALLOC(of_leaf);
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        double value = new_side_value(view, sample, view->column);
        double wait = summary->wait_column == TP_NONE ? 0 : fmax(new_side_value(view, sample, summary->wait_column), 0);
        bool is_runnable = wait > 0 && tp_str_is(find_label(view, i, state), "runnable");
        summary->runnable += is_runnable ? wait : 0;
        summary->blocked.total += is_runnable ? 0 : wait;
        blocked[i] = is_runnable || shows_waits ? 0 : wait;
        summary->negative -= fmin(value, 0);
        summary->costs.total += costs[i] = fmax(value, 0);
        if (costs[i] == 0)
            continue;
        summary->truncated += is_truncated(view->loaded, sample, truncated) ? value : 0;
        const int64_t *row = tp_view_values(view, sample);
        if (sampling.counts == TP_NONE || row[sampling.counts])
            summary->samples += tp_sampling_error_of_row(&sampling, &of_run, row).samples;
        uint32_t leaf = owners->charges[i].leaf;
        if (shows_waits && wait > 0)
            continue;
        if (is_idle && is_idle[sample.sample]) {
            summary->idle += value;
            costs[i] = 0;
            continue;
        }
        if (leaf != TP_NONE && tp_str_is(view->frames.items[leaf].name, "[unsampled]")) {
            summary->unsampled += value;
            continue;
        }
        *(leaf != TP_NONE && owners->kind_of_frame[leaf] == TP_CODE_KERNEL ? &summary->kernel : &summary->user) +=
            value;
        if (leaf != TP_NONE)
            of_leaf[leaf] += value;
    }
    // Waits are timed, not sampled.
    summary->sampling = shows_waits && summary->wait_column != TP_NONE ? TP_EXACT_COUNTS : sampling.kind;
    summary->samples = summary->sampling == TP_EXACT_COUNTS ? 0 : summary->samples;
    summary->reference =
        view->selection.base || summary->negative > 0 ? summary->costs.total : (double)view->summed_total;
    return split_by_leaf(summary, of_leaf);
}

static int64_t thread_of_sample(const tp_view *view, size_t sample, tp_string_id key)
{
    tp_label_set set = tp_view_labels(view, tp_view_sample_at(view, sample));
    for (size_t i = set.first; i < set.first + set.count; i++)
        if (view->profile.labels.items[i].key == key)
            return view->profile.labels.items[i].number;
    return 0;
}

static tp_error *set_parked_threads_aside(tp_summary *summary, const double *costs, double *blocked)
{
    const tp_view *view = &summary->owners.view;
    tp_string_id key = tp_strings_find(&view->profile.strings, TP_STR("tid"));
    double duration = (double)view->profile.duration_nanos;
    if (key == TP_NONE || duration <= 0 || strcmp(view->unit, "nanoseconds") != 0)
        return NULL;
    TP_AUTO_FREE tp_map wait_of_thread = {0};
    TP_AUTO_FREE double *running = calloc(view->sample_count + 1, sizeof *running); // by the thread's long wait
    TP_TRY_ALLOC(running);
    for (uint32_t i = 0; i < view->sample_count; i++)
        if (blocked[i] >= least_parked_share * duration)
            TP_TRY_ALLOC(tp_map_put(&wait_of_thread, (uint64_t)thread_of_sample(view, i, key), i));
    for (size_t i = 0; wait_of_thread.count && i < view->sample_count; i++) {
        uint32_t wait = tp_map_get(&wait_of_thread, (uint64_t)thread_of_sample(view, i, key));
        if (wait != TP_NONE)
            running[wait] += costs[i];
    }
    TP_AUTO_FREE tp_u32_vec parked = {0};
    for (uint32_t i = 0; i < view->sample_count; i++) {
        if (blocked[i] >= least_parked_share * duration && running[i] < most_parked_running * duration) {
            summary->parked += blocked[i];
            TP_TRY_ALLOC(tp_vec_push(&parked, i));
        }
    }
    summary->omits_parked = parked.count && tp_is_notable_wait(summary, summary->blocked.total - summary->parked);
    for (size_t i = 0; summary->omits_parked && i < parked.count; i++)
        blocked[parked.items[i]] = 0;
    return NULL;
}

static tp_error *rank_costs_and_waits(tp_summary *summary)
{
    size_t count = summary->owners.view.sample_count;
    TP_AUTO_FREE double *costs = calloc(count + 1, sizeof *costs);
    TP_AUTO_FREE double *blocked = calloc(count + 1, sizeof *blocked);
    TP_TRY_ALLOC(costs && blocked);
    TP_TRY(weigh_samples(summary, costs, blocked));
    TP_TRY(set_parked_threads_aside(summary, costs, blocked));
    TP_TRY(rank_owners(summary, costs, &summary->costs));
    return rank_owners(summary, blocked, &summary->blocked);
}

// A usage error only says that the model does not apply to these inputs.
static tp_error *unless_inapplicable(tp_error *error, bool *applies)
{
    *applies = !error;
    if (!error || error->kind != TP_ERR_USAGE)
        return error;
    tp_error_free(error);
    return NULL;
}

static tp_error *rank_changes(tp_summary *summary)
{
    const tp_owners *owners = &summary->owners;
    const tp_view *view = &owners->view;
    TP_AUTO_FREE tp_change *changes = calloc(owners->items.count, sizeof *changes);
    TP_AUTO_FREE double *sizes = calloc(owners->items.count, sizeof *sizes);
    TP_TRY_ALLOC(changes && sizes);
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_change *change = &changes[owners->charges[i].owner];
        double after = new_side_value(view, sample, view->column);
        double before = after - (double)tp_view_values(view, sample)[view->column];
        change->before += before;
        change->after += after;
        summary->total_change.before += before;
        summary->total_change.after += after;
        sizes[owners->charges[i].owner] = fabs(tp_change_amount(*change));
    }
    tp_ranked ranks[TP_SUMMARY_ROWS];
    size_t count = tp_rank_costs(sizes, owners->items.count, ranks, TP_SUMMARY_ROWS);
    for (size_t i = 0; i < count && ranks[i].cost >= least_row_share * summary->total_change.before; i++) {
        summary->changes[i].owner = ranks[i].index;
        summary->changes[summary->change_count++].change = changes[ranks[i].index];
    }
    return NULL;
}

static tp_error *compare_with_base(tp_summary *summary, const tp_context *context, const tp_query *query)
{
    tp_query with_lines = *query;
    with_lines.granularity = TP_GRANULARITY_LINES;
    TP_TRY(tp_comparison_open_view(&summary->compared_view, context, summary->owners.view.loaded, &with_lines, true));
    tp_compare_options options = {.granularity = TP_GRANULARITY_FUNCTIONS, .finds_causes = true};
    TP_TRY(unless_inapplicable(tp_comparison_build(&summary->comparison, &summary->compared_view, options),
                               &summary->is_compared));
    if (!summary->is_compared)
        return rank_changes(summary);
    summary->samples = summary->comparison.sides[TP_AFTER].samples;
    summary->total_change = summary->comparison.total;
    return NULL;
}

tp_error *tp_summary_build(tp_summary *summary, const tp_context *context, const tp_profile *profile,
                           const tp_query *query)
{
    *summary = (tp_summary){.unnamed_frame = TP_NONE, .wait_column = find_wait_column(profile)};
    const tp_view *view = &summary->owners.view;
    TP_TRY(tp_owners_open(&summary->owners, context, profile, query));
    TP_TRY(rank_costs_and_waits(summary));
    tp_context *quiet = TP_NEW(&summary->arena, tp_context, 1);
    TP_TRY_ALLOC(quiet);
    *quiet = tp_quiet_context(context);
    if (tp_view_has_times(view)) {
        tp_timeline_options options = {.most_tracks = TP_SUMMARY_ROWS, .folds_threads = true};
        TP_TRY(tp_timeline_build(&summary->threads, view, options));
    }
    if (view->selection.base) {
        summary->samples = 0;
        return compare_with_base(summary, quiet, query);
    }
    if (tp_view_has_times(view) && !tp_summary_is_of_held_memory(summary))
        TP_TRY(tp_find_phases(&summary->owners, &summary->phases));
    if (view->selection.earlier_states + 1 < TP_LEAST_TREND_POINTS)
        return NULL;
    bool is_series;
    TP_TRY(unless_inapplicable(tp_trend_build(&summary->trend, quiet, profile, query, TP_SUMMARY_ROWS), &is_series));
    summary->trend.point_count = is_series ? summary->trend.point_count : 0;
    return NULL;
}

void tp_summary_free(tp_summary *summary)
{
    tp_comparison_free(&summary->comparison);
    tp_view_close(&summary->compared_view);
    tp_trend_free(&summary->trend);
    tp_timeline_free(&summary->threads);
    tp_owners_close(&summary->owners);
    tp_arena_release(&summary->arena);
}

bool tp_summary_is_of_held_memory(const tp_summary *summary)
{
    static const char *const starts[] = {"inuse_", "leaked_", "peak_", "live_", NULL};
    return tp_str_starts_with_any(tp_str_of(summary->owners.view.type), starts);
}

bool tp_summary_is_join(const tp_summary *summary, const tp_owner_trace *trace)
{
    static const char *const ends[] = {"pthread_join", "pthread_clockjoin_ex",
                                       "thrd_join",    "::join",
                                       ".join",        "wait3",
                                       "wait4",        "waitpid",
                                       "waitid",       "system",
                                       "pclose",       NULL};
    const tp_owners *owners = &summary->owners;
    tp_str name = owners->items.items[trace->callee == TP_NONE ? trace->owner : trace->callee].name;
    return tp_str_is(name, "wait") || tp_str_is(name, "__wait") || tp_str_ends_with_any(name, ends);
}

const tp_phase *tp_summary_spike(const tp_summary *summary)
{
    const tp_phases *phases = &summary->phases;
    const tp_phase *spike = NULL;
    double whole = (double)(summary->threads.range.end - summary->threads.range.start), greatest = 0;
    for (const tp_phase *phase = phases->items; phases->count > 1 && phase < phases->items + phases->count; phase++) {
        double length = (double)(phase->range.end - phase->range.start);
        // Both kinds of excess count as shares of the recording; a start or an end is expected to differ.
        double size = fmax(phase->excess / summary->costs.total, fmin(phase->wait.cost, length) / whole);
        size /= phase == phases->items || phase == phases->items + phases->count - 1 ? 10 : 1;
        if (length <= whole / 2 && size > greatest) {
            spike = phase;
            greatest = size;
        }
    }
    return greatest >= least_row_share ? spike : NULL;
}
