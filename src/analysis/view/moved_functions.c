// SPDX-License-Identifier: Apache-2.0
// moved_functions.c - gives an anonymous function one name in the chosen runs, although its lines move between them.
#include "analysis/view/steps.h"
#include "profile/anonymous.h"

static bool append_samples(const tp_run *run, tp_u32_vec *samples)
{
    for (size_t row = 0; row < run->count; row++)
        if (!tp_vec_push(samples, tp_run_sample(run, row)))
            return false;
    return true;
}

static tp_error *follow_sides(const tp_view *view, tp_function *renamed)
{
    TP_AUTO_FREE tp_u32_vec before = {0};
    TP_AUTO_FREE tp_u32_vec after = {0};
    for (size_t i = 0; i < view->selection.run_count; i++) {
        const tp_run *run = &view->selection.runs[i];
        TP_TRY_ALLOC(append_samples(run, run->side == TP_BEFORE ? &before : &after));
    }
    return tp_follow_anonymous_functions(view->loaded, &before, &after, renamed);
}

// From the last run back, so that each function gets its latest name.
static tp_error *follow_runs(const tp_view *view, tp_function *renamed)
{
    for (size_t i = view->selection.run_count; i > 1; i--) {
        TP_AUTO_FREE tp_u32_vec earlier = {0};
        TP_AUTO_FREE tp_u32_vec later = {0};
        TP_TRY(tp_check_cancelled(view->context));
        TP_TRY_ALLOC(append_samples(&view->selection.runs[i - 2], &earlier) &&
                     append_samples(&view->selection.runs[i - 1], &later));
        TP_TRY(tp_follow_anonymous_functions(view->loaded, &earlier, &later, renamed));
    }
    return NULL;
}

tp_error *tp_view_follow_moved_functions(tp_view *view)
{
    const tp_selection *selection = &view->selection;
    // Loading has paired the functions of the base that it subtracted.
    bool has_chosen_base = selection->replaces_base && selection->input_counts[TP_BEFORE];
    if (!(has_chosen_base || view->options.follows_builds) || !tp_has_anonymous_functions(view->loaded))
        return NULL;
    tp_function *renamed =
        tp_arena_copy(&view->arena, view->profile.functions.items, view->profile.functions.count, sizeof *renamed);
    TP_TRY_ALLOC(view->profile.functions.items = renamed);
    return has_chosen_base ? follow_sides(view, renamed) : follow_runs(view, renamed);
}
