// SPDX-License-Identifier: Apache-2.0
// compare.c - runs the stages of a comparison.
#include "analysis/compare/steps.h"

static void free_comparer(tp_comparer *comparer)
{
    tp_arena_release(&comparer->arena);
    tp_vec_free(&comparer->members);
}

tp_error *tp_comparison_build(tp_comparison *comparison, const tp_view *view, tp_compare_options options)
{
    *comparison = (tp_comparison){0};
    TP_CLEANUP(free_comparer) tp_comparer comparer = {view, options, comparison};
    TP_TRY(tp_compare_weigh_runs(&comparer));
    TP_TRY(tp_compare_match_frames(&comparer));
    TP_TRY(tp_compare_measure(&comparer));
    tp_compare_allow_for_drift(&comparer);
    return options.finds_causes ? tp_compare_find_causes(&comparer) : NULL;
}

void tp_comparison_free(tp_comparison *comparison)
{
    tp_vec_free(&comparison->entries);
    tp_vec_free(&comparison->causes);
    tp_arena_release(&comparison->arena);
}
