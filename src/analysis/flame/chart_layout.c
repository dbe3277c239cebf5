// SPDX-License-Identifier: Apache-2.0
// chart_layout.c - sweeps over a chart's slices once. The frames that enter the stack together are one record until
// they leave it, so a slice costs the same however deep its stack is, unless its boxes are wide enough to see.
#include "analysis/flame/chart.h"

#include "base/sort.h"

// Frames that have been on the stack since the same slice. Levels count from the outermost frame.
typedef struct {
    uint32_t first_level, end_level;
    uint64_t start;
    tp_chart_amounts earlier; // the sums of the slices before
} entry;

// Neighbours that were too narrow. It becomes a box only if their caller turns out wide enough.
typedef struct {
    uint32_t members;
    bool matches;
    uint64_t start, end, widest;
    tp_chart_amounts amounts;
} group;

typedef struct {
    const tp_chart *chart;
    tp_flame_options options;
    tp_chart_layout *layout;
    uint64_t length, from, to; // of the range, and its part that is in sight
    uint64_t narrowest, narrowest_out_of_sight;
    tp_chart_amounts sums; // of the slices so far
    entry entries[TP_FLAME_MAX_ROWS];
    size_t entry_count;
    group groups[TP_FLAME_MAX_ROWS + 1]; // by level
} sweep;

static bool is_wide(const sweep *self, uint64_t start, uint64_t end)
{
    return end - start >= (start < self->to && end > self->from ? self->narrowest : self->narrowest_out_of_sight);
}

static const uint32_t *stack_of(const sweep *self, const tp_chart_slice *slice)
{
    return self->chart->references.items + self->chart->stacks.items[slice->stack].first;
}

static uint32_t shown_frame(const sweep *self, uint32_t reference)
{
    const tp_flame_frame *frame = &self->chart->flame->frames.items[tp_ref_frame(reference)];
    return self->options.opened && self->options.opened[frame->merged] ? frame->opened : frame->merged;
}

static bool is_match(const sweep *self, uint32_t reference)
{
    return self->options.matches && self->options.matches[tp_ref_frame(reference)];
}

static tp_error *add_box(sweep *self, tp_flame_box box, tp_chart_amounts amounts)
{
    TP_TRY_ALLOC(tp_vec_push(&self->layout->flame.boxes, box) && tp_vec_push(&self->layout->amounts, amounts));
    return NULL;
}

// `limit` is where the room for it ends.
static tp_error *end_group(sweep *self, uint32_t level, uint64_t limit)
{
    group ended = self->groups[level];
    if (!ended.members)
        return NULL;
    self->groups[level] = (group){0};
    uint64_t end = TP_MAX(ended.end, TP_MIN(ended.start + self->narrowest, limit));
    tp_flame_box box = {.row = (int32_t)level + 1,
                        .left = (int64_t)ended.start,
                        .cost.after = (int64_t)(end - ended.start),
                        .matches = ended.matches,
                        .members = ended.members,
                        .widest_member = (int64_t)TP_MAX(ended.widest, 1)};
    return end > ended.start ? add_box(self, box, ended.amounts) : NULL;
}

// The frames of the entry leave the stack at the end of the slice.
static tp_error *leave(sweep *self, entry left, const tp_chart_slice *slice)
{
    tp_chart_amounts amounts;
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        amounts.of[i] = self->sums.of[i] - left.earlier.of[i];
    uint64_t width = slice->end - left.start;
    if (is_wide(self, left.start, slice->end)) {
        TP_TRY(end_group(self, left.first_level, left.start));
        for (uint32_t level = left.first_level; level < left.end_level; level++) {
            uint32_t reference = stack_of(self, slice)[level];
            tp_flame_box box = {.frame = shown_frame(self, reference),
                                .row = (int32_t)level + 1,
                                .left = (int64_t)left.start,
                                .cost.after = (int64_t)width,
                                .inlined = tp_ref_is_inlined(reference),
                                .matches = is_match(self, reference)};
            TP_TRY(add_box(self, box, amounts));
        }
        return end_group(self, left.end_level, slice->end);
    }

    group *joined = &self->groups[left.first_level], *callees = &self->groups[left.end_level];
    if (joined->members && is_wide(self, joined->end, left.start))
        TP_TRY(end_group(self, left.first_level, left.start));
    joined->start = joined->members++ ? joined->start : left.start;
    joined->end = slice->end;
    joined->widest = TP_MAX(joined->widest, width);
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        joined->amounts.of[i] += amounts.of[i];
    joined->matches |= callees->matches;
    for (uint32_t level = left.first_level; self->options.matches && !joined->matches && level < left.end_level;
         level++)
        joined->matches = is_match(self, stack_of(self, slice)[level]);
    *callees = (group){0};
    return NULL;
}

// All but the first `kept` frames of the slice leave the stack.
static tp_error *return_to(sweep *self, uint32_t kept, const tp_chart_slice *slice)
{
    while (self->entry_count && self->entries[self->entry_count - 1].end_level > kept) {
        entry *top = &self->entries[self->entry_count - 1], left = *top;
        top->end_level = left.first_level = TP_MAX(left.first_level, kept);
        self->entry_count -= top->end_level == top->first_level;
        TP_TRY(leave(self, left, slice));
    }
    return NULL;
}

// Variants of a frame are one box, unless they are opened, or a search tells them apart.
static uint32_t frames_that_stay(const sweep *self, const tp_chart_slice *slice)
{
    uint32_t kept = slice->same_variants;
    for (; kept < slice->same_frames; kept++) {
        uint32_t old = stack_of(self, slice - 1)[kept], new = stack_of(self, slice)[kept];
        if (shown_frame(self, old) != shown_frame(self, new) || is_match(self, old) != is_match(self, new))
            break;
    }
    return kept;
}

static tp_error *end_wait(sweep *self, tp_chart_wait wait)
{
    if (wait.activity != TP_ACTIVITY_RUNNING && is_wide(self, wait.start, wait.end))
        TP_TRY_ALLOC(tp_vec_push(&self->layout->waits, wait));
    return NULL;
}

// Stops early once there are too many boxes.
static tp_error *sweep_slices(sweep *self, const tp_context *context)
{
    const tp_chart *chart = self->chart;
    tp_chart_layout *layout = self->layout;
    tp_chart_wait wait = {.activity = TP_ACTIVITY_RUNNING};
    for (size_t i = 0; i < chart->slices.count && layout->flame.boxes.count <= TP_FLAME_MAX_BOXES; i++) {
        if (i % TP_SAMPLES_PER_TASK == 0)
            TP_TRY(tp_check_cancelled(context));
        const tp_chart_slice *slice = &chart->slices.items[i];
        uint32_t kept = frames_that_stay(self, slice), whole = chart->stacks.items[slice->stack].depth;
        uint32_t depth = TP_MIN(whole, TP_FLAME_MAX_ROWS);
        layout->flame.too_deep |= depth < whole;
        if (i > 0)
            TP_TRY(return_to(self, kept, slice - 1));
        if (depth > kept)
            self->entries[self->entry_count++] =
                (entry){.first_level = kept, .end_level = depth, .start = slice->start, .earlier = self->sums};
        self->sums.of[slice->activity] += slice->amount;

        if (slice->activity != wait.activity || depth != wait.depth || is_wide(self, wait.end, slice->start)) {
            TP_TRY(end_wait(self, wait));
            wait = (tp_chart_wait){.start = slice->start, .activity = slice->activity, .depth = depth};
        }
        wait.end = slice->end;
    }
    if (layout->flame.boxes.count > TP_FLAME_MAX_BOXES)
        return NULL;
    if (chart->slices.count)
        TP_TRY(return_to(self, 0, &chart->slices.items[chart->slices.count - 1]));
    TP_TRY(end_group(self, 0, self->length));
    TP_TRY(end_wait(self, wait));
    self->sums.of[TP_ACTIVITY_RUNNING] += chart->unsampled;
    return add_box(self, (tp_flame_box){.cost = layout->flame.cost}, self->sums);
}

tp_error *tp_chart_lay_out(const tp_chart *chart, const tp_context *context, tp_flame_options options,
                           tp_chart_layout *layout)
{
    uint64_t length = chart->range.end - chart->range.start;
    *layout = (tp_chart_layout){.flame.cost.after = (int64_t)length};
    TP_AUTO_FREE sweep *self = malloc(sizeof *self);
    TP_TRY_ALLOC(self);
    do {
        layout->flame.boxes.count = layout->amounts.count = layout->waits.count = 0;
        memset(self, 0, sizeof *self);
        self->chart = chart;
        self->options = options;
        self->layout = layout;
        self->length = length;
        self->from = (uint64_t)(options.from * (double)length);
        self->to = (uint64_t)(options.to * (double)length) + 1;
        self->narrowest = (uint64_t)((double)(self->to - self->from) / options.resolution) + 1;
        self->narrowest_out_of_sight = TP_MAX((uint64_t)((double)length / options.resolution) + 1, self->narrowest);
        TP_TRY(sweep_slices(self, context));
        options.resolution /= 2;
    } while (layout->flame.boxes.count > TP_FLAME_MAX_BOXES && options.resolution >= 1);
    return NULL;
}

void tp_chart_layout_free(tp_chart_layout *layout)
{
    tp_vec_free(&layout->flame.boxes);
    tp_vec_free(&layout->amounts);
    tp_vec_free(&layout->waits);
}
