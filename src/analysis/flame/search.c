// SPDX-License-Identifier: Apache-2.0
// search.c - tries a pattern on each frame once, and then adds up the nodes of the tree.
#include "analysis/flame/search.h"

#include "analysis/frame_pattern.h"

tp_error *tp_flame_select(const tp_flame *flame, const tp_context *context, const char *text, bool *selected, bool *any)
{
    const tp_view *view = flame->view;
    tp_context quiet = tp_quiet_context(context);
    TP_AUTO_ARENA scratch = {0};
    TP_AUTO_FRAME_PATTERN pattern = {0};
    TP_TRY(tp_frame_pattern_parse(&pattern, text, &view->query, TP_POSITION_FIELDS & ~tp_frame_fields(&view->query)));
    tp_frame_texts texts = {0};
    if (pattern.identities.regexp)
        TP_TRY(tp_frame_texts_collect(&texts, &view->profile, &scratch));
    TP_TRY(tp_frame_pattern_run(&pattern, &quiet, "search", &texts));
    *any = false;
    for (size_t i = 0; i < flame->frames.count; i++) {
        const tp_flame_frame *frame = &flame->frames.items[i];
        TP_TRY(tp_check_cancelled(context));
        *any |= selected[i] = frame->location != TP_NONE &&
                              tp_frame_pattern_matches(&pattern, &view->profile, frame->location, frame->line);
    }
    return tp_identities_finish(&pattern.identities);
}

tp_error *tp_flame_select_by_name(const tp_flame *flame, const tp_context *context, const char *pattern, bool *selected)
{
    size_t count = flame->frames.count;
    TP_AUTO_FREE tp_str *texts = calloc(count, sizeof *texts);
    TP_TRY_ALLOC(texts);
    for (size_t i = 0; i < count; i++)
        texts[i] = flame->frames.items[i].name;
    tp_context quiet = tp_quiet_context(context);
    bool any;
    TP_TRY(tp_pattern_select(&quiet, (tp_pattern){"search", pattern}, (tp_candidates){.texts = texts, .count = count},
                             selected, &any));
    selected[0] = false;
    for (size_t i = 1; i < count; i++)
        selected[i] |= selected[flame->frames.items[i].merged];
    return NULL;
}

static void note_frame(const tp_flame *flame, const bool *selected, uint32_t node, tp_flame_matches *matches)
{
    uint32_t frame = tp_ref_frame(flame->tree.references[node]);
    if (!selected[frame])
        return;
    bool *seen = &matches->frames[flame->frames.items[frame].merged];
    matches->frame_count += !*seen;
    *seen = true;
}

// Counts the stacks that pass through the node.
static void count_under(const tp_flame *flame, const bool *selected, uint32_t start, tp_flame_matches *matches)
{
    const tp_flame_tree *tree = &flame->tree;
    uint32_t end = tree->nodes[start].end, counted_until = 0;
    for (uint32_t caller = tree->nodes[start].parent; caller; caller = tree->nodes[caller].parent) {
        note_frame(flame, selected, caller, matches);
        counted_until = selected[tp_ref_frame(tree->references[caller])] ? end : counted_until;
    }
    if (counted_until)
        tp_balance_add(&matches->cost, tp_flame_node_cost(tree, start));
    for (uint32_t node = start; node < end; node++) {
        if (!selected[tp_ref_frame(tree->references[node])])
            continue;
        note_frame(flame, selected, node, matches);
        if (node >= counted_until) {
            tp_balance_add(&matches->cost, tp_flame_node_cost(tree, node));
            counted_until = tree->nodes[node].end;
        }
    }
}

tp_error *tp_flame_count_matches(const tp_flame *flame, const bool *selected, const bool *pivots,
                                 tp_flame_matches *matches)
{
    *matches = (tp_flame_matches){.frames = calloc(flame->frames.count, sizeof(bool))};
    TP_TRY_ALLOC(matches->frames);
    const tp_flame_tree *tree = &flame->tree;
    if (!pivots)
        count_under(flame, selected, 0, matches);
    for (uint32_t node = 1; pivots && (node = tp_flame_next_flagged(tree, pivots, node)) < tree->count;
         node = tree->nodes[node].end)
        count_under(flame, selected, node, matches);
    return NULL;
}
