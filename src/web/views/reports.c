// SPDX-License-Identifier: Apache-2.0
// reports.c - the views whose data is that of a report on the command line.
#include "web/views/views.h"

#include "analysis/pattern.h"
#include "base/texts.h"
#include "report/listing.h"
#include "report/tree.h"

#define TOP_ROWS 500
#define PEEK_NODES 200
#define MAX_ROUTINES 50

// What peek, source and disasm list: the names in `sel` parameters, or else as in pprof the pattern in `f`.
static tp_error *set_subject(tp_job *job, const tp_exchange *exchange)
{
    const char *selected = tp_parameter_value(exchange, "sel");
    job->request.argument = *selected ? selected : tp_parameter_value(exchange, "f");
    if (!*selected || job->settings.query.literal)
        return NULL;

    TP_AUTO_BUFFER pattern = {0}; // peek tries it on "ADDRESS NAME FILE:LINE"
    for (size_t i = 0; i < exchange->parameters.count; i++) {
        tp_parameter parameter = exchange->parameters.items[i];
        if (strcmp(parameter.name, "sel") == 0 && *parameter.value) {
            tp_puts(&pattern, pattern.size ? "|" : "^(?:[0-9a-f]{16} )?(?:");
            tp_put_quoted_name(&pattern, tp_str_of(parameter.value));
        }
    }
    tp_puts(&pattern, ")(?:$| |:\\d)");
    tp_str text;
    TP_TRY(tp_buffer_take(&pattern, &job->arena, &text));
    job->request.argument = text.data;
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
    return tp_listing_write_json(
        request,
        &(tp_listing_options){.kind = TP_LISTING_SOURCE_AND_CODE, .max_routines = MAX_ROUTINES, .confined = true}, out);
}

static tp_error *report_disassembly(const tp_report_request *request, tp_buffer *out)
{
    return tp_listing_write_json(
        request, &(tp_listing_options){.kind = TP_LISTING_DISASSEMBLY, .max_routines = MAX_ROUTINES, .confined = true},
        out);
}

// A function that is always inlined has no symbol. Its instructions are then found through its lines.
static tp_error *report_instructions(const tp_report_request *request, tp_buffer *out)
{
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
