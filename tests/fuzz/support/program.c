// SPDX-License-Identifier: Apache-2.0
#include "support/program.h"

#include <jansson.h>

#include "base/sort.h"
#include "driver/load.h"
#include "formats/format.h"
#include "web/routes.h"

void fuzz_program_free(fuzz_program *program)
{
    tp_session_free(&program->session);
    tp_command_line_free(&program->line);
    tp_vec_free(&program->words);
    tp_arena_release(&program->arena);
}

tp_error *fuzz_split(fuzz_program *program, tp_str command_line)
{
    char separator = tp_str_contains(command_line, "\t") ? '\t' : ' ';
    for (tp_str word; tp_str_next_item(&command_line, separator, &word);) {
        char *copy = tp_arena_string(&program->arena, word);
        TP_TRY_ALLOC(copy && tp_vec_push(&program->words, copy));
    }
    TP_TRY_ALLOC(tp_vec_push(&program->words, NULL));
    program->words.count--;
    return NULL;
}

static tp_error *parse_words(fuzz_program *program)
{
    return tp_parse_command_line(&fuzz_context, program->words.items, program->words.count, &program->line);
}

tp_error *fuzz_load(fuzz_program *program)
{
    TP_TRY(parse_words(program));
    const tp_command_line *line = &program->line;
    if (line->wants_help || line->wants_version)
        return tp_error_new(TP_ERR_USAGE, "nothing to load");
    tp_session *session = &program->session;
    *session = (tp_session){.context = fuzz_context, .settings = line->settings};
    session->context.strict = line->settings.load.strict;
    session->context.limits = line->settings.load.limits;
    session->context.limits.decompressed_size =
        TP_MIN(session->context.limits.decompressed_size, fuzz_context.limits.decompressed_size);
    tp_load_request request = tp_command_line_load_request(line);
    return tp_session_load(session, &request);
}

static void check_json(const tp_buffer *text)
{
    json_error_t problem;
    json_t *value =
        json_loadb(tp_buffer_str(text).data, text->size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    if (!value && json_error_code(&problem) != json_error_null_byte_in_key)
        fuzz_fail("the output is not JSON", problem.text);
    json_decref(value);
}

static void check_proto(const tp_buffer *bytes)
{
    TP_AUTO_BLOB blob = {tp_str_as_bytes(tp_buffer_str(bytes))};
    TP_AUTO_PROFILE profile = {0};
    tp_error *error = tp_profile_read(&(tp_read_context){.context = &fuzz_context, .name = "output"}, &blob, &profile);
    if (error && error->kind != TP_ERR_LIMIT)
        fuzz_fail("the output cannot be read back", error->message);
    tp_error_free(error);
}

tp_error *fuzz_report(const tp_session *session, const char *flags)
{
    AUTO_FUZZ_PROGRAM asked = {0};
    TP_TRY(fuzz_split(&asked, tp_str_of(flags)));
    TP_TRY_ALLOC(tp_vec_push(&asked.words, "source"));
    tp_error *error = parse_words(&asked);
    if (error)
        fuzz_fail(flags, error->message);
    TP_AUTO_JOB job;
    tp_job_start(&job, session, &session->context, &asked.line.settings, asked.line.argument);
    TP_AUTO_BUFFER out = {0};
    TP_TRY(asked.line.command->report(&job.request, &out));
    TP_TRY(tp_buffer_finish(&out));
    if (job.request.format == TP_FORMAT_JSON)
        check_json(&out);
    if (tp_str_is(tp_str_of(asked.line.command->extension), "pb.gz"))
        check_proto(&out);
    return NULL;
}

static void answer(const tp_web_site *site, tp_str line)
{
    TP_CLEANUP(tp_exchange_free) tp_exchange exchange = {.site = site};
    exchange.method = tp_str_eat(&line, "POST ") ? "POST" : tp_str_eat(&line, "DELETE ") ? "DELETE" : "GET";
    exchange.accepts_html = line.size & 1;
    tp_str path, query;
    tp_str_cut(line, "?", &path, &query);
    exchange.path = tp_arena_string(&exchange.arena, path);
    exchange.query = tp_arena_string(&exchange.arena, query);
    if (!exchange.path || !exchange.query || tp_route_at_once(&exchange))
        return;
    tp_route_slowly(&exchange);
    if (tp_str_starts_with(tp_str_of(exchange.content_type), "application/json"))
        check_json(&exchange.body);
}

void fuzz_requests(const tp_session *session, tp_str lines)
{
    enum { MAX_REQUESTS = 4 };
    TP_CLEANUP(tp_flame_cache_free) tp_flame_cache flames = TP_EMPTY_FLAME_CACHE;
    tp_str line;
    for (int i = 0; i < MAX_REQUESTS && tp_str_next_line(&lines, &line); i++)
        answer(&(tp_web_site){session, &flames}, line);
}
