// SPDX-License-Identifier: Apache-2.0
// flame.c - spells out the stacks of a view, and searches them.
#include "analysis/flame/flame.h"

#include "analysis/flame/frames.h"
#include "analysis/pattern.h"

// Guesses the size from a few stacks, so that the one large block rarely has to move.
static tp_error *reserve_references(tp_flame *flame, const tp_view *view, tp_u32_vec *stack)
{
    size_t step = view->sample_count / 1024 + 1, count = 1;
    for (size_t i = 0; i < view->sample_count; i += step) {
        TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, i), stack));
        count += (stack->count + 1) * step;
    }
    count += count / 8;
    count = count < UINT32_MAX ? count : UINT32_MAX;
    flame->references.items = tp_alloc_large(count, sizeof(uint32_t));
    TP_TRY_ALLOC(flame->references.items);
    flame->references.capacity = count;
    return NULL;
}

static bool end_stack(tp_flame *flame)
{
    return tp_vec_push(&flame->ends, (uint32_t)flame->references.count) &&
           tp_vec_push(&flame->references, TP_FLAME_END);
}

tp_error *tp_flame_build(tp_flame *flame, const tp_view *view, const int64_t *base_values)
{
    *flame = (tp_flame){.view = view};
    TP_TRY(tp_summarize(view, base_values, &flame->summary));
    TP_AUTO_STACK_TABLE table = {0};
    TP_TRY(tp_flame_add_frames(flame, &table));
    tp_view renumbered = *view;
    renumbered.stacks = table;

    TP_AUTO_FREE tp_u32_vec stack = {0};
    TP_TRY(reserve_references(flame, view, &stack));
    TP_TRY_ALLOC(tp_vec_reserve(&flame->costs, view->sample_count) &&
                 tp_vec_reserve(&flame->ends, view->sample_count + 1) && end_stack(flame));
    for (size_t i = 0; i < view->sample_count; i++) {
        if (i % TP_SAMPLES_PER_TASK == 0)
            TP_TRY(tp_check_cancelled(view->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_balance cost = tp_sample_balance(view, base_values, sample);
        if (tp_balance_width(cost) == 0)
            continue;
        TP_TRY_ALLOC(tp_view_stack(&renumbered, sample, &stack));
        if (flame->references.count + stack.count >= UINT32_MAX)
            return tp_error_new(TP_ERR_LIMIT, "too many frames for a flame graph; narrow it with a filter");
        TP_TRY_ALLOC(tp_vec_append(&flame->references, stack.items, stack.count) && end_stack(flame) &&
                     tp_vec_push(&flame->costs, cost));
    }
    return NULL;
}

void tp_flame_free(tp_flame *flame)
{
    tp_vec_free(&flame->frames);
    tp_vec_free(&flame->references);
    tp_vec_free(&flame->ends);
    tp_vec_free(&flame->costs);
    tp_arena_release(&flame->arena);
}

tp_error *tp_flame_select(const tp_flame *flame, const tp_context *context, const char *pattern, bool files_too,
                          bool *selected)
{
    size_t frame_count = flame->frames.count, count = files_too ? 2 * frame_count : frame_count;
    TP_AUTO_ARENA scratch = {0};
    tp_str *texts = TP_NEW(&scratch, tp_str, count);
    bool *matches = TP_NEW(&scratch, bool, count);
    TP_TRY_ALLOC(texts && matches);
    for (size_t i = 0; i < count; i++)
        texts[i] = i < frame_count ? flame->frames.items[i].name : flame->frames.items[i - frame_count].file;

    tp_context quiet = *context;
    quiet.warn = NULL;
    bool any;
    TP_TRY(
        tp_pattern_select(&quiet, (tp_pattern){"search", pattern}, (tp_candidates){texts, NULL, count}, matches, &any));
    selected[0] = false;
    for (size_t i = 1; i < frame_count; i++)
        selected[i] = matches[i] || matches[flame->frames.items[i].merged] || (files_too && matches[frame_count + i]);
    return NULL;
}

tp_error *tp_flame_count_matches(const tp_flame *flame, const bool *selected, tp_flame_matches *matches)
{
    *matches = (tp_flame_matches){0};
    TP_AUTO_FREE bool *seen = calloc(flame->frames.count, sizeof *seen);
    TP_TRY_ALLOC(seen);
    for (size_t stack = 0; stack < flame->costs.count; stack++) {
        bool found = false;
        for (uint32_t at = flame->ends.items[stack] + 1; at < flame->ends.items[stack + 1]; at++) {
            uint32_t frame = tp_ref_frame(flame->references.items[at]);
            if (selected[frame])
                found = seen[flame->frames.items[frame].merged] = true;
        }
        if (found)
            tp_balance_add(&matches->cost, flame->costs.items[stack]);
    }
    for (size_t i = 0; i < flame->frames.count; i++)
        matches->frame_count += seen[i];
    return NULL;
}
