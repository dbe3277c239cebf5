// SPDX-License-Identifier: Apache-2.0
// timeline.c - sums each thread's events, joins the threads into tracks, and fills the cells of the busiest.
#include "analysis/timeline.h"

#include <math.h>

#include "base/path.h"
#include "base/sort.h"

enum { LEAST_FOLDED = 4, EVENTS_BETWEEN_CHECKS = 1 << 16 };

typedef struct {
    const tp_view *view;
    tp_timeline *timeline;
    tp_event_walk walk;
    tp_kind_use *uses;
    // These two are by slot: 0 for the events without a thread, and then one for each of the profile's threads.
    tp_timeline_cell *totals;
    uint32_t *track_of_slot;
    size_t events;
    double samples, sampled_nanos; // of the events that stand for some time without telling when it passed
    tp_arena arena;
} timeline_builder;

static void free_builder(timeline_builder *self)
{
    tp_event_walk_free(&self->walk);
    tp_arena_release(&self->arena);
}

static bool is_shown_and_timed(const tp_view *view, size_t input)
{
    return view->selection.inputs[input].is_on[TP_AFTER] && view->profile.inputs.items[input].event_count;
}

bool tp_view_has_times(const tp_view *view)
{
    for (size_t i = 0; i < view->profile.inputs.count; i++)
        if (is_shown_and_timed(view, i))
            return true;
    return false;
}

tp_time_range tp_view_times(const tp_view *view)
{
    uint64_t start = TP_MIN(view->selection.range.start, INT64_MAX - 1), end = 0;
    for (uint32_t i = 0; i < view->profile.inputs.count; i++)
        if (is_shown_and_timed(view, i))
            end = TP_MAX(end, tp_selection_input_times(&view->selection, &view->profile, i).end);
    end = TP_MIN(TP_MIN(end, view->selection.range.end), INT64_MAX);
    return (tp_time_range){start, TP_MAX(end, start + 1)};
}

// The next event that counts, with its use; NULL at the end.
static inline const tp_kind_use *next_event(timeline_builder *self, tp_view_event *event)
{
    while (tp_event_walk_next(&self->walk, event)) {
        const tp_kind_use *use = tp_use_of_event(self->view, self->uses, event);
        if (use)
            return use;
    }
    return NULL;
}

static tp_error *sum_threads(timeline_builder *self)
{
    tp_view_event event;
    for (const tp_kind_use *use; (use = next_event(self, &event));) {
        if (self->events++ % EVENTS_BETWEEN_CHECKS == 0)
            TP_TRY(tp_check_cancelled(self->view->context));
        double amount = (double)event.part.value * use->factor;
        self->totals[event.event->thread + 1].amounts[use->activity] += amount;
        if (!event.kind->lasts && self->timeline->measures[use->activity].is_time) {
            self->samples++;
            self->sampled_nanos += amount;
        }
    }
    return NULL;
}

static void add_cell(tp_timeline_cell *sum, tp_timeline_cell more)
{
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        sum->amounts[i] += more.amounts[i];
}

// A thread that has events, as a track of its own.
typedef struct {
    tp_track track;
    uint32_t slot;
} lone_thread;

// A process's first thread often shares its name with its workers, though not its work.
static int compare_families(const tp_track *a, const tp_track *b)
{
    int order = tp_str_compare(tp_str_without_final_digits(a->name), tp_str_without_final_digits(b->name));
    order = order ? order : TP_COMPARE(b->pid == b->tid, a->pid == a->tid);
    return order || a->pid == a->tid ? order : tp_str_compare(a->process_name, b->process_name);
}

static int compare_identities(const tp_track *a, const tp_track *b)
{
    int order = TP_COMPARE(a->pid, b->pid);
    order = order ? order : TP_COMPARE(a->tid, b->tid);
    order = order ? order : TP_COMPARE(a->input, b->input);
    return order ? order : tp_str_compare(a->name, b->name);
}

static int compare_lone_threads(const void *left, const void *right, void *unused)
{
    (void)unused;
    const lone_thread *a = left, *b = right;
    int order = compare_families(&a->track, &b->track);
    order = order ? order : compare_identities(&a->track, &b->track);
    return order ? order : TP_COMPARE(a->slot, b->slot);
}

tp_str tp_thread_name(const tp_profile *profile, uint32_t index)
{
    tp_thread thread = index == TP_NONE ? (tp_thread){0} : profile->threads.items[index];
    if (thread.name || thread.process_name || tp_thread_id_of(profile, index).input == TP_NONE)
        return tp_profile_string(profile, thread.name ? thread.name : thread.process_name);
    return tp_last_component(tp_profile_string(profile, profile->inputs.items[thread.input].name));
}

// A thread that changes its name, as on exec, is listed under each, and counted once.
static tp_error *list_threads(timeline_builder *self, bool folds_threads, lone_thread *threads, size_t *count)
{
    const tp_profile *profile = &self->view->profile;
    TP_AUTO_FREE tp_map pids = {0};
    TP_AUTO_FREE tp_map tids = {0};
    for (uint32_t slot = 0; slot <= profile->threads.count; slot++) {
        const double *amounts = self->totals[slot].amounts;
        if (amounts[TP_ACTIVITY_RUNNING] + amounts[TP_ACTIVITY_BLOCKED] + amounts[TP_ACTIVITY_RUNNABLE] == 0)
            continue;
        tp_thread thread = slot ? profile->threads.items[slot - 1] : (tp_thread){0};
        tp_track track = {.name = tp_profile_string(profile, thread.name ? thread.name : thread.process_name),
                          .process_name = tp_profile_string(profile, thread.process_name),
                          .pid = thread.pid,
                          .tid = thread.tid,
                          .input = folds_threads ? TP_NONE : tp_thread_id_of(profile, slot - 1).input,
                          .total = self->totals[slot]};
        track.name = folds_threads ? track.name : tp_thread_name(profile, slot - 1);
        threads[(*count)++] = (lone_thread){track, slot};
        uint64_t identity = tp_hash_mix(tp_hash_mix(0, (uint64_t)thread.pid), (uint64_t)thread.tid);
        identity = tp_hash_mix(identity, track.input);
        TP_TRY_ALLOC(tp_map_put(&pids, (uint64_t)thread.pid, 0) &&
                     tp_map_put(&tids, thread.tid ? identity : tp_hash_mix(identity, thread.name), 0));
    }
    self->timeline->process_count = pids.count;
    self->timeline->thread_count = tids.count;
    tp_sort(threads, *count, sizeof *threads, compare_lone_threads, NULL);
    return NULL;
}

// Several inputs may have the same thread.
static bool is_new_thread(const lone_thread *family, size_t index)
{
    return index == 0 || compare_identities(&family[index].track, &family[index - 1].track) != 0;
}

static tp_error *add_family(timeline_builder *self, const lone_thread *family, size_t count, bool may_fold)
{
    tp_timeline *timeline = self->timeline;
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        distinct += is_new_thread(family, i);
    for (size_t i = 0; i < count; i++) {
        const tp_track *thread = &family[i].track;
        if (may_fold && distinct >= LEAST_FOLDED ? i == 0 : is_new_thread(family, i))
            TP_TRY_ALLOC(tp_vec_push(&timeline->tracks, *thread));
        else
            add_cell(&timeline->tracks.items[timeline->tracks.count - 1].total, thread->total);
        tp_track *track = &timeline->tracks.items[timeline->tracks.count - 1];
        track->thread_count += is_new_thread(family, i);
        track->is_stem |= !tp_str_equal(thread->name, track->name);
        track->name = track->is_stem ? tp_str_without_final_digits(thread->name) : track->name;
        self->track_of_slot[family[i].slot] = (uint32_t)timeline->tracks.count - 1;
    }
    return NULL;
}

static tp_error *make_tracks(timeline_builder *self, bool folds_threads)
{
    lone_thread *threads = TP_NEW(&self->arena, lone_thread, self->view->profile.threads.count + 1);
    size_t count = 0;
    TP_TRY_ALLOC(threads);
    TP_TRY(list_threads(self, folds_threads, threads, &count));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_families(&threads[first].track, &threads[end].track) == 0)
            end++;
        TP_TRY(add_family(self, threads + first, end - first, folds_threads));
    }
    return NULL;
}

static int compare_busyness(const void *left, const void *right, void *shared)
{
    const tp_track *tracks = shared;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        if (tracks[a].total.amounts[i] != tracks[b].total.amounts[i])
            return TP_COMPARE(tracks[b].total.amounts[i], tracks[a].total.amounts[i]);
    return TP_COMPARE(a, b);
}

static tp_error *keep_busiest(timeline_builder *self, size_t most_tracks)
{
    tp_timeline *timeline = self->timeline;
    size_t count = timeline->tracks.count;
    tp_track *unsorted = tp_arena_copy(&self->arena, timeline->tracks.items, count, sizeof *unsorted);
    uint32_t *order = TP_NEW(&self->arena, uint32_t, count), *ranks = TP_NEW(&self->arena, uint32_t, count + 1);
    TP_TRY_ALLOC(unsorted && order && ranks);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    tp_sort(order, count, sizeof *order, compare_busyness, unsorted);
    for (uint32_t i = 0; i < count; i++) {
        timeline->tracks.items[i] = unsorted[order[i]];
        ranks[order[i]] = i;
    }
    for (size_t slot = 0; slot <= self->view->profile.threads.count; slot++)
        self->track_of_slot[slot] = ranks[self->track_of_slot[slot]];
    timeline->tracks.count = most_tracks ? TP_MIN(count, most_tracks) : count;
    timeline->dropped_tracks = count - timeline->tracks.count;
    return NULL;
}

// A sample of time is spread over as long a time as it stands for.
static void add_to_cells(const tp_timeline *timeline, tp_timeline_cell *cells, const tp_view_event *event,
                         const tp_kind_use *use)
{
    double amount = (double)event->part.value * use->factor, step = timeline->step_nanos;
    double start = (double)(event->times.start - timeline->range.start);
    size_t last = timeline->cell_count - 1, at = (size_t)TP_MIN(start / step, (double)last);
    for (; timeline->measures[use->activity].is_time && at < last && start + amount > (double)(at + 1) * step; at++) {
        double part = (double)(at + 1) * step - start;
        cells[at].amounts[use->activity] += part;
        start += part;
        amount -= part;
    }
    cells[at].amounts[use->activity] += amount;
}

// Where the amounts are not times, nothing tells what a busy thread would have, so the greatest amount stands in.
static void find_full_cells(tp_timeline *timeline)
{
    tp_track *tracks = timeline->tracks.items;
    for (size_t activity = 0; activity < TP_TRACKED_ACTIVITIES; activity++) {
        bool is_time = timeline->measures[activity].is_time;
        double of_one_thread = is_time ? timeline->step_nanos : 0;
        for (size_t i = 0; i < timeline->tracks.count; i++) {
            double *peak = &tracks[i].full.amounts[activity];
            for (size_t at = 0; at < timeline->cell_count; at++)
                *peak = fmax(*peak, tracks[i].cells[at].amounts[activity]);
            if (is_time)
                *peak = fmin(*peak, timeline->step_nanos * (double)tracks[i].thread_count);
            else
                of_one_thread = fmax(of_one_thread, *peak / (double)tracks[i].thread_count);
        }
        for (size_t i = 0; i < timeline->tracks.count; i++)
            tracks[i].full.amounts[activity] = fmax(tracks[i].full.amounts[activity], of_one_thread);
    }
}

static tp_error *fill_cells(timeline_builder *self, size_t most_cells)
{
    tp_timeline *timeline = self->timeline;
    double length = (double)(timeline->range.end - timeline->range.start);
    double shortest_step = self->samples ? fmax(self->sampled_nanos / self->samples, 1) : 1;
    timeline->cell_count = (size_t)fmax(fmin((double)most_cells, length / shortest_step), 1);
    timeline->step_nanos = length / (double)timeline->cell_count;
    for (size_t i = 0; i < timeline->tracks.count; i++)
        TP_TRY_ALLOC(timeline->tracks.items[i].cells =
                         TP_NEW(&timeline->arena, tp_timeline_cell, timeline->cell_count));
    tp_view_event event;
    size_t seen = 0;
    for (const tp_kind_use *use; (use = next_event(self, &event));) {
        if (seen++ % EVENTS_BETWEEN_CHECKS == 0)
            TP_TRY(tp_check_cancelled(self->view->context));
        uint32_t track = self->track_of_slot[event.event->thread + 1];
        if (track < timeline->tracks.count)
            add_to_cells(timeline, timeline->tracks.items[track].cells, &event, use);
    }
    find_full_cells(timeline);
    return NULL;
}

tp_error *tp_timeline_build(tp_timeline *timeline, const tp_view *view, tp_timeline_options options)
{
    *timeline = (tp_timeline){.range = tp_view_times(view)};
    if (!tp_view_has_times(view))
        return tp_error_new(TP_ERR_USAGE, "a timeline needs the times of samples, and this profile has none. "
                                          "trueprof record keeps them; for a series of profiles, use -trend");
    size_t slots = view->profile.threads.count + 1;
    TP_CLEANUP(free_builder) timeline_builder self = {.view = view, .timeline = timeline};
    self.uses = TP_NEW(&self.arena, tp_kind_use, view->profile.event_kinds.count);
    self.totals = TP_NEW(&self.arena, tp_timeline_cell, slots);
    self.track_of_slot = TP_NEW(&self.arena, uint32_t, slots);
    TP_TRY_ALLOC(self.uses && self.totals && self.track_of_slot);
    tp_choose_activity_measures(view, timeline->measures, self.uses);
    TP_TRY(tp_event_walk_start(&self.walk, view));
    TP_TRY(sum_threads(&self));
    TP_TRY(make_tracks(&self, options.folds_threads));
    TP_TRY(keep_busiest(&self, options.most_tracks));
    return options.most_cells ? fill_cells(&self, options.most_cells) : NULL;
}

void tp_timeline_free(tp_timeline *timeline)
{
    tp_vec_free(&timeline->tracks);
    tp_arena_release(&timeline->arena);
}
