// SPDX-License-Identifier: Apache-2.0
// doubts.c - finds what may make a summary mislead, and says what would mend it. The gravest comes first.
#include "base/texts.h"
#include "report/explain/diagnosis.h"
#include "report/owner_forms.h"
#include "report/summary/digest.h"

enum { ENOUGH_SAMPLES = 100 };

// A fault passes without a word unless it touches this much of the cost.
static const double least_share = 0.05;

typedef struct {
    tp_digest *digest;
    const tp_summary *summary;
    const tp_view *view;
    tp_buffer text, remedy;
} doubter;

static void free_doubter(doubter *self)
{
    tp_buffer_free(&self->text);
    tp_buffer_free(&self->remedy);
}

// Takes the two buffers' contents. `remedy` is added to the second.
static tp_error *add_doubt(doubter *self, const char *kind, const char *remedy)
{
    tp_doubt doubt = {.kind = kind};
    tp_puts(&self->remedy, remedy);
    TP_TRY(tp_buffer_take(&self->text, &self->digest->arena, &doubt.text));
    TP_TRY(tp_buffer_take(&self->remedy, &self->digest->arena, &doubt.remedy));
    TP_TRY_ALLOC(tp_vec_push(&self->digest->doubts, doubt));
    return NULL;
}

// Starts a doubt with the cost's share, if that is large enough to tell.
static bool start_with_share(doubter *self, double cost)
{
    double total = self->summary->costs.total;
    if (!(cost > 0 && cost >= least_share * total))
        return false;
    tp_printf(&self->text, "%.0f%% of the cost ", 100 * cost / total);
    return true;
}

static tp_error *doubt_names(doubter *self)
{
    if (tp_digest_hardly_runs(self->digest) || !start_with_share(self, self->summary->unnamed))
        return NULL;
    const tp_report_request *request = self->digest->request;
    const tp_frame *frame = &self->view->frames.items[self->summary->unnamed_frame];
    tp_puts(&self->text, "is in code without names");
    const tp_location *location = &self->view->profile.locations.items[frame->location];
    if (!location->placement.miss)
        return add_doubt(self, "unnamed_code", "-explain says why");
    tp_unnamed_cause cause =
        tp_find_unnamed_cause(request->binaries, request->profile, location, (tp_miss)location->placement.miss);
    tp_printf(&self->text, ", as in %s: ", cause.path);
    tp_put_cause(&self->text, request->context, &cause);
    tp_put_remedy(&self->remedy, request->context, &cause);
    return add_doubt(self, "unnamed_code", "");
}

static tp_error *doubt_inputs(doubter *self)
{
    const tp_profile *profile = &self->view->profile;
    const tp_input *cut = NULL, *broken = NULL;
    double stacks = 0, broken_stacks = 0, lost = 0;
    for (size_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        if (!tp_selection_has_input(&self->view->selection, i))
            continue;
        cut = !cut && input->is_cut_short ? input : cut;
        broken = !broken && input->broken_stack_count ? input : broken;
        stacks += fmax((double)input->stack_count, (double)input->broken_stack_count);
        broken_stacks += (double)input->broken_stack_count;
        lost += (double)input->lost_samples;
    }
    if (cut) {
        tp_printf(&self->text, "%s is cut short, so its end is missing", tp_profile_string(profile, cut->name).data);
        TP_TRY(add_doubt(self, "cut_short", "let the profiler finish, and copy the whole file"));
    }
    if (broken) {
        tp_printf(&self->text, "%.3g%% of the stacks are broken, so callers lack some of their cost",
                  100 * broken_stacks / stacks);
        tp_put(&self->remedy, tp_profile_string(profile, broken->broken_stack_remedy));
        TP_TRY(add_doubt(self, "broken_stacks", broken->broken_stack_remedy ? "" : "record with trueprof record"));
    } else if (start_with_share(self, self->summary->truncated)) {
        tp_puts(&self->text, "is in stacks that lack their outer callers");
        TP_TRY(add_doubt(self, "broken_stacks", "build with -fno-omit-frame-pointer"));
    }
    if (lost == 0)
        return NULL;
    tp_printf(&self->text, "%.0f samples were lost while recording", lost);
    return add_doubt(self, "lost_samples", "record at a lower frequency");
}

static tp_error *doubt_sampling(doubter *self)
{
    const tp_summary *summary = self->summary;
    if (tp_digest_hardly_runs(self->digest))
        return NULL;
    if (start_with_share(self, summary->unsampled)) {
        tp_puts(&self->text, "passed between samples, and has no stack");
        TP_TRY(add_doubt(self, "unsampled", "record with a higher -frequency"));
    }
    if (summary->samples < 1 || summary->samples >= ENOUGH_SAMPLES)
        return NULL;
    // Twice the standard error of a share of one half.
    tp_printf(&self->text, "Only %.0f sample%s, so a share may be off by %.0f points", summary->samples,
              summary->samples < 1.5 ? "" : "s", 100 / sqrt(summary->samples));
    return add_doubt(self, "few_samples",
                     summary->sampling == TP_SAMPLED_ALLOCATIONS ? "sample allocations more often"
                                                                 : "record for longer, or at a higher frequency");
}

static tp_error *doubt_comparison(doubter *self)
{
    const tp_summary *summary = self->summary;
    const tp_side_summary *sides = summary->comparison.sides;
    double before = sides[TP_BEFORE].duration_nanos, after = sides[TP_AFTER].duration_nanos;
    if (summary->negative > 0) {
        tp_puts(&self->text, "The profile holds differences, and those below zero, ");
        tp_put_cost(&self->text, tp_view_scale(self->view), summary->negative, 0);
        tp_puts(&self->text, " in all, are left out");
        TP_TRY(add_doubt(self, "negative_values", "-top shows both"));
    }
    bool is_rescaled = summary->compared_view.query.normalize || summary->compared_view.query.per_second;
    if (!summary->is_compared || is_rescaled || !(fmin(before, after) > 0) ||
        fmax(before, after) <= 1.1 * fmin(before, after))
        return NULL;
    tp_printf(&self->text, "The base lasted %.4gs and this %.4gs", before / 1e9, after / 1e9);
    return add_doubt(self, "unequal_durations", "unless both did the same work, use -compare -per_second");
}

tp_error *tp_find_doubts(tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    TP_CLEANUP(free_doubter) doubter self = {.digest = digest, .summary = summary, .view = &summary->owners.view};
    TP_TRY(doubt_inputs(&self));
    TP_TRY(doubt_names(&self));
    TP_TRY(doubt_sampling(&self));
    return doubt_comparison(&self);
}
