// SPDX-License-Identifier: Apache-2.0
// choose.c - puts each input on a side of the selection or leaves it out, and finds the origin of its times.
#include <inttypes.h>
#include <math.h>

#include "analysis/selection/steps.h"
#include "base/sort.h"

// A clock that starts at boot does not tell which boot it was. Inputs further apart than this are taken for others'.
static const uint64_t longest_gap_on_boot_clock = UINT64_C(3600000000000);

static const double negligible_untimed_share = 0.001;

bool tp_query_needs_subtotals(const tp_query *query)
{
    return query->normalize || *query->inputs || *query->base_inputs || tp_query_needs_events(query);
}

bool tp_query_needs_events(const tp_query *query)
{
    return *query->time || *query->tid;
}

// Reads "0,2-5": numbers of inputs, from 0 in the order of loading.
static tp_error *parse_inputs(tp_selection *self, size_t count, const char *option, const char *text, tp_side side)
{
    tp_str rest = tp_str_of(text), item;
    while (tp_str_next_item(&rest, ',', &item)) {
        uint64_t first = 0;
        bool valid = tp_str_eat_uint(&item, 10, &first);
        uint64_t last = first;
        valid = valid && (!tp_str_eat(&item, "-") || tp_str_eat_uint(&item, 10, &last));
        if (!valid || item.size || first > last || last >= count)
            return tp_error_new(TP_ERR_USAGE, "%s=%s: expected numbers of inputs below %zu, such as 0,2-5", option,
                                text, count);
        for (uint64_t i = first; i <= last; i++)
            self->inputs[i].is_on[side] = true;
    }
    return NULL;
}

// Without a list of inputs, the new side is what the base leaves. If it leaves nothing, the two sides swap.
static void fill_new_side(tp_selection *self, const tp_profile *profile)
{
    bool any = false;
    for (size_t i = 0; i < profile->inputs.count; i++)
        any |= self->inputs[i].is_on[TP_AFTER] =
            profile->inputs.items[i].role == TP_ROLE_PROFILE && !self->inputs[i].is_on[TP_BEFORE];
    for (size_t i = 0; !any && i < profile->inputs.count; i++)
        self->inputs[i].is_on[TP_AFTER] = !self->inputs[i].is_on[TP_BEFORE];
}

static tp_error *choose_sides(tp_selection *self, const tp_profile *profile, const tp_query *query)
{
    size_t count = profile->inputs.count;
    bool lists_base = *query->base_inputs && !self->base_is_rest && strcmp(query->base_inputs, "none") != 0;
    TP_TRY(parse_inputs(self, count, "inputs", query->inputs, TP_AFTER));
    TP_TRY(parse_inputs(self, count, "base_inputs", lists_base ? query->base_inputs : "", TP_BEFORE));
    self->replaces_base = *query->base_inputs;
    for (size_t i = 0; i < count; i++)
        self->replaces_base |= self->inputs[i].is_on[TP_AFTER] && profile->inputs.items[i].role != TP_ROLE_PROFILE;
    self->base = lists_base || self->base_is_rest ? TP_BASE_COMPARED : TP_BASE_NONE;
    for (size_t i = 0; i < count && !self->replaces_base; i++) {
        tp_input_role role = profile->inputs.items[i].role;
        self->inputs[i].is_on[TP_BEFORE] = role != TP_ROLE_PROFILE;
        if (role != TP_ROLE_PROFILE)
            self->base = role == TP_ROLE_BASE ? TP_BASE_SUBTRACTED : TP_BASE_COMPARED;
    }
    if (!*query->inputs)
        fill_new_side(self, profile);
    bool has_input[2] = {false};
    for (size_t i = 0; i < count; i++)
        for (size_t side = 0; side < 2; side++)
            has_input[side] |= self->inputs[i].is_on[side];
    if (*query->inputs && !has_input[TP_AFTER])
        return tp_error_new(TP_ERR_USAGE, "inputs=%s names no input", query->inputs);
    if (lists_base && !(has_input[TP_BEFORE] && has_input[TP_AFTER]))
        return tp_error_new(TP_ERR_USAGE, "base_inputs=%s must name some of the inputs, and leave some to compare",
                            query->base_inputs);
    return NULL;
}

// `later` was loaded after `held`.
static bool supersedes(const tp_input *later, const tp_input *held)
{
    return later->is_peak != held->is_peak ? later->is_peak : later->state_number >= held->state_number;
}

// Leaves one state of each process on the side. pprof: a file that is named twice counts twice.
static tp_error *drop_earlier_states(tp_selection *self, const tp_profile *profile, tp_side side)
{
    const tp_input *inputs = profile->inputs.items;
    TP_AUTO_FREE tp_map state_of_process = {0};
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        if (!inputs[i].process || !self->inputs[i].is_on[side])
            continue;
        uint32_t held = tp_map_get(&state_of_process, inputs[i].process);
        if (held == TP_NONE || supersedes(&inputs[i], &inputs[held]))
            TP_TRY_ALLOC(tp_map_put(&state_of_process, inputs[i].process, i));
    }
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        if (!inputs[i].process || !self->inputs[i].is_on[side])
            continue;
        const tp_input *kept = &inputs[tp_map_get(&state_of_process, inputs[i].process)];
        self->inputs[i].is_on[side] = kept->name == inputs[i].name && kept->state_number == inputs[i].state_number;
        self->earlier_states += !self->inputs[i].is_on[side];
    }
    return NULL;
}

static bool column_has_events(const tp_profile *profile, uint32_t column)
{
    for (size_t i = 0; i < profile->event_kinds.count; i++)
        if (tp_event_part_value(&profile->event_kinds.items[i], (tp_event_part){1, true}, column))
            return true;
    return false;
}

static tp_error *drop_untimed_inputs(tp_selection *self, const tp_profile *profile, const tp_query *query,
                                     uint32_t column)
{
    const char *option = *query->time ? "time" : "tid", *value = *query->time ? query->time : query->tid;
    const char *lacking = *query->time ? "times" : "times and threads";
    bool had_input[2] = {false}, has_input[2] = {false};
    for (size_t i = 0; i < profile->inputs.count; i++) {
        bool *is_on = self->inputs[i].is_on, has_times = profile->inputs.items[i].has_times;
        self->untimed_inputs += !has_times && (is_on[TP_BEFORE] || is_on[TP_AFTER]);
        for (size_t side = 0; side < 2; side++) {
            had_input[side] |= is_on[side];
            has_input[side] |= is_on[side] &= has_times;
        }
    }
    if (!has_input[TP_AFTER] || had_input[TP_BEFORE] != has_input[TP_BEFORE])
        return tp_error_new(
            TP_ERR_USAGE,
            "%s=%s: the samples of %s have no %s. These formats have them: trueprof record, "
            "perf.data, perf script, V8, JFR, heaptrack, speedscope, Firefox and Chrome traces, and what "
            "-proto saves of those",
            option, value, has_input[TP_AFTER] ? "the base" : "this profile", lacking);
    if (!column_has_events(profile, column))
        return tp_error_new(TP_ERR_USAGE, "%s=%s: the sample type %s has no %s; -sample_index picks another", option,
                            value, tp_profile_string(profile, profile->sample_types.items[column].type).data, lacking);
    return NULL;
}

// perf record --off-cpu sums short waits without times, and a saved merge may hold an input that had none.
static double find_untimed_share(const tp_selection *self, const tp_profile *profile, uint32_t column)
{
    double all = 0, untimed = 0;
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        if (!tp_selection_has_input(self, i) || (!input->has_subtotals && profile->inputs.count > 1))
            continue;
        tp_run run = tp_run_of_input(profile, i);
        __int128 total = 0, timed = 0;
        for (size_t row = 0; row < run.count; row++)
            total += run.rows[row * profile->sample_types.count + column];
        for (size_t j = 0; j < input->event_count; j++) {
            const tp_event *event = &profile->events.items[input->first_event + j];
            timed += tp_event_part_value(&profile->event_kinds.items[event->kind], (tp_event_part){event->value, true},
                                         column);
        }
        all += fmax(fabs((double)total), fabs((double)timed));
        untimed += fabs((double)(total - timed));
    }
    return all > 0 ? untimed / all : 0;
}

static int compare_by_clock_and_start(const void *left, const void *right, void *shared)
{
    const tp_profile *profile = shared;
    const tp_input *a = &profile->inputs.items[*(const uint32_t *)left];
    const tp_input *b = &profile->inputs.items[*(const uint32_t *)right];
    return a->clock != b->clock ? TP_COMPARE(a->clock, b->clock)
                                : TP_COMPARE(a->first_event_nanos, b->first_event_nanos);
}

// Gives the inputs on one clock one origin. The runs of a comparison keep their own, since each starts the same work.
static tp_error *find_origins(tp_selection *self, const tp_profile *profile)
{
    TP_AUTO_FREE tp_u32_vec order = {0};
    bool lines_up = self->base == TP_BASE_NONE || self->base_is_rest;
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        self->inputs[i].origin_nanos = input->first_event_nanos;
        if (lines_up && input->has_times && input->clock && self->inputs[i].is_on[TP_AFTER])
            TP_TRY_ALLOC(tp_vec_push(&order, i));
    }
    tp_sort(order.items, order.count, sizeof *order.items, compare_by_clock_and_start, (void *)profile);
    int64_t end = INT64_MIN;
    for (size_t i = 0; i < order.count; i++) {
        const tp_input *input = &profile->inputs.items[order.items[i]];
        bool is_near = input->first_event_nanos <= end ||
                       (uint64_t)input->first_event_nanos - (uint64_t)end <= longest_gap_on_boot_clock;
        bool joins = i > 0 && profile->inputs.items[order.items[i - 1]].clock == input->clock &&
                     (is_near || tp_str_is(tp_profile_string(profile, input->clock), TP_WALL_CLOCK));
        if (joins)
            self->inputs[order.items[i]].origin_nanos = self->inputs[order.items[i - 1]].origin_nanos;
        end = joins ? TP_MAX(end, input->last_event_nanos) : input->last_event_nanos;
    }
    return NULL;
}

tp_error *tp_selection_choose(tp_selection *selection, const tp_profile *profile, const tp_query *query,
                              uint32_t column, tp_arena *arena)
{
    *selection = (tp_selection){
        .base_is_rest = strcmp(query->base_inputs, "rest") == 0,
        .has_range = *query->time,
        .range = TP_ALL_TIME,
        .inputs = TP_NEW(arena, tp_input_choice, profile->inputs.count),
    };
    TP_TRY_ALLOC(selection->inputs);
    if (selection->base_is_rest && !selection->has_range)
        return tp_error_new(TP_ERR_USAGE, "base_inputs=rest compares a range with the rest: give -time=A-B");
    TP_TRY(choose_sides(selection, profile, query));
    TP_TRY(drop_earlier_states(selection, profile, TP_BEFORE));
    TP_TRY(drop_earlier_states(selection, profile, TP_AFTER));
    if (selection->has_range)
        TP_TRY(tp_time_range_parse(query->time, &selection->range));
    if (tp_query_needs_events(query)) {
        TP_TRY(drop_untimed_inputs(selection, profile, query, column));
        selection->untimed_share = find_untimed_share(selection, profile, column);
    }
    if (*query->tid)
        TP_TRY(tp_selection_choose_threads(selection, profile, query->tid, arena));
    for (size_t i = 0; i < profile->inputs.count; i++)
        for (size_t side = 0; side < 2; side++)
            selection->input_counts[side] += selection->inputs[i].is_on[side];
    return find_origins(selection, profile);
}

static void warn_of_earlier_states(const tp_selection *selection, const tp_context *context, const tp_profile *profile)
{
    const tp_input *shown = NULL;
    for (size_t i = 0; i < profile->inputs.count; i++)
        if (selection->inputs[i].is_on[TP_AFTER] && profile->inputs.items[i].process)
            shown = &profile->inputs.items[i];
    if (shown && selection->input_counts[TP_AFTER] == 1)
        tp_warn(context, "Showing the %s state of the process, in %s, and leaving out %zu more: states do not add up",
                shown->is_peak ? "peak" : "last", tp_profile_string(profile, shown->name).data,
                selection->earlier_states);
    else
        tp_warn(context, "Showing the last state of each process, and leaving out %zu more: states do not add up",
                selection->earlier_states);
}

// The sides of a comparison with several runs are meant to be of different processes.
static void warn_of_uncertain_processes(const tp_selection *selection, const tp_context *context,
                                        const tp_profile *profile)
{
    size_t dumps = 0;
    tp_string_id first_name = 0;
    bool is_uncertain = false, has_several_names = false;
    for (size_t i = 0; i < profile->inputs.count && selection->base != TP_BASE_COMPARED; i++) {
        const tp_input *input = &profile->inputs.items[i];
        if (!selection->inputs[i].is_on[TP_AFTER] || !(input->process || input->is_process_uncertain))
            continue;
        first_name = dumps++ ? first_name : input->name;
        has_several_names |= input->name != first_name;
        is_uncertain |= input->is_process_uncertain;
    }
    if (has_several_names && is_uncertain)
        tp_warn(context,
                "Adding up %zu dumps that do not tell whether they are of one process; if they are, name only the last",
                dumps);
}

static void warn_of_broken_stacks(const tp_selection *selection, const tp_context *context, const tp_profile *profile)
{
    const tp_input *first = NULL;
    double stacks = 0, broken = 0;
    size_t count = 0;
    for (size_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        if (!input->broken_stack_count || !tp_selection_has_input(selection, i))
            continue;
        first = count++ ? first : input;
        stacks += (double)TP_MAX(input->stack_count, input->broken_stack_count);
        broken += (double)input->broken_stack_count;
    }
    if (first)
        tp_warn(context, "%s%s: %.3g%% of the stacks are broken, so cumulative costs are too low%s%s",
                tp_profile_string(profile, first->name).data, count > 1 ? " and others" : "", 100 * broken / stacks,
                first->broken_stack_remedy ? "; " : "", tp_profile_string(profile, first->broken_stack_remedy).data);
}

tp_error *tp_selection_warn(const tp_selection *selection, const tp_context *context, const tp_profile *profile)
{
    if (selection->earlier_states)
        warn_of_earlier_states(selection, context, profile);
    warn_of_uncertain_processes(selection, context, profile);
    if (selection->is_averaged)
        tp_warn(context, "The sides have different numbers of inputs, so costs are means: of %zu before and %zu after",
                selection->input_counts[TP_BEFORE], selection->input_counts[TP_AFTER]);
    warn_of_broken_stacks(selection, context, profile);
    if (selection->unknown_thread.size)
        TP_TRY(tp_warn_or_fail(context, "tid=%.*s matches no thread; -timeline lists them",
                               TP_STR_ARGS(selection->unknown_thread)));
    else if (selection->threads && selection->input_counts[TP_BEFORE] && !selection->base_has_thread)
        TP_TRY(tp_warn_or_fail(context, "The base has none of the chosen threads, so all their cost counts as new"));
    const char *choice = selection->has_range ? "range of time" : "choice of threads";
    if (selection->untimed_share > negligible_untimed_share)
        TP_TRY(tp_warn_or_fail(context, "The %s leaves out %.3g%% of the cost, which was recorded without times",
                               choice, 100 * selection->untimed_share));
    if (!selection->untimed_inputs)
        return NULL;
    return tp_warn_or_fail(context, "The %s leaves out %zu of the inputs, whose samples have no times", choice,
                           selection->untimed_inputs);
}
