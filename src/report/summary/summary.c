// SPDX-License-Identifier: Apache-2.0
// summary.c - -summary: gathers the digest, and picks its form.
#include "report/summary.h"

#include "report/owner_forms.h"
#include "report/summary/digest.h"
#include "sources/sources.h"

static void free_digest(tp_digest *digest)
{
    tp_summary_free(&digest->summary);
    tp_vec_free(&digest->doubts);
    tp_arena_release(&digest->arena);
}

static void free_sources(tp_sources **sources)
{
    tp_sources_free(*sources);
}

static tp_error *find_lines(tp_digest *digest, tp_sources *sources, const tp_ranking *ranking, tp_str *lines)
{
    const tp_profile *profile = &digest->summary.owners.view.profile;
    for (size_t i = 0; i < ranking->count; i++) {
        const tp_frame *place = tp_trace_place(&digest->summary.owners, &ranking->rows[i]);
        if (!place->file.size || place->line <= 0)
            continue;
        const tp_bundle_site *site =
            tp_binaries_site(digest->request->binaries, &profile->locations.items[place->location]);
        tp_source_request request = {
            .recorded = tp_profile_string(profile, profile->functions.items[place->function].file).data,
            .shown = place->file.data,
            .function = place->name.data,
            .start_line = place->start_line > 0 ? place->start_line : 0,
            .last_line = place->line,
            .build_id = "",
            .bundle = site ? site->bundle : NULL};
        const tp_source_file *file;
        tp_str text;
        TP_TRY(tp_sources_find(sources, &request, &file));
        if (file->note || !tp_source_line(file, place->line, &text))
            continue;
        lines[i] = tp_str_trim(text);
        TP_TRY_ALLOC(lines[i].data = tp_arena_string(&digest->arena, lines[i]));
    }
    return NULL;
}

// A summary is made to be passed on, so a profile cannot draw just any file into it.
static tp_error *find_source_lines(tp_digest *digest)
{
    const tp_query *query = digest->request->query;
    tp_context quiet = tp_quiet_context(digest->request->context);
    const tp_view *view = &digest->summary.owners.view;
    tp_source_options options = {.source_path = query->source_path,
                                 .trim_path = query->trim_path,
                                 .confined = true,
                                 .profile = &view->profile,
                                 .has_base = view->selection.base != TP_BASE_NONE};
    TP_CLEANUP(free_sources) tp_sources *sources = NULL;
    TP_TRY(tp_sources_new(&quiet, options, &sources));
    TP_TRY(find_lines(digest, sources, &digest->summary.costs, digest->cost_lines));
    return find_lines(digest, sources, &digest->summary.blocked, digest->blocked_lines);
}

bool tp_digest_has_waits(const tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    return summary->blocked.count && tp_is_notable_wait(summary, summary->blocked.total);
}

bool tp_digest_mostly_waits(const tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    const tp_view *view = &summary->owners.view;
    return tp_digest_has_waits(digest) && strcmp(view->unit, "nanoseconds") == 0 &&
           summary->costs.total + summary->runnable < (double)view->profile.duration_nanos / 2;
}

bool tp_digest_hardly_runs(const tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    return tp_digest_mostly_waits(digest) && summary->samples < 30 &&
           summary->costs.total < (double)summary->owners.view.profile.duration_nanos / 50;
}

tp_error *tp_report_summary(const tp_report_request *request, tp_buffer *out)
{
    TP_CLEANUP(free_digest) tp_digest digest = {.request = request};
    TP_TRY(tp_summary_build(&digest.summary, request->context, request->profile, request->query));
    TP_TRY(tp_find_doubts(&digest));
    TP_TRY(find_source_lines(&digest));
    TP_TRY(tp_suggest_commands(&digest));
    return request->format == TP_FORMAT_JSON ? tp_put_digest_json(out, &digest) : tp_put_digest(out, &digest);
}

tp_error *tp_put_short_summary(const tp_report_request *request, bool explains_names, tp_buffer *out)
{
    TP_CLEANUP(free_digest) tp_digest digest = {.request = request};
    TP_TRY(tp_summary_build(&digest.summary, request->context, request->profile, request->query));
    if (explains_names)
        TP_TRY(tp_find_doubts(&digest));
    return tp_put_short_digest(out, &digest);
}
