// SPDX-License-Identifier: Apache-2.0
// chart.c - picks a thread, and turns its events into slices of time that follow one another.
#include "analysis/flame/chart.h"

#include <math.h>

#include "analysis/flame/frames.h"
#include "analysis/timeline.h"
#include "base/sort.h"

enum {
    EVENTS_BETWEEN_CHECKS = 1 << 16,
    EVENTS_FOR_INTERVAL = 1 << 14,
    // A sample reaches to the next event if that starts within this many times its length.
    STRETCHED_LENGTHS = 2,
    // A frame counts as staying on the stack through a silence of at most this many intervals of sampling.
    BRIDGED_INTERVALS = 3,
    // Without two samples on one thread, a sample gets this part of the range.
    LONE_SAMPLES_IN_RANGE = 1000,
};

typedef struct {
    tp_chart *chart;
    tp_view view; // its stacks refer to the flame's frames
    tp_event_walk walk;
    tp_kind_use *uses;
    uint32_t *stack_of_sample; // by index in the view; plus one
    tp_u32_vec scratch;
    tp_arena arena;
} chart_builder;

static void free_builder(chart_builder *self)
{
    tp_event_walk_free(&self->walk);
    tp_vec_free(&self->scratch);
    tp_arena_release(&self->arena);
}

typedef struct {
    double of[TP_TRACKED_ACTIVITIES];
} busyness;

static bool is_busier(const busyness *a, const busyness *b)
{
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        if (a->of[i] != b->of[i])
            return a->of[i] > b->of[i];
    return false;
}

// Leaves *thread as it is unless the view has a thread with that id.
static tp_error *find_wanted(const chart_builder *self, const char *wanted, uint32_t *thread)
{
    const tp_profile *profile = &self->view.profile;
    TP_AUTO_BUFFER id = {0};
    for (uint32_t i = 0; *wanted && i < profile->threads.count; i++) {
        id.size = 0;
        tp_put_thread_id(&id, tp_thread_id_of(profile, i));
        TP_TRY(tp_buffer_finish(&id));
        if (tp_str_is(tp_buffer_str(&id), wanted) && tp_selection_has_thread(&self->view.selection, i))
            *thread = i;
    }
    return NULL;
}

// A slot is 0 for the events without a thread, and one more than its index for a thread.
static tp_error *find_busiest(chart_builder *self, uint32_t *thread)
{
    size_t slots = self->view.profile.threads.count + 1, seen = 0;
    busyness *totals = TP_NEW(&self->arena, busyness, slots);
    TP_TRY_ALLOC(totals);
    for (tp_view_event event; tp_event_walk_next(&self->walk, &event);) {
        if (seen++ % EVENTS_BETWEEN_CHECKS == 0)
            TP_TRY(tp_check_cancelled(self->view.context));
        const tp_kind_use *use = tp_use_of_event(&self->view, self->uses, &event);
        if (use)
            totals[event.event->thread + 1].of[use->activity] += (double)event.part.value * use->factor;
    }
    uint32_t best = 0;
    for (uint32_t slot = 1; slot < slots; slot++)
        best = is_busier(&totals[slot], &totals[best]) ? slot : best;
    *thread = best - 1;
    return NULL;
}

static tp_error *find_stack(chart_builder *self, size_t sample_index, uint32_t *stack)
{
    tp_chart *chart = self->chart;
    if (!self->stack_of_sample[sample_index]) {
        TP_TRY_ALLOC(tp_view_stack(&self->view, tp_view_sample_at(&self->view, sample_index), &self->scratch));
        tp_chart_stack added = {.first = chart->references.count, .depth = (uint32_t)self->scratch.count};
        TP_TRY_ALLOC(tp_vec_push(&chart->stacks, added) && tp_vec_reserve(&chart->references, added.depth + 1));
        for (size_t i = added.depth; i-- > 0;)
            chart->references.items[chart->references.count++] = self->scratch.items[i];
        self->stack_of_sample[sample_index] = (uint32_t)chart->stacks.count;
    }
    *stack = self->stack_of_sample[sample_index] - 1;
    return NULL;
}

static tp_error *too_large(void)
{
    return tp_error_new(TP_ERR_LIMIT, "the events of the thread add up to more than 64 bits hold");
}

// The slices get their starts and amounts. The sums of all amounts and of all values fit, so no later sum overflows.
static tp_error *collect_slices(chart_builder *self)
{
    tp_chart *chart = self->chart;
    const tp_view *view = &self->view;
    size_t seen = 0;
    double magnitudes = 0, amounts = 0;
    for (tp_view_event event; tp_event_walk_next(&self->walk, &event);) {
        if (!view->selection.inputs[event.input].is_on[TP_AFTER])
            continue;
        if (seen++ % EVENTS_BETWEEN_CHECKS == 0)
            TP_TRY(tp_check_cancelled(view->context));
        const tp_kind_use *use = tp_use_of_event(view, self->uses, &event);
        int64_t value = tp_event_part_value(event.kind, event.part, view->column);
        double amount = use ? (double)event.part.value * use->factor : 0;
        if ((magnitudes += fabs((double)value)) >= 0x1p62 || (amounts += amount) >= 0x1p62)
            return too_large();
        uint32_t stack;
        TP_TRY(find_stack(self, event.sample_index, &stack));
        chart->stacks.items[stack].value += value;
        if (use)
            TP_TRY_ALLOC(tp_vec_push(&chart->slices, (tp_chart_slice){.start = event.times.start - chart->range.start,
                                                                      .amount = llround(amount),
                                                                      .stack = stack,
                                                                      .activity = (uint8_t)use->activity,
                                                                      .lasts = event.kind->lasts}));
    }
    bool is_sorted = true;
    for (size_t i = 1; is_sorted && i < chart->slices.count; i++)
        is_sorted = chart->slices.items[i - 1].start <= chart->slices.items[i].start;
    TP_TRY_ALLOC(is_sorted || tp_sort_by_key(chart->slices.items, chart->slices.count, sizeof *chart->slices.items));
    return NULL;
}

// Collects the slices of the chart's thread, by narrowing the walk to it for a while.
static tp_error *collect_thread(chart_builder *self)
{
    const tp_profile *profile = &self->view.profile;
    tp_selection *selection = &self->view.selection;
    bool *is_charted = TP_NEW(&self->arena, bool, profile->threads.count + 1);
    TP_TRY_ALLOC(is_charted);
    tp_thread_id charted = tp_thread_id_of(profile, self->chart->thread);
    for (uint32_t slot = 0; slot <= profile->threads.count; slot++)
        is_charted[slot] = tp_selection_has_thread(selection, slot - 1) &&
                           tp_thread_id_compare(tp_thread_id_of(profile, slot - 1), charted) == 0;
    self->chart->stacks.count = self->chart->references.count = 0;
    memset(self->stack_of_sample, 0, self->view.sample_count * sizeof *self->stack_of_sample);
    const bool *chosen = selection->threads;
    selection->threads = is_charted;
    TP_TRY(collect_slices(self));
    selection->threads = chosen;
    return NULL;
}

// The median time that a sample stands for, or where that is not known, from one sample of a thread to its next.
// Filters play no part. It is 0 without such samples.
static tp_error *find_interval(chart_builder *self, uint64_t *interval)
{
    const tp_profile *profile = &self->view.profile;
    const tp_event **last = TP_NEW(&self->arena, const tp_event *, profile->threads.count + 1);
    uint64_t *gaps = TP_NEW(&self->arena, uint64_t, TP_MIN(profile->events.count, EVENTS_FOR_INTERVAL));
    TP_TRY_ALLOC(last && gaps);
    size_t count = 0;
    for (size_t i = 0; i < profile->events.count && count < EVENTS_FOR_INTERVAL; i++) {
        const tp_event *event = &profile->events.items[i], **previous = &last[event->thread + 1];
        if (self->uses[event->kind].activity == TP_ACTIVITY_OTHER || profile->event_kinds.items[event->kind].lasts)
            continue;
        const tp_kind_use *use = &self->uses[event->kind];
        if (self->chart->measures[use->activity].is_time)
            gaps[count++] = (uint64_t)fmin(fmax((double)event->value * use->factor, 0), 0x1p62);
        else if (*previous && (*previous)->time_nanos < event->time_nanos)
            gaps[count++] = (uint64_t)event->time_nanos - (uint64_t)(*previous)->time_nanos;
        *previous = event;
    }
    TP_TRY_ALLOC(tp_sort_by_key(gaps, count, sizeof *gaps));
    *interval = count ? TP_MIN(gaps[count / 2], INT64_MAX / BRIDGED_INTERVALS) : 0;
    return NULL;
}

static void find_shared_frames(const tp_chart *chart, tp_chart_slice *slice)
{
    tp_chart_stack old = chart->stacks.items[slice[-1].stack], new = chart->stacks.items[slice->stack];
    const uint32_t *a = chart->references.items + old.first, *b = chart->references.items + new.first;
    const tp_flame_frame *frames = chart->flame->frames.items;
    uint32_t most = TP_MIN(TP_MIN(old.depth, new.depth), TP_FLAME_MAX_ROWS), same = a == b ? most : 0;
    while (same < most && tp_ref_frame(a[same]) == tp_ref_frame(b[same]))
        same++;
    slice->same_variants = (uint16_t)same;
    while (same < most && frames[tp_ref_frame(a[same])].merged == frames[tp_ref_frame(b[same])].merged)
        same++;
    slice->same_frames = (uint16_t)same;
}

static uint32_t outermost_frame(const tp_chart *chart, const tp_chart_slice *slice)
{
    tp_chart_stack stack = chart->stacks.items[slice->stack];
    return stack.depth ? tp_ref_frame(chart->references.items[stack.first]) : TP_NONE;
}

// A recorder may note a run that was too short to be sampled, and so has no real stack. Drawing it would cut every
// caller in two, so it becomes a silence.
static void drop_unsampled_runs(tp_chart *chart, uint64_t interval)
{
    tp_chart_slice *slices = chart->slices.items;
    size_t kept = 0;
    for (size_t i = 0; i < chart->slices.count; i++) {
        tp_chart_slice slice = slices[i];
        bool is_short_run = slice.lasts && slice.activity == TP_ACTIVITY_RUNNING && (uint64_t)slice.amount <= interval;
        uint32_t caller = is_short_run && kept ? outermost_frame(chart, &slices[kept - 1]) : TP_NONE;
        if (caller != TP_NONE && caller != outermost_frame(chart, &slice) && i + 1 < chart->slices.count &&
            caller == outermost_frame(chart, &slices[i + 1]))
            chart->unsampled += slice.amount;
        else
            slices[kept++] = slice;
    }
    chart->slices.count = kept;
}

// An event that lasts keeps its time. A sample reaches to the next event if that comes soon, and otherwise is as long
// as the time that it stands for.
static void place_slices(tp_chart *chart, uint64_t interval)
{
    uint64_t length = chart->range.end - chart->range.start, taken = 0;
    uint64_t of_sample = interval ? interval : length / LONE_SAMPLES_IN_RANGE + 1;
    tp_chart_slice *slices = chart->slices.items;
    for (size_t i = 0; i < chart->slices.count; i++) {
        tp_chart_slice *slice = &slices[i];
        uint64_t start = TP_MIN(slice->start, length);
        uint64_t size = chart->measures[slice->activity].is_time ? (uint64_t)slice->amount : of_sample;
        uint64_t end = start + size, next = i + 1 < chart->slices.count ? slice[1].start : UINT64_MAX;
        if (!slice->lasts && next - start <= STRETCHED_LENGTHS * size)
            end = next;
        slice->start = TP_MAX(start, taken);
        slice->end = TP_MAX(TP_MIN(end, length), slice->start);
        if (i > 0 && slice->start - taken <= BRIDGED_INTERVALS * interval)
            find_shared_frames(chart, slice);
        taken = slice->end;
    }
}

tp_error *tp_chart_build(tp_chart *chart, tp_flame *flame, const tp_view *view, const char *wanted)
{
    *flame = (tp_flame){.view = view};
    *chart = (tp_chart){.flame = flame, .range = tp_view_times(view), .thread = TP_NONE};
    TP_TRY(tp_view_totals(view, &flame->totals));
    TP_AUTO_STACK_TABLE table = {0};
    TP_TRY(tp_flame_add_frames(flame, &table));
    TP_CLEANUP(free_builder) chart_builder self = {.chart = chart, .view = *view};
    self.view.stacks = table;
    self.uses = TP_NEW(&self.arena, tp_kind_use, view->profile.event_kinds.count);
    self.stack_of_sample = TP_NEW(&self.arena, uint32_t, view->sample_count);
    TP_TRY_ALLOC(self.uses && self.stack_of_sample);
    tp_choose_activity_measures(view, chart->measures, self.uses);
    TP_TRY(tp_event_walk_start(&self.walk, &self.view));
    TP_TRY(find_wanted(&self, wanted, &chart->thread));
    if (chart->thread != TP_NONE)
        TP_TRY(collect_thread(&self));
    if (!chart->slices.count) {
        TP_TRY(find_busiest(&self, &chart->thread));
        TP_TRY(collect_thread(&self));
    }
    uint64_t interval;
    TP_TRY(find_interval(&self, &interval));
    drop_unsampled_runs(chart, interval);
    place_slices(chart, interval);
    return NULL;
}

void tp_chart_free(tp_chart *chart)
{
    tp_vec_free(&chart->slices);
    tp_vec_free(&chart->stacks);
    tp_vec_free(&chart->references);
}

tp_error *tp_chart_count_matches(const tp_chart *chart, const bool *selected, tp_flame_matches *matches)
{
    *matches = (tp_flame_matches){.frames = calloc(chart->flame->frames.count, sizeof(bool))};
    TP_TRY_ALLOC(matches->frames);
    for (size_t i = 0; i < chart->stacks.count; i++) {
        tp_chart_stack stack = chart->stacks.items[i];
        bool holds_match = false;
        for (size_t at = stack.first; at < stack.first + stack.depth; at++) {
            uint32_t frame = tp_ref_frame(chart->references.items[at]);
            if (!selected[frame])
                continue;
            bool *seen = &matches->frames[chart->flame->frames.items[frame].merged];
            matches->frame_count += !*seen;
            holds_match = *seen = true;
        }
        matches->cost.after += holds_match ? stack.value : 0;
    }
    return NULL;
}
