// SPDX-License-Identifier: Apache-2.0
// flame.c - merges the stacks of a view, and searches them.
#include "analysis/flame/flame.h"

#include "analysis/flame/frames.h"
#include "analysis/pattern.h"

tp_error *tp_flame_build(tp_flame *flame, const tp_view *view)
{
    *flame = (tp_flame){.view = view};
    TP_TRY(tp_view_totals(view, &flame->totals));
    TP_AUTO_STACK_TABLE table = {0};
    TP_TRY(tp_flame_add_frames(flame, &table));
    tp_view renumbered = *view;
    renumbered.stacks = table;
    return tp_flame_tree_build(&flame->tree, &renumbered);
}

void tp_flame_free(tp_flame *flame)
{
    tp_vec_free(&flame->frames);
    tp_flame_tree_free(&flame->tree);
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
    const tp_flame_tree *tree = &flame->tree;
    uint32_t counted_until = 0;
    for (uint32_t node = 0; (node = tp_flame_next_flagged(tree, selected, node)) < tree->count; node++) {
        seen[flame->frames.items[tp_ref_frame(tree->references[node])].merged] = true;
        if (node >= counted_until) {
            tp_balance_add(&matches->cost, tp_flame_node_cost(tree, node));
            counted_until = tree->nodes[node].end;
        }
    }
    for (size_t i = 0; i < flame->frames.count; i++)
        matches->frame_count += seen[i];
    return NULL;
}
