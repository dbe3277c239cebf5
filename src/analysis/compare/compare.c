// SPDX-License-Identifier: Apache-2.0
// compare.c - runs the stages of a comparison.
#include "analysis/compare/steps.h"
#include "sources/trim.h"

static void free_comparer(tp_comparer *comparer)
{
    tp_arena_release(&comparer->arena);
    tp_vec_free(&comparer->members);
    tp_sources_free(comparer->sources);
}

tp_error *tp_comparison_open_view(tp_view *view, const tp_context *context, const tp_profile *profile,
                                  const tp_query *query, bool keep_objects)
{
    tp_query own = *query;
    bool has_base = *own.base_inputs;
    for (size_t i = 0; i < profile->inputs.count; i++)
        has_base |= profile->inputs.items[i].role != TP_ROLE_PROFILE;
    if (*own.time && !has_base)
        own.base_inputs = "rest";
    own.per_second |= strcmp(own.base_inputs, "rest") == 0 && !*own.per && !own.normalize;
    tp_view_options options = {
        .keeps_sides_apart = true, .without_scaling = true, .keep_objects = keep_objects, .keep_paths = keep_objects};
    TP_TRY(tp_view_open(view, context, profile, &own, options));
    // Paths are trimmed only now, so that the frames of two checkouts stay apart even if their files are shown alike.
    for (size_t i = 0; keep_objects && i < view->frames.count; i++)
        view->frames.items[i].file = tp_trim_source_path(view->frames.items[i].file, own.trim_path, own.source_path);
    return NULL;
}

tp_error *tp_comparison_build(tp_comparison *comparison, const tp_view *view, tp_compare_options options)
{
    *comparison = (tp_comparison){0};
    TP_CLEANUP(free_comparer) tp_comparer comparer = {.view = view, .options = options, .result = comparison};
    TP_TRY(tp_compare_weigh_runs(&comparer));
    tp_compare_find_drift(&comparer);
    TP_TRY(tp_compare_match_frames(&comparer));
    TP_TRY(tp_compare_measure(&comparer));
    if (options.finds_causes)
        TP_TRY(tp_compare_find_causes(&comparer));
    return options.has_gate ? tp_compare_decide_gate(&comparer) : NULL;
}

bool tp_is_cause(const tp_comparison *comparison, uint32_t entry)
{
    for (size_t i = 0; i < comparison->causes.count; i++)
        if (comparison->causes.items[i].entry == entry)
            return true;
    return false;
}

void tp_comparison_free(tp_comparison *comparison)
{
    tp_vec_free(&comparison->entries);
    tp_vec_free(&comparison->causes);
    tp_arena_release(&comparison->arena);
}
