// SPDX-License-Identifier: Apache-2.0
// explain.c - the reports -explain and -explain_address, and what they share.
#include <inttypes.h>

#include "report/explain/explanation.h"

void tp_explanation_free(tp_explanation *explanation)
{
    for (size_t i = 0; i < explanation->files.count; i++)
        tp_vec_free(&explanation->files.items[i].mappings);
    tp_vec_free(&explanation->files);
    tp_vec_free(&explanation->addresses);
    tp_translator_free(explanation->translator);
    tp_arena_release(&explanation->arena);
}

const char *tp_explained_source(size_t source)
{
    return source == TP_NAME_NONE ? "profile" : tp_name_source_text((tp_name_source)source);
}

const char *tp_segment_rights(const tp_segment *segment)
{
    static const char *const rights[] = {"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"};
    return rights[segment->readable * 4 + segment->writable * 2 + segment->executable];
}

static const char *describe_check(tp_arena *arena, const tp_finding *finding)
{
    if (!finding->binary->object)
        return "its symbols lie where the mapping needs them";
    if (finding->id_check == TP_ID_MATCHES)
        return "the build id matches";
    const char *lack = finding->id_check == TP_ID_LOST ? "the file has no build id" : "the profile has no build id";
    const tp_call_evidence *calls = &finding->calls;
    if (calls->verdict == TP_CALLS_UNTESTED)
        return tp_arena_printf(arena, "%s, and the file's code was not tested", lack);
    const char *verdict = calls->verdict == TP_CALLS_TOO_FEW  ? ", too few to tell"
                          : calls->verdict == TP_CALLS_DIFFER ? ", as if it were of another build"
                                                              : "";
    return tp_arena_printf(arena, "%s; %" PRIu32 " of %" PRIu32 " return addresses follow a call%s", lack,
                           calls->following, calls->tested, verdict);
}

tp_error *tp_explain_search(tp_explanation *explanation, const tp_location *location, tp_explained_search *out)
{
    const tp_report_request *request = explanation->request;
    tp_complaint about;
    TP_TRY(
        tp_complaint_of(request->binaries, explanation->translator, request->profile, location, TP_MISS_NONE, &about));
    *out =
        (tp_explained_search){about.path, about.build_id, about.finding, about.finding ? about.finding->binary : NULL};
    if (!out->binary)
        return NULL;
    out->check = describe_check(&explanation->arena, out->finding);
    TP_TRY_ALLOC(out->check);
    return tp_binary_debug_search(out->binary, request->context, &out->debug);
}

tp_error *tp_explain_gap(tp_explanation *explanation, const tp_location *location, tp_miss miss, tp_explained_gap *out)
{
    const tp_report_request *request = explanation->request;
    tp_complaint complaint;
    TP_TRY(tp_complaint_of(request->binaries, explanation->translator, request->profile, location, miss, &complaint));
    TP_AUTO_BUFFER cause = {0};
    TP_AUTO_BUFFER remedy = {0};
    tp_put_cause(&cause, request->context, &complaint);
    tp_put_remedy(&remedy, request->context, &complaint);
    TP_TRY(tp_buffer_finish(&cause));
    TP_TRY(tp_buffer_finish(&remedy));
    *out = (tp_explained_gap){miss, 1, tp_arena_string(&explanation->arena, tp_buffer_str(&cause)),
                              tp_arena_string(&explanation->arena, tp_buffer_str(&remedy))};
    TP_TRY_ALLOC(out->cause && out->remedy);
    return NULL;
}

static tp_error *begin(const tp_report_request *request, tp_explanation *explanation)
{
    if (request->query->format != TP_FORMAT_TEXT && request->query->format != TP_FORMAT_JSON)
        return tp_error_new(TP_ERR_USAGE, "explanations come as -format=text or -format=json");
    explanation->request = request;
    return tp_translator_for_profile(request->binaries, request->context, NULL, request->profile,
                                     &explanation->translator);
}

tp_error *tp_report_explain(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_EXPLANATION explanation = {0};
    TP_TRY(begin(request, &explanation));
    TP_TRY(tp_explain_files(&explanation));
    (request->query->format == TP_FORMAT_JSON ? tp_put_explained_files_json : tp_put_explained_files)(out,
                                                                                                      &explanation);
    return NULL;
}

tp_error *tp_report_explain_address(const tp_report_request *request, tp_buffer *out)
{
    tp_str text = tp_str_of(request->argument);
    uint64_t address;
    if (!tp_str_eat(&text, "0x"))
        tp_str_eat(&text, "0X");
    if (!tp_parse_uint(text, 16, &address))
        return tp_error_new(TP_ERR_USAGE, "explain_address needs an address in hex, not \"%s\"", request->argument);
    TP_AUTO_EXPLANATION explanation = {0};
    TP_TRY(begin(request, &explanation));
    TP_TRY(tp_explain_address(&explanation, address));
    if (request->query->format == TP_FORMAT_JSON)
        tp_put_explained_addresses_json(out, &explanation);
    else
        tp_put_explained_addresses(out, &explanation);
    return NULL;
}
