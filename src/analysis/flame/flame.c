// SPDX-License-Identifier: Apache-2.0
// flame.c - merges the stacks of a view.
#include "analysis/flame/flame.h"

#include "analysis/flame/frames.h"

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
