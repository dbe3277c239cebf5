// SPDX-License-Identifier: Apache-2.0
// prune.c - applies a profile's drop_frames and keep_frames.
#include "analysis/prune.h"

#include "base/buffer.h"
#include "base/regexp.h"

tp_str tp_name_for_pruning(tp_str name)
{
    tp_str_eat(&name, ".");
    for (size_t at = 0;; at++) {
        at += tp_str_find_byte(tp_str_skip(name, at), '(');
        tp_str before = tp_str_head(name, at), after = tp_str_skip(name, at);
        bool is_part_of_name = tp_str_starts_with(after, "(anonymous namespace)") ||
                               (tp_str_starts_with(after, "()") && tp_str_ends_with(before, "operator"));
        if (!is_part_of_name)
            return before;
    }
}

// pprof: the pattern is wrapped as text, so "a)|(b" is valid.
static tp_error *compile_whole(const tp_profile *profile, tp_string_id pattern, tp_regexp **regexp)
{
    TP_AUTO_BUFFER text = {0};
    tp_puts(&text, "^(");
    tp_put(&text, tp_profile_string(profile, pattern));
    tp_puts(&text, ")$");
    TP_TRY(tp_buffer_finish(&text));
    return tp_regexp_new(tp_buffer_str(&text), regexp);
}

// Sets dropped[name] for the names of the functions to drop.
static tp_error *find_dropped_names(const tp_context *context, const tp_profile *profile, bool *dropped, bool *any)
{
    TP_AUTO_REGEXP *drop = NULL;
    TP_AUTO_REGEXP *keep = NULL;
    TP_AUTO_FREE bool *tried = calloc(tp_strings_count(&profile->strings), sizeof *tried);
    TP_TRY_ALLOC(tried);
    for (size_t i = 0; i < profile->functions.count; i++) {
        tp_string_id id = profile->functions.items[i].name;
        if (id == 0 || tried[id])
            continue;
        tried[id] = true;
        TP_TRY(tp_check_cancelled(context));
        // Compiling costs more than a small report, so each pattern waits until a name needs it.
        tp_str name = tp_name_for_pruning(tp_profile_string(profile, id));
        bool kept = false;
        if (!drop)
            TP_TRY(compile_whole(profile, profile->drop_frames, &drop));
        TP_TRY(tp_regexp_matches(drop, name, &dropped[id]));
        if (dropped[id] && profile->keep_frames) {
            if (!keep)
                TP_TRY(compile_whole(profile, profile->keep_frames, &keep));
            TP_TRY(tp_regexp_matches(keep, name, &kept));
        }
        dropped[id] &= !kept;
        *any |= dropped[id];
    }
    return NULL;
}

typedef enum { UNTOUCHED, DROP_CALLEES, DROP_ITSELF } verdict;

// A match inlined into a function that stays takes only its own line and those inside it.
static verdict prune_location(const tp_profile *profile, const bool *dropped, tp_location *location)
{
    for (uint32_t end = location->line_count; end > 0; end--) {
        uint32_t function = profile->lines.items[location->first_line + end - 1].function;
        if (!dropped[profile->functions.items[function].name])
            continue;
        if (end == location->line_count)
            return DROP_ITSELF;
        location->first_line += end;
        location->line_count -= end;
        return DROP_CALLEES;
    }
    return UNTOUCHED;
}

// Matches at the root stay, so that a stack which starts in the runtime is not lost whole.
static void prune_sample(const tp_profile *profile, const uint8_t *verdicts, tp_sample *sample)
{
    const uint32_t *stack = tp_sample_stack(profile, sample);
    uint32_t end = sample->depth;
    while (end > 0 && verdicts[stack[end - 1]] != UNTOUCHED)
        end--;
    while (end > 0 && verdicts[stack[end - 1]] == UNTOUCHED)
        end--;
    if (end > 0) {
        uint32_t cut = verdicts[stack[end - 1]] == DROP_ITSELF ? end : end - 1;
        sample->first_frame += cut;
        sample->depth -= cut;
    }
}

tp_error *tp_apply_drop_frames(const tp_context *context, tp_profile *profile)
{
    if (!profile->drop_frames)
        return NULL;
    TP_AUTO_FREE bool *dropped = calloc(tp_strings_count(&profile->strings), sizeof *dropped);
    TP_AUTO_FREE uint8_t *verdicts = malloc(profile->locations.count + 1);
    TP_TRY_ALLOC(dropped && verdicts);
    bool any = false;
    tp_error *error = find_dropped_names(context, profile, dropped, &any);
    if (error && error->kind == TP_ERR_USAGE) {
        tp_warn(context, "ignoring the profile's drop_frames and keep_frames: %s", error->message);
        tp_error_free(error);
        return NULL;
    }
    if (error || !any)
        return error;
    for (size_t i = 0; i < profile->locations.count; i++)
        verdicts[i] = prune_location(profile, dropped, &profile->locations.items[i]);
    for (size_t i = 0; i < profile->samples.count; i++)
        prune_sample(profile, verdicts, &profile->samples.items[i]);
    return NULL;
}
