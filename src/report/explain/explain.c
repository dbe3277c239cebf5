// SPDX-License-Identifier: Apache-2.0
// explain.c - the reports -explain and -explain_address, and what they share.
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

static void put_check(tp_buffer *out, const tp_module *module)
{
    if (!module->binary->object) {
        tp_puts(out, "its symbols lie where the mapping needs them");
    } else if (module->id_check == TP_ID_MATCHES) {
        tp_puts(out, "the build id matches");
    } else if (module->is_from_process) {
        tp_puts(out, "it is the very file that the process had mapped");
    } else {
        tp_puts(out, module->id_check == TP_ID_LOST ? "the file has no build id; " : "the profile has no build id; ");
        tp_put_code_evidence(out, &module->evidence);
        if (tp_code_differs(&module->evidence))
            tp_puts(out, ", as if it were of another build");
    }
}

tp_error *tp_explain_search(tp_explanation *explanation, const tp_location *location, const tp_module *module,
                            tp_explained_search *out)
{
    const tp_report_request *request = explanation->request;
    tp_unnamed_cause about = tp_find_unnamed_cause(request->binaries, request->profile, location, TP_MISS_NONE);
    *out = (tp_explained_search){
        .path = about.path, .build_id = about.build_id, .module = module, .binary = module ? module->binary : NULL};
    if (!out->binary)
        return NULL;
    TP_AUTO_BUFFER check = {0};
    put_check(&check, module);
    TP_TRY(tp_buffer_finish(&check));
    TP_TRY_ALLOC(out->check = tp_arena_string(&explanation->arena, tp_buffer_str(&check)));
    return tp_binary_debug_search(out->binary, request->context, &out->debug);
}

tp_error *tp_explain_gap(tp_explanation *explanation, const tp_location *location, const tp_module *module,
                         tp_miss miss, tp_explained_gap *out)
{
    const tp_report_request *request = explanation->request;
    tp_unnamed_cause about = tp_find_unnamed_cause(request->binaries, request->profile, location, miss);
    about.module = module;
    TP_AUTO_BUFFER cause = {0};
    TP_AUTO_BUFFER remedy = {0};
    tp_put_cause(&cause, request->context, &about);
    tp_put_remedy(&remedy, request->context, &about);
    TP_TRY(tp_buffer_finish(&cause));
    TP_TRY(tp_buffer_finish(&remedy));
    *out = (tp_explained_gap){.miss = miss,
                              .locations = 1,
                              .cause = tp_arena_string(&explanation->arena, tp_buffer_str(&cause)),
                              .remedy = tp_arena_string(&explanation->arena, tp_buffer_str(&remedy))};
    TP_TRY_ALLOC(out->cause && out->remedy);
    return NULL;
}

static tp_error *begin(const tp_report_request *request, bool may_search, tp_explanation *explanation)
{
    if (request->format != TP_FORMAT_TEXT && request->format != TP_FORMAT_JSON)
        return tp_error_new(TP_ERR_USAGE, "explanations come as -format=text or -format=json");
    explanation->request = request;
    return tp_translator_for_report(request->binaries, request->context, request->profile, may_search,
                                    &explanation->translator);
}

tp_error *tp_report_explain(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_EXPLANATION explanation = {0};
    TP_TRY(begin(request, false, &explanation));
    TP_TRY(tp_explain_files(&explanation));
    (request->format == TP_FORMAT_JSON ? tp_put_explained_files_json : tp_put_explained_files)(out, &explanation);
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
    // The address may lie in a file that no sample needed.
    TP_TRY(begin(request, true, &explanation));
    TP_TRY(tp_explain_address(&explanation, address));
    if (request->format == TP_FORMAT_JSON)
        tp_put_explained_addresses_json(out, &explanation);
    else
        tp_put_explained_addresses(out, &explanation);
    return NULL;
}
