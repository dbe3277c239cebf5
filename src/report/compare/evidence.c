// SPDX-License-Identifier: Apache-2.0
// evidence.c - the cases in which the gate ends with an error in place of a verdict.
#include "report/compare/evidence.h"

#include "report/explain/warnings.h"

#define UNDECIDED "the gate cannot decide"

// Noise that hides a growth of this fraction of the total leaves a pass without meaning.
static const double large_growth = 0.5;

static const char *name_of_input(const tp_profile *profile, size_t input)
{
    return tp_profile_string(profile, profile->inputs.items[input].name).data;
}

tp_error *tp_gate_check_inputs(const tp_report_request *request, const tp_view *view)
{
    const tp_profile *profile = request->profile;
    if (request->unread_input)
        return tp_error_new(TP_ERR_IO, UNDECIDED " without all of its runs: %s", request->unread_input->message);
    for (size_t i = 0; i < profile->inputs.count; i++)
        if (profile->inputs.items[i].is_cut_short && tp_selection_has_input(&view->selection, i))
            return tp_error_new(TP_ERR_MALFORMED, UNDECIDED ": %s is cut short, so its costs are too low",
                                name_of_input(profile, i));
    if (view->selection.untimed_inputs)
        return tp_error_new(TP_ERR_USAGE, UNDECIDED ": -time leaves out the runs whose samples have no times");
    if (view->has_idle_filter)
        return tp_error_new(TP_ERR_NOT_FOUND, UNDECIDED ": a filter matches no samples; correct it or remove it");
    return tp_error_wrap(tp_require_main_binary(request->binaries, request->context, profile, view->column), UNDECIDED);
}

tp_error *tp_gate_check_costs(const tp_comparison *comparison, const tp_view *view, double limit)
{
    for (size_t side = 0; side < 2; side++) {
        uint32_t input = comparison->sides[side].empty_input;
        if (input == TP_NONE)
            continue;
        const char *where = !view->selection.has_range                          ? ""
                            : view->selection.base_is_rest && side == TP_BEFORE ? " outside the range"
                                                                                : " in the range";
        return tp_error_new(TP_ERR_NOT_FOUND, UNDECIDED ": %s has no samples of %s%s%s",
                            name_of_input(&view->profile, input), view->type, where,
                            comparison->sides[side].idle != 0 ? " but idle ones" : "");
    }
    tp_change total = comparison->total;
    if (total.after == 0)
        return tp_error_new(TP_ERR_NOT_FOUND, UNDECIDED ": the filters leave no samples %s",
                            total.before == 0 ? "on either side" : "on the new side");
    double amount = tp_change_amount(total);
    if (!comparison->gate.failed && !comparison->gate.within_drift && !tp_change_stands_out(total) &&
        amount > fmax(large_growth * fabs(total.before), limit * fabs(comparison->reference)))
        return tp_error_new(TP_ERR_LIMIT,
                            UNDECIDED ": the total grew by %.0f%% of the base's, and even that is within noise; "
                                      "record longer, or more runs",
                            100 * amount / fabs(comparison->reference != 0 ? comparison->reference : amount));
    return NULL;
}
