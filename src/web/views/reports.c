// SPDX-License-Identifier: Apache-2.0
// reports.c - the views whose data is that of a report on the command line.
#include "web/views/views.h"

#include "analysis/identity.h"
#include "analysis/pattern.h"
#include "base/texts.h"
#include "report/listing.h"
#include "report/tree.h"

#define TOP_ROWS 500
#define PEEK_NODES 200
#define MAX_ROUTINES 50

// A `sel` parameter is an identity, or the name of a function, or under -files that of a file.
static tp_error *put_selected(tp_buffer *out, const tp_query *query, const char *selected)
{
    TP_AUTO_IDENTITIES identities = {0};
    TP_TRY(tp_identities_parse(&identities, selected, query, 0));
    tp_puts(out, out->size ? "|" : "");
    if (!identities.regexp) {
        tp_puts(out, selected);
        return NULL;
    }
    if (out->size == 0 && selected[0] == '[') { // it may be a binary's unnamed code, which only -peek prints so
        tp_puts(out, "^(?:[0-9a-f]{16} )?");
        tp_put_quoted_name(out, tp_str_of(selected));
        tp_puts(out, "$|");
    }
    tp_put_identity(out, TP_FIELD_FUNCTION, tp_str_of(selected));
    if (query->granularity == TP_GRANULARITY_FILES) {
        tp_put_char(out, '|');
        tp_put_identity(out, TP_FIELD_FILE, tp_str_of(selected));
    }
    return NULL;
}

// What peek, source and disasm list: the selection, or else as in pprof the pattern in `f`.
static tp_error *set_subject(tp_job *job, const tp_exchange *exchange)
{
    TP_AUTO_BUFFER pattern = {0};
    for (size_t i = 0; i < exchange->parameters.count; i++) {
        tp_parameter parameter = exchange->parameters.items[i];
        if (strcmp(parameter.name, "sel") == 0 && *parameter.value)
            TP_TRY(put_selected(&pattern, &job->settings.query, parameter.value));
    }
    tp_str text;
    TP_TRY(tp_buffer_take(&pattern, &job->arena, &text));
    job->request.argument = text.size ? text.data : tp_parameter_value(exchange, "f");
    return NULL;
}

static tp_error *reply_with_report(tp_job *job, tp_report *report, tp_json *json)
{
    job->request.format = TP_FORMAT_JSON;
    tp_json_key(json, TP_STR("result"));
    TP_TRY(report(&job->request, json->out));
    json->needs_comma = true;
    return tp_json_page_header_of_request(json, &job->request);
}

tp_error *tp_web_top(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    if (job.settings.query.nodecount < 0)
        job.settings.query.nodecount = TOP_ROWS;
    return reply_with_report(&job, tp_report_top, json);
}

tp_error *tp_web_labels(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    return reply_with_report(&job, tp_report_tags, json);
}

static tp_error *report_peek(const tp_report_request *request, tp_buffer *out)
{
    return tp_peek_write_json(request, PEEK_NODES, out);
}

tp_error *tp_web_peek(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_TRY(set_subject(&job, exchange));
    if (job.settings.query.granularity == TP_GRANULARITY_UNSET)
        job.settings.query.granularity = TP_GRANULARITY_LINES;
    return reply_with_report(&job, report_peek, json);
}

static tp_error *report_source(const tp_report_request *request, tp_buffer *out)
{
    return tp_listing_write_json(request,
                                 &(tp_listing_options){.kind = TP_LISTING_SOURCE_AND_CODE,
                                                       .max_routines = MAX_ROUTINES,
                                                       .confined = true,
                                                       .obeys_noinlines = true},
                                 out);
}

static tp_error *report_disassembly(const tp_report_request *request, tp_buffer *out)
{
    return tp_listing_write_json(
        request, &(tp_listing_options){.kind = TP_LISTING_DISASSEMBLY, .max_routines = MAX_ROUTINES, .confined = true},
        out);
}

static tp_error *find_inlined_copy(const tp_report_request *request, bool *found)
{
    const tp_profile *profile = request->profile;
    TP_AUTO_IDENTITIES identities = {0};
    TP_TRY(tp_identities_parse(&identities, request->argument, request->query, TP_POSITION_FIELDS));
    for (uint32_t i = 0; !request->query->noinlines && !*found && i < profile->locations.count; i++)
        for (uint32_t line = 0; line + 1 < profile->locations.items[i].line_count; line++)
            *found |= tp_identities_match(&identities, profile, i, line);
    return tp_identities_finish(&identities);
}

// The inlined copies of a function lie outside its symbol, so its instructions are then found through its lines.
// That also lists a function whose code is missing, with the reason.
static tp_error *report_instructions(const tp_report_request *request, tp_buffer *out)
{
    bool is_inlined = false;
    TP_TRY(find_inlined_copy(request, &is_inlined));
    if (is_inlined)
        return report_source(request, out);
    tp_error *error = report_disassembly(request, out);
    if (!error || error->kind != TP_ERR_NOT_FOUND)
        return error;
    tp_error_free(error);
    return report_source(request, out);
}

static tp_error *reply_with_listing(tp_exchange *exchange, tp_report *report, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_TRY(set_subject(&job, exchange));
    return reply_with_report(&job, report, json);
}

tp_error *tp_web_source(tp_exchange *exchange, tp_json *json)
{
    return reply_with_listing(exchange, report_source, json);
}

tp_error *tp_web_disasm(tp_exchange *exchange, tp_json *json)
{
    bool has_selection = *tp_parameter_value(exchange, "sel");
    return reply_with_listing(exchange, has_selection ? report_instructions : report_disassembly, json);
}

tp_error *tp_web_explain(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    job.request.format = TP_FORMAT_TEXT;
    TP_AUTO_BUFFER text = {0};
    TP_TRY(tp_report_explain(&job.request, &text));
    TP_TRY(tp_buffer_finish(&text));
    tp_json_str(json, "result", tp_buffer_str(&text));
    return tp_json_page_header_of_request(json, &job.request);
}
