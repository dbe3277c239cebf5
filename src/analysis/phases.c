// SPDX-License-Identifier: Apache-2.0
// phases.c - circular binary segmentation of the cost of the main tasks over time.
// Within a phase, the stretch is found that differs most from the rest of it. It becomes a phase if the difference is
// large, and also far greater than the scatter between steps, which bursts and alternating work make wide.
#include "analysis/phases.h"

#include <math.h>

#include "analysis/owner_paths.h"
#include "analysis/timeline.h"
#include "analysis/view_events.h"
#include "base/sort.h"

enum { MOST_STEPS = 256, LEAST_EVENTS = 10, LEAST_SAMPLES = 5, EVENTS_BETWEEN_CHECKS = 1 << 16 };
// Each of the main tasks has a lane, and all others share one. Past those is a lane for the cost that tells of no work,
// such as a runtime's idling, which never makes a phase.
enum { FOLLOWED = 23, LANES = FOLLOWED + 1, NO_WORK = LANES };

// Shares of the cost that must move between tasks: in any case, if the leader changes, and for a task that appears.
static const double share_moved = 0.5, share_moved_to_new_leader = 0.25, share_of_new_task = 0.2;
static const double least_rate_ratio = 3;
static const double least_gain_over_scatter = 25; // as in an F-test
static const double least_wait_excess = 0.5;      // threads

// The cost in each lane and step.
typedef struct {
    tp_ranked owners[FOLLOWED];
    size_t owner_count;
    uint8_t *lane_of_sample;
    double before[MOST_STEPS + 1][LANES + 1]; // the sums of all earlier steps
    double all_before[MOST_STEPS + 1];        // likewise, of all work
} cost_table;

typedef struct {
    size_t start, end;
} steps;

typedef struct {
    const tp_owners *owners;
    tp_time_range range;
    uint64_t origin, step; // the first step starts at the origin
    size_t step_count;
    size_t last_step; // of the event before, which is mostly that of the next, and spares a division
    cost_table costs, waits;
    double least_cost;       // of a phase that is not idle
    double least_difference; // the cost that it takes to tell a phase apart
    double deviations[MOST_STEPS + 1][LANES];
    steps parts[TP_MOST_PHASES];
    size_t part_count;
} segmenter;

static uint64_t time_of_step(const segmenter *self, size_t step)
{
    return TP_MIN(TP_MAX(self->origin + step * self->step, self->range.start), self->range.end);
}

static double nanos_in(const segmenter *self, steps part)
{
    return (double)(time_of_step(self, part.end) - time_of_step(self, part.start));
}

static double cost_in(const cost_table *table, steps part)
{
    return fmax(table->all_before[part.end] - table->all_before[part.start], 0);
}

static double lane_cost_in(const cost_table *table, steps part, size_t lane)
{
    return fmax(table->before[part.end][lane] - table->before[part.start][lane], 0);
}

// A step is 1, 2 or 5 times a power of ten, so that -time can name its ends.
static void choose_steps(segmenter *self)
{
    self->step = 1;
    for (unsigned i = 0; self->range.end / self->step - self->range.start / self->step >= MOST_STEPS; i++)
        self->step = i % 3 == 1 ? self->step / 2 * 5 : self->step * 2;
    self->origin = self->range.start / self->step * self->step;
    self->step_count = (self->range.end - self->origin - 1) / self->step + 1;
}

static tp_error *choose_lanes(const tp_owners *owners, uint32_t column, tp_arena *arena, cost_table *table)
{
    const tp_view *view = &owners->view;
    TP_AUTO_ARENA scratch = {0};
    double *weights = TP_NEW(&scratch, double, view->sample_count);
    uint32_t *tasks = TP_NEW(&scratch, uint32_t, view->sample_count);
    double *costs = TP_NEW(&scratch, double, owners->items.count);
    uint8_t *lanes = TP_NEW(&scratch, uint8_t, owners->items.count);
    TP_TRY_ALLOC(weights && tasks && costs && lanes &&
                 (table->lane_of_sample = TP_NEW(arena, uint8_t, view->sample_count)));
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_str owner = owners->items.items[owners->charges[i].owner].name;
        bool is_work = !tp_str_is(owner, "[unsampled]") && !tp_str_is(owner, "(idle)");
        table->lane_of_sample[i] = is_work ? FOLLOWED : NO_WORK;
        if (is_work && column != TP_NONE)
            weights[i] = fabs((double)tp_view_values(view, tp_view_sample_at(view, i))[column]);
    }
    TP_TRY(tp_find_tasks(owners, weights, tasks));
    for (size_t i = 0; i < view->sample_count; i++)
        costs[tasks[i]] += weights[i];
    table->owner_count = tp_rank_costs(costs, owners->items.count, table->owners, FOLLOWED);
    memset(lanes, FOLLOWED, owners->items.count);
    for (size_t i = 0; i < table->owner_count; i++)
        lanes[table->owners[i].index] = (uint8_t)i;
    for (size_t i = 0; i < view->sample_count; i++)
        if (table->lane_of_sample[i] != NO_WORK)
            table->lane_of_sample[i] = lanes[tasks[i]];
    return NULL;
}

// Until add_up, row i + 1 of the table holds step i alone.
static inline void add_event(segmenter *self, cost_table *table, const tp_view_event *event, int64_t value, bool lasts)
{
    size_t lane = table->lane_of_sample[event->sample_index];
    uint64_t start = event->times.start;
    if (start - self->origin - self->last_step * self->step >= self->step)
        self->last_step = TP_MIN((start - self->origin) / self->step, self->step_count - 1);
    size_t step = self->last_step;
    for (; lasts && step + 1 < self->step_count && self->origin + (step + 1) * self->step < event->times.end; step++) {
        uint64_t part = time_of_step(self, step + 1) - start;
        table->before[step + 1][lane] += (double)part;
        start += part;
        value -= (int64_t)part;
    }
    table->before[step + 1][lane] += (double)value;
}

static void add_up(cost_table *table, size_t step_count)
{
    for (size_t step = 1; step <= step_count; step++) {
        for (size_t lane = 0; lane < LANES; lane++)
            table->all_before[step] += table->before[step][lane] += table->before[step - 1][lane];
        table->before[step][NO_WORK] += table->before[step - 1][NO_WORK];
    }
}

// The column of blocked time, unless the view shows that itself.
static uint32_t column_of_waits(const tp_view *view)
{
    for (size_t i = 0; i < view->profile.event_kinds.count; i++) {
        const tp_event_kind *kind = &view->profile.event_kinds.items[i];
        if (kind->activity == TP_ACTIVITY_BLOCKED && kind->lasts)
            return tp_event_part_value(kind, (tp_event_part){1, true}, view->column) ? TP_NONE : kind->value_column;
    }
    return TP_NONE;
}

static tp_error *fill_tables(segmenter *self, tp_arena *arena)
{
    const tp_view *view = &self->owners->view;
    uint32_t wait_column = column_of_waits(view);
    TP_TRY(choose_lanes(self->owners, view->column, arena, &self->costs));
    TP_TRY(choose_lanes(self->owners, wait_column, arena, &self->waits));
    TP_AUTO_EVENT_WALK walk = {0};
    TP_TRY(tp_event_walk_start(&walk, view));
    size_t seen = 0, counted = 0, instants = 0;
    double cost_of_instants = 0;
    for (tp_view_event event; tp_event_walk_next(&walk, &event);) {
        if (seen++ % EVENTS_BETWEEN_CHECKS == 0)
            TP_TRY(tp_check_cancelled(view->context));
        const tp_event_kind *kind = event.kind;
        int64_t value = tp_event_part_value(kind, event.part, view->column);
        if (!view->selection.inputs[event.input].is_on[TP_AFTER])
            continue;
        if (value > 0 && self->costs.lane_of_sample[event.sample_index] != NO_WORK) {
            counted++;
            instants += !kind->lasts;
            cost_of_instants += kind->lasts ? 0 : (double)value;
        }
        if (value > 0)
            add_event(self, &self->costs, &event, value, kind->lasts && kind->count_column != view->column);
        else if (kind->activity == TP_ACTIVITY_BLOCKED && kind->lasts && kind->value_column == wait_column)
            add_event(self, &self->waits, &event, event.part.value, true);
    }
    add_up(&self->costs, self->step_count);
    add_up(&self->waits, self->step_count);
    // A few long spans are exact, whereas a few samples are chance.
    double total = self->costs.all_before[self->step_count];
    self->least_cost = fmax(total / 1000, fmin(LEAST_EVENTS * total / (double)TP_MAX(counted, 1), total / 20));
    self->least_difference = fmax(self->least_cost, LEAST_SAMPLES * cost_of_instants / (double)TP_MAX(instants, 1));
    return NULL;
}

// A stretch of a phase, against the rest of that phase.
typedef struct {
    steps inner;
    double gain; // how much of the scatter it explains
    double strength;
} split;

// Shares weigh a step by its cost, and rates by its length.
typedef enum { BY_SHARES, BY_RATE } contrast;

static double weight_of(const segmenter *self, contrast by, steps part)
{
    return by == BY_SHARES ? cost_in(&self->costs, part) : nanos_in(self, part);
}

// Fills `deviations` with the sums of what each step has beyond the phase's mean.
static void find_deviations(segmenter *self, contrast by, steps phase)
{
    const cost_table *costs = &self->costs;
    for (size_t end = phase.start; end <= phase.end; end++) {
        steps so_far = {phase.start, end};
        double part = weight_of(self, by, so_far) / weight_of(self, by, phase);
        if (by == BY_RATE)
            self->deviations[end][0] = cost_in(costs, so_far) - part * cost_in(costs, phase);
        for (size_t lane = 0; by == BY_SHARES && lane < LANES; lane++)
            self->deviations[end][lane] = lane_cost_in(costs, so_far, lane) - part * lane_cost_in(costs, phase, lane);
    }
}

static double squared_deviation(const segmenter *self, contrast by, steps part)
{
    double sum = 0;
    for (size_t lane = 0, lanes = by == BY_RATE ? 1 : TP_MIN(self->costs.owner_count + 1, LANES); lane < lanes;
         lane++) {
        double deviation = self->deviations[part.end][lane] - self->deviations[part.start][lane];
        sum += deviation * deviation;
    }
    return sum;
}

// Whether the inner stretch differs from the rest of the outer one by enough to tell.
static bool differs(const segmenter *self, contrast by, steps inner, steps outer)
{
    const cost_table *costs = &self->costs;
    double within = cost_in(costs, inner), outside = cost_in(costs, outer) - within;
    if (by == BY_RATE) {
        double inner_nanos = nanos_in(self, inner), outer_nanos = nanos_in(self, outer) - inner_nanos;
        double high = fmax(within / inner_nanos, outside / outer_nanos);
        double low = fmin(within / inner_nanos, outside / outer_nanos);
        return high >= least_rate_ratio * low &&
               (high - low) * fmin(inner_nanos, outer_nanos) >= self->least_difference;
    }
    if (fmin(within, outside) < self->least_difference)
        return false;
    double moved = 0, shares[2][LANES];
    bool has_new_task = false;
    for (size_t lane = 0; lane < LANES; lane++) {
        double cost = lane_cost_in(costs, inner, lane);
        double a = shares[0][lane] = cost / within;
        double b = shares[1][lane] = (lane_cost_in(costs, outer, lane) - cost) / outside;
        moved += fmax(a - b, 0);
        has_new_task |= fmax(a, b) >= fmax(share_of_new_task, 10 * fmin(a, b)) &&
                        (a > b ? a * within : b * outside) >= 3 * self->least_difference;
    }
    tp_ranked leaders[2] = {0};
    tp_rank_costs(shares[0], FOLLOWED, &leaders[0], 1);
    tp_rank_costs(shares[1], FOLLOWED, &leaders[1], 1);
    return has_new_task || moved >= (leaders[0].index == leaders[1].index ? share_moved : share_moved_to_new_leader);
}

// The step in which one phase gives way to the next has some of both, and must not become a phase.
static bool leaves_sliver(steps inner, steps phase)
{
    bool is_at_edge = inner.start == phase.start || inner.end == phase.end;
    return inner.start == phase.start + 1 || inner.end + 1 == phase.end || (is_at_edge && inner.end == inner.start + 1);
}

// Its strength is 0 if the phase is all alike.
static split find_split(segmenter *self, contrast by, steps phase)
{
    split best = {0};
    double whole = weight_of(self, by, phase), scatter = 0, weighed_steps = 0;
    if (!(whole > 0))
        return best;
    find_deviations(self, by, phase);
    for (size_t start = phase.start; start < phase.end; start++) {
        steps one = {start, start + 1};
        if (!(weight_of(self, by, one) > 0))
            continue;
        scatter += squared_deviation(self, by, one) / weight_of(self, by, one);
        weighed_steps++;
        for (steps inner = one; inner.end <= phase.end; inner.end++) {
            double weight = weight_of(self, by, inner), rest = whole - weight;
            if (rest <= whole * 1e-9 || leaves_sliver(inner, phase))
                continue;
            double gain = squared_deviation(self, by, inner) * whole / (weight * rest);
            if (gain > best.gain)
                best = (split){.inner = inner, .gain = gain};
        }
    }
    bool stands_out = best.gain * (weighed_steps - 2) > least_gain_over_scatter * fmax(scatter - best.gain, 0);
    if (best.gain > 0 && stands_out && differs(self, by, best.inner, phase))
        best.strength = best.gain / scatter * nanos_in(self, phase);
    return best;
}

static split best_split(segmenter *self, steps phase)
{
    split by_shares = find_split(self, BY_SHARES, phase), by_rate = find_split(self, BY_RATE, phase);
    return by_shares.strength >= by_rate.strength ? by_shares : by_rate;
}

static int compare_starts(const void *left, const void *right, void *unused)
{
    (void)unused;
    return TP_COMPARE(((const steps *)left)->start, ((const steps *)right)->start);
}

static void split_parts(segmenter *self)
{
    self->parts[self->part_count++] = (steps){0, self->step_count};
    split splits[TP_MOST_PHASES] = {best_split(self, self->parts[0])};
    while (self->part_count + 2 <= TP_MOST_PHASES) {
        size_t chosen = 0;
        for (size_t i = 1; i < self->part_count; i++)
            chosen = splits[i].strength > splits[chosen].strength ? i : chosen;
        if (!(splits[chosen].strength > 0))
            break;
        steps whole = self->parts[chosen], inner = splits[chosen].inner;
        steps pieces[] = {inner, {whole.start, inner.start}, {inner.end, whole.end}};
        for (size_t i = 0; i < TP_COUNT_OF(pieces); i++) {
            if (pieces[i].start == pieces[i].end)
                continue;
            size_t place = i ? self->part_count++ : chosen;
            self->parts[place] = pieces[i];
            splits[place] = best_split(self, pieces[i]);
        }
    }
    tp_sort(self->parts, self->part_count, sizeof *self->parts, compare_starts, NULL);
}

// Two neighbours that came from different splits may be alike.
static void join_alike_parts(segmenter *self)
{
    size_t kept = 1;
    for (size_t i = 1; i < self->part_count; i++) {
        steps *last = &self->parts[kept - 1], next = self->parts[i], both = {last->start, next.end};
        if (differs(self, BY_SHARES, next, both) || differs(self, BY_RATE, next, both))
            self->parts[kept++] = next;
        else
            *last = both;
    }
    self->part_count = kept;
}

static double excess_in(const segmenter *self, const cost_table *table, steps part, size_t lane)
{
    steps all = {0, self->step_count};
    double cost = lane_cost_in(table, part, lane), nanos = nanos_in(self, part), rest = nanos_in(self, all) - nanos;
    return rest > 0 ? fmax(cost - (lane_cost_in(table, all, lane) - cost) * nanos / rest, 0) : 0;
}

static tp_phase describe(const segmenter *self, steps part)
{
    tp_phase phase = {.range = {time_of_step(self, part.start), time_of_step(self, part.end)},
                      .cost = cost_in(&self->costs, part) + lane_cost_in(&self->costs, part, NO_WORK),
                      .wait = {TP_NONE, 0}};
    double costs[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        costs[lane] = lane_cost_in(&self->costs, part, lane);
        phase.excess += excess_in(self, &self->costs, part, lane);
    }
    phase.is_idle = cost_in(&self->costs, part) < self->least_cost;
    if (!phase.is_idle)
        phase.leader_count = tp_rank_costs(costs, self->costs.owner_count, phase.leaders, TP_PHASE_LEADERS);
    for (size_t i = 0; i < phase.leader_count; i++)
        phase.leaders[i].index = self->costs.owners[phase.leaders[i].index].index;
    // Some thread always waits, so a wait is told only where it may explain a lull.
    steps all = {0, self->step_count};
    bool is_lull =
        2 * cost_in(&self->costs, part) * nanos_in(self, all) <= cost_in(&self->costs, all) * nanos_in(self, part);
    for (size_t lane = 0; is_lull && lane < self->waits.owner_count; lane++) {
        double excess = excess_in(self, &self->waits, part, lane);
        double least = fmax(least_wait_excess * nanos_in(self, part), lane_cost_in(&self->waits, part, lane) / 2);
        if (excess > phase.wait.cost && excess >= least)
            phase.wait = (tp_ranked){self->waits.owners[lane].index, excess};
    }
    return phase;
}

tp_error *tp_find_phases(const tp_owners *owners, tp_phases *phases)
{
    *phases = (tp_phases){0};
    TP_AUTO_ARENA arena = {0};
    segmenter *self = TP_NEW(&arena, segmenter, 1);
    TP_TRY_ALLOC(self);
    self->owners = owners;
    self->range = tp_view_times(&owners->view);
    choose_steps(self);
    TP_TRY(fill_tables(self, &arena));
    if (!(self->least_cost > 0))
        return NULL;
    split_parts(self);
    join_alike_parts(self);
    phases->step_nanos = self->step;
    for (; phases->count < self->part_count; phases->count++)
        phases->items[phases->count] = describe(self, self->parts[phases->count]);
    return NULL;
}
