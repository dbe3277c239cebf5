// SPDX-License-Identifier: Apache-2.0
// merge.c - folds profiles into one as they arrive.
#include "profile/merge.h"

#include "profile/columns.h"

static void move_profile(tp_profile *to, tp_profile *from)
{
    *to = *from;
    *from = (tp_profile){0};
}

// Builds the result again from itself, which sums duplicates, drops zeros and numbers all by first use.
static tp_error *restart(tp_merger *merger)
{
    TP_AUTO_PROFILE held;
    move_profile(&held, &merger->result);
    tp_importer_free(&merger->importer);
    merger->importer = (tp_importer){.builder = {.profile = &merger->result, .context = merger->context}};
    return tp_import_first_profile(&merger->importer, &held);
}

tp_error *tp_merger_add(tp_merger *merger, tp_profile *input, const char *name)
{
    TP_AUTO_PROFILE consumed;
    move_profile(&consumed, input);
    if (++merger->count == 1) {
        merger->first_name = name;
        move_profile(&merger->result, &consumed);
        return NULL;
    }
    TP_TRY(tp_profiles_reconcile(&merger->result, merger->first_name, &consumed, name));
    if (merger->count == 2)
        TP_TRY(restart(merger));
    return tp_import_profile(&merger->importer, &consumed);
}

tp_error *tp_merger_finish(tp_merger *merger, tp_profile *out)
{
    // A sample whose subtotals cancel stays, since a choice of inputs may still need it.
    bool may_drop = merger->count > 1 && !merger->result.subtotal_samples.count;
    for (size_t i = 0; may_drop && i < merger->result.samples.count; i++)
        if (tp_sample_is_zero(&merger->result, i)) {
            TP_TRY(restart(merger));
            break;
        }
    move_profile(out, &merger->result);
    return NULL;
}

void tp_merger_free(tp_merger *merger)
{
    tp_importer_free(&merger->importer);
    tp_profile_free(&merger->result);
}
