// SPDX-License-Identifier: Apache-2.0
// suggest.c - chooses the commands that would tell most about what the summary found, and spells them out.
#include "analysis/pattern.h"
#include "base/texts.h"
#include "report/fit.h"
#include "report/owner_forms.h"
#include "report/summary/digest.h"
#include "report/timeline.h"

enum { LONGEST_PATTERN_NAME = 60 };

// With this much of the cost unnamed, nothing else is worth reading first.
static const double blinding_share = 0.2;
// A function with less is not worth a closer look.
static const double least_telling_share = 0.05;

static void suggest(tp_digest *digest, tp_suggestion suggestion)
{
    for (size_t i = 0; i < digest->next_count; i++) {
        const tp_suggestion *made = &digest->next[i];
        if (strcmp(made->command, suggestion.command) == 0 && tp_str_equal(made->argument, suggestion.argument) &&
            made->sample_index == suggestion.sample_index)
            return;
    }
    if (digest->next_count < TP_MOST_SUGGESTIONS)
        digest->next[digest->next_count++] = suggestion;
}

// A listing if the function's source is at hand, and otherwise its callers and callees.
static tp_error *suggest_closer_look(tp_digest *digest, tp_str name, bool has_source, const char *sample_index)
{
    if (name.size == 0)
        return NULL;
    tp_str start = tp_first_characters(name, LONGEST_PATTERN_NAME);
    TP_AUTO_BUFFER pattern = {0};
    if (digest->request->query->literal) {
        tp_put(&pattern, name);
    } else {
        tp_put_char(&pattern, '^');
        tp_put_quoted_name(&pattern, start);
        tp_puts(&pattern, start.size == name.size ? "$" : "");
    }
    static const char *const purposes[2][2] = {{"Its callers and callees", "The cost of each line"},
                                               {"Who waits, and in what", "The lines that wait"}};
    tp_suggestion suggestion = {.purpose = purposes[sample_index != NULL][has_source],
                                .command = has_source ? "list" : "peek",
                                .sample_index = sample_index};
    TP_TRY(tp_buffer_take(&pattern, &digest->arena, &suggestion.argument));
    suggest(digest, suggestion);
    return NULL;
}

static bool is_own(const tp_owners *owners, const tp_owner_trace *trace)
{
    return trace->place != TP_NONE && owners->kind_of_frame[trace->place] == TP_CODE_OWN;
}

static const char *wait_type(const tp_summary *summary)
{
    const tp_profile *profile = &summary->owners.view.profile;
    return tp_profile_string(profile, profile->sample_types.items[summary->wait_column].type).data;
}

static tp_error *suggest_for_costs(tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    for (size_t i = 0; i < summary->costs.count; i++) {
        const tp_owner_trace *row = &summary->costs.rows[i];
        if (is_own(&summary->owners, row) && row->weight >= least_telling_share * summary->costs.total)
            return suggest_closer_look(digest, tp_trace_place(&summary->owners, row)->name,
                                       digest->cost_lines[i].size > 0, NULL);
    }
    return NULL;
}

static tp_error *suggest_for_waits(tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    bool are_all_parked = summary->parked > 0 && !summary->omits_parked;
    if (!tp_digest_has_waits(digest) || (are_all_parked && !tp_digest_mostly_waits(digest)))
        return NULL;
    for (size_t i = 0; i < summary->blocked.count; i++) {
        const tp_owner_trace *row = &summary->blocked.rows[i];
        if (is_own(&summary->owners, row) && !tp_summary_is_join(summary, row))
            return suggest_closer_look(digest, tp_trace_place(&summary->owners, row)->name,
                                       digest->blocked_lines[i].size > 0, wait_type(summary));
    }
    return NULL;
}

// Known only for the functions that have a row among the costs.
static bool has_source(const tp_digest *digest, tp_str name)
{
    const tp_summary *summary = &digest->summary;
    for (size_t i = 0; i < summary->costs.count; i++)
        if (tp_str_equal(tp_trace_place(&summary->owners, &summary->costs.rows[i])->name, name))
            return digest->cost_lines[i].size > 0;
    return false;
}

static tp_error *suggest_for_spike(tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    const tp_view *view = &summary->owners.view;
    const tp_phase *spike = tp_summary_spike(summary);
    if (!spike)
        return NULL;
    TP_AUTO_BUFFER text = {0};
    tp_str range;
    tp_put_phase_range(&text, view, spike);
    TP_TRY(tp_buffer_take(&text, &digest->arena, &range));
    bool is_stall = spike->wait.index != TP_NONE && summary->wait_column != TP_NONE &&
                    spike->excess < spike->cost / 2 + summary->costs.total / 100;
    suggest(digest, (tp_suggestion){.purpose = is_stall ? "What that range waited for, against the rest"
                                                        : "What is different in that range, against the rest",
                                    .command = "compare",
                                    .time = range.data,
                                    .sample_index = is_stall ? wait_type(summary) : NULL});
    return NULL;
}

static tp_error *suggest_for_series(tp_digest *digest)
{
    const tp_trend *trend = &digest->summary.trend;
    if (!trend->point_count)
        return NULL;
    suggest(digest, (tp_suggestion){.purpose = "What grows, and what has levelled off", .command = "trend"});
    if (!trend->rows.count || trend->rows.items[0].shape != TP_TREND_GROWS)
        return NULL;
    tp_str name = tp_trace_place(&trend->owners, &trend->rows.items[0].trace)->name;
    return suggest_closer_look(digest, name, has_source(digest, name), NULL);
}

static tp_error *suggest_for_base(tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    const tp_profile *profile = &summary->owners.view.profile;
    if (!summary->owners.view.selection.base)
        return NULL;
    bool can_compare = summary->is_compared;
    for (size_t i = 0; i < profile->inputs.count; i++)
        can_compare &= profile->inputs.items[i].role != TP_ROLE_BASE;
    suggest(digest, (tp_suggestion){.purpose = "Every change", .command = can_compare ? "compare" : "top"});
    if (!summary->is_compared || !summary->comparison.causes.count)
        return NULL;
    tp_str name = summary->compared_view.frames.items[summary->comparison.causes.items[0].place].name;
    return suggest_closer_look(digest, name, has_source(digest, name), NULL);
}

// A heap profile answers several questions, and a newcomer may not know of the others.
static void suggest_other_type(tp_digest *digest)
{
    static const char *const others[][2] = {{"leaked_space", "What was never freed"},
                                            {"alloc_space", "What allocated most, whether or not it was freed"}};
    const tp_view *view = &digest->summary.owners.view;
    for (size_t i = 0; tp_summary_is_of_held_memory(&digest->summary) && i < TP_COUNT_OF(others); i++) {
        for (size_t column = 0; column < view->profile.sample_types.count; column++) {
            tp_str type = tp_profile_string(&view->profile, view->profile.sample_types.items[column].type);
            if (column != view->column && tp_str_is(type, others[i][0])) {
                suggest(digest,
                        (tp_suggestion){.purpose = others[i][1], .command = "summary", .sample_index = others[i][0]});
                return;
            }
        }
    }
}

tp_error *tp_suggest_commands(tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    if (summary->unnamed > blinding_share * summary->costs.total && !tp_digest_mostly_waits(digest))
        suggest(digest, (tp_suggestion){.purpose = "Why names are missing", .command = "explain"});
    TP_TRY(suggest_for_base(digest));
    TP_TRY(suggest_for_series(digest));
    TP_TRY(suggest_for_spike(digest));
    if (tp_digest_mostly_waits(digest))
        TP_TRY(suggest_for_waits(digest));
    if (!tp_digest_hardly_runs(digest))
        TP_TRY(suggest_for_costs(digest));
    TP_TRY(suggest_for_waits(digest));
    suggest_other_type(digest);
    if (summary->threads.thread_count > 1 || summary->phases.count > 1)
        suggest(digest, (tp_suggestion){.purpose = "Each thread over time", .command = "timeline"});
    if (digest->next_count < 2 || !tp_digest_mostly_waits(digest))
        suggest(digest, (tp_suggestion){.purpose = "The call tree", .command = "paths"});
    if (digest->next_count < 2)
        suggest(digest, (tp_suggestion){.purpose = "All functions, those of libraries too", .command = "top"});
    return NULL;
}

static tp_error *add_flag(tp_arena *arena, tp_words *words, const char *name, tp_str value)
{
    const char *word = tp_arena_printf(arena, "-%s%s%.*s", name, value.size ? "=" : "", TP_STR_ARGS(value));
    TP_TRY_ALLOC(word && tp_vec_push(words, tp_str_of(word)));
    return NULL;
}

tp_error *tp_suggestion_words(const tp_digest *digest, const tp_suggestion *suggestion, tp_arena *arena,
                              tp_words *words)
{
    const tp_query *query = digest->request->query;
    const char *time = suggestion->time ? suggestion->time : query->time;
    const char *type = suggestion->sample_index ? suggestion->sample_index : query->sample_index;
    TP_TRY_ALLOC(tp_vec_push(words, TP_STR("trueprof")));
    TP_TRY(add_flag(arena, words, suggestion->command, suggestion->argument));
    if (strcmp(suggestion->command, "list") == 0)
        TP_TRY(add_flag(arena, words, "context", TP_STR("3")));
    if (*time)
        TP_TRY(add_flag(arena, words, "time", tp_str_of(time)));
    if (*type)
        TP_TRY(add_flag(arena, words, "sample_index", tp_str_of(type)));
    const tp_restated_arguments *arguments = digest->request->arguments;
    TP_TRY_ALLOC(!arguments || tp_vec_append(words, arguments->words, arguments->count));
    return NULL;
}
