// SPDX-License-Identifier: Apache-2.0
// select.c - decides which samples pass the filters, and which part of each stack is left.
#include "analysis/view/steps.h"
#include "base/parallel.h"

typedef struct {
    const tp_view *view;
    const bool *labels_pass;
    unsigned needed;         // marks that some location of a stack must have
    tp_view_sample *samples; // each task writes from where its range starts
    size_t *kept;            // by task
} selection;

static bool is_zero_row(const tp_view *view, const int64_t *rows, uint32_t sample)
{
    size_t width = view->profile.sample_types.count;
    for (size_t i = 0; rows && i < width; i++)
        if (rows[sample * width + i] != 0)
            return false;
    return true;
}

static unsigned marks_of_stack(const tp_view *view, tp_view_sample sample)
{
    const uint8_t *marks = view->marks;
    tp_stack_pieces stack = tp_view_pieces(view, sample);
    unsigned found = 0;
    for (size_t i = 0; i < stack.count; i++) {
        const uint32_t *locations = stack.pieces[i].locations;
#pragma GCC unroll 4
        for (size_t j = 0; j < stack.pieces[i].count; j++)
            found |= marks[locations[j]];
    }
    return found;
}

// Cuts above the -show_from match nearest the root, then below the -prune_from match nearest the leaf.
static tp_view_sample trim_stack(const tp_view *view, tp_view_sample sample)
{
    tp_stack_pieces stack = tp_view_pieces(view, sample);
    uint32_t at = 0, first = TP_NONE, end = sample.depth;
    for (size_t i = 0; i < stack.count; i++) {
        for (size_t j = 0; j < stack.pieces[i].count; j++, at++) {
            unsigned marks = view->marks[stack.pieces[i].locations[j]];
            if (marks & TP_MARK_SHOW_FROM)
                end = at + 1;
            if (marks & TP_MARK_PRUNE_FROM && first == TP_NONE)
                first = at;
        }
    }
    sample.first = first < end ? first : 0;
    sample.depth = end - sample.first;
    return sample;
}

static bool select_sample(const selection *shared, tp_view_sample *sample)
{
    const tp_view *view = shared->view;
    if (shared->labels_pass && !shared->labels_pass[tp_label_row(&view->profile, sample->sample)])
        return false;
    if (view->options.values && is_zero_row(view, view->options.values, sample->sample) &&
        is_zero_row(view, view->options.base_values, sample->sample))
        return false;
    if (!view->marks)
        return true;
    unsigned marks = marks_of_stack(view, *sample);
    if ((marks & (shared->needed | TP_MARK_IGNORE)) != shared->needed)
        return false;
    if (marks & (TP_MARK_SHOW_FROM | TP_MARK_PRUNE_FROM)) {
        *sample = trim_stack(view, *sample);
        marks = view->query.own_code ? marks_of_stack(view, *sample) : marks;
    }
    sample->library_only = view->query.own_code && !(marks & TP_MARK_OWN_CODE);
    return true;
}

static tp_error *select_range(void *data, size_t task, unsigned worker)
{
    (void)worker;
    const selection *shared = data;
    const tp_view *view = shared->view;
    size_t first = task * TP_SAMPLES_PER_TASK, end = tp_sample_task_end(task, view->sample_count), kept = 0;
    for (size_t i = first; i < end; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        if (select_sample(shared, &sample))
            shared->samples[first + kept++] = sample;
    }
    shared->kept[task] = kept;
    return NULL;
}

static unsigned needed_marks(const tp_query *query)
{
    unsigned needed = *query->show_from ? TP_MARK_SHOW_FROM : 0;
    // pprof: any of these four drops the samples that have no stack.
    if (*query->focus || *query->ignore || *query->hide || *query->show)
        needed |= TP_MARK_VISIBLE;
    return *query->focus ? needed | TP_MARK_FOCUS : needed;
}

tp_error *tp_view_select_samples(tp_view *view, const bool *labels_pass)
{
    if (!view->marks && !labels_pass && !view->options.values)
        return NULL;
    size_t tasks = tp_sample_task_count(view->sample_count);
    TP_AUTO_FREE tp_view_sample *samples = tp_alloc_large(view->sample_count + 1, sizeof *samples);
    TP_AUTO_FREE size_t *kept = calloc(tasks + 1, sizeof *kept);
    TP_TRY_ALLOC(samples && kept);
    selection shared = {view, labels_pass, needed_marks(&view->query), samples, kept};
    TP_TRY(tp_parallel_for(view->context, tasks, select_range, &shared));

    view->sample_count = 0;
    for (size_t task = 0; task < tasks; task++) {
        memmove(samples + view->sample_count, samples + task * TP_SAMPLES_PER_TASK, kept[task] * sizeof *samples);
        view->sample_count += kept[task];
    }
    view->selected = samples;
    samples = NULL;
    return NULL;
}
