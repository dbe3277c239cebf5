// SPDX-License-Identifier: Apache-2.0
// filter_samples.c - decides which samples pass the filters, and which part of each stack is left.
#include "analysis/view/steps.h"
#include "base/parallel.h"

typedef struct {
    const tp_view *view;
    const bool *labels_pass;
    unsigned needed;         // marks that some location of a stack must have
    tp_view_sample *samples; // each task writes from where its range starts
    size_t *kept;            // by task
} sample_filter;

static unsigned marks_of_stack(const uint8_t *marks, const uint32_t *stack, size_t depth)
{
    unsigned found = 0;
    size_t i = 0;
    for (; i + 4 <= depth; i += 4)
        found |= marks[stack[i]] | marks[stack[i + 1]] | marks[stack[i + 2]] | marks[stack[i + 3]];
    for (; i < depth; i++)
        found |= marks[stack[i]];
    return found;
}

// Cuts above the -show_from match nearest the root, then below the -prune_from match nearest the leaf.
static void trim_stack(const uint8_t *marks, const uint32_t *stack, tp_view_sample *sample)
{
    uint32_t first = 0, end = sample->depth;
    while (end > 0 && !(marks[stack[end - 1]] & TP_MARK_SHOW_FROM))
        end--;
    end = end ? end : sample->depth;
    while (first < end && !(marks[stack[first]] & TP_MARK_PRUNE_FROM))
        first++;
    sample->first = first < end ? first : 0;
    sample->depth = end - sample->first;
}

static bool passes_by_labels_and_values(const sample_filter *shared, uint32_t sample)
{
    const tp_view *view = shared->view;
    if (shared->labels_pass && !shared->labels_pass[tp_label_row(&view->profile, sample)])
        return false;
    return !view->has_empty_rows || !tp_view_row_is_empty(view, sample);
}

static bool passes_by_stack(const sample_filter *shared, const uint32_t *stack, tp_view_sample *sample)
{
    const tp_view *view = shared->view;
    unsigned marks = marks_of_stack(view->marks, stack, sample->depth);
    bool passes = (marks & (shared->needed | TP_MARK_IGNORE)) == shared->needed;
    if (marks & (TP_MARK_SHOW_FROM | TP_MARK_PRUNE_FROM)) {
        trim_stack(view->marks, stack, sample);
        marks = view->query.own_code ? marks_of_stack(view->marks, stack + sample->first, sample->depth) : marks;
    }
    sample->library_only = view->query.own_code && !(marks & TP_MARK_OWN_CODE);
    return passes;
}

static tp_error *filter_range(void *data, size_t task, unsigned worker)
{
    (void)worker;
    const sample_filter *shared = data;
    const tp_view *view = shared->view;
    TP_AUTO_FREE tp_u32_vec scratch = {0};
    size_t first = task * TP_SAMPLES_PER_TASK, end = tp_sample_task_end(task, view->sample_count), kept = 0;
    for (size_t i = first; i < end; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        bool passes = passes_by_labels_and_values(shared, sample.sample);
        if (passes && view->marks) {
            const uint32_t *stack = tp_view_whole_stack(view, sample, &scratch);
            TP_TRY_ALLOC(stack);
            passes = passes_by_stack(shared, stack, &sample);
        }
        shared->samples[first + kept] = sample;
        kept += passes;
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

tp_error *tp_view_filter_samples(tp_view *view, const bool *labels_pass)
{
    if (!view->marks && !labels_pass && !view->has_empty_rows)
        return NULL;
    size_t tasks = tp_sample_task_count(view->sample_count);
    TP_AUTO_FREE tp_view_sample *samples = tp_alloc_large(view->sample_count + 1, sizeof *samples);
    TP_AUTO_FREE size_t *kept = calloc(tasks + 1, sizeof *kept);
    TP_TRY_ALLOC(samples && kept);
    sample_filter shared = {.view = view,
                            .labels_pass = labels_pass,
                            .needed = needed_marks(&view->query),
                            .samples = samples,
                            .kept = kept};
    TP_TRY(tp_parallel_for(view->context, tasks, filter_range, &shared));

    view->sample_count = 0;
    for (size_t task = 0; task < tasks; task++) {
        memmove(samples + view->sample_count, samples + task * TP_SAMPLES_PER_TASK, kept[task] * sizeof *samples);
        view->sample_count += kept[task];
    }
    view->selected = samples;
    samples = NULL;
    return NULL;
}
