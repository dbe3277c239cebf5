// SPDX-License-Identifier: Apache-2.0
// explain.c - the reports -explain and -explain_address.
#include "report/explain/explanation.h"

static tp_error *begin(const tp_report_request *request, bool may_search, tp_explanation *explanation)
{
    if (request->format != TP_FORMAT_TEXT && request->format != TP_FORMAT_JSON)
        return tp_error_new(TP_ERR_USAGE, "explanations come as -format=text or -format=json");
    TP_TRY(tp_binaries_check_unchanged(request->binaries));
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
