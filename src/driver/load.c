// SPDX-License-Identifier: Apache-2.0
// load.c - runs the steps from inputs to a symbolized profile.
#include "driver/load.h"

#include <stdlib.h>

#include "analysis/export.h"
#include "analysis/prune.h"
#include "base/file.h"
#include "base/folders.h"
#include "driver/gather.h"
#include "driver/save.h"
#include "driver/symbolize_mode.h"
#include "net/debuginfod.h"
#include "object/object.h"
#include "profile/anonymous.h"
#include "profile/columns.h"
#include "profile/expansion.h"
#include "profile/merge.h"
#include "profile/overloads.h"
#include "report/explain/coverage.h"
#include "report/explain/warnings.h"
#include "symbolize/symbolize.h"

typedef struct {
    tp_session *session;
    const tp_load_request *request;
    const tp_context *context;
    const tp_load_options *options;
    tp_symbolize_mode mode;
    const tp_format *format; // NULL without -input_format
    double min_named;        // a fraction
    tp_arena arena;
    tp_input_list inputs;
    tp_http_client *http; // NULL unless an input is a URL
    tp_symbol_servers servers;
    tp_profile sides[2];
} loading;

static void free_loading(loading *self)
{
    tp_arena_release(&self->arena);
    tp_vec_free(&self->inputs);
    tp_http_client_free(self->http);
    tp_symbol_servers_free(&self->servers);
    tp_profile_free(&self->sides[0]);
    tp_profile_free(&self->sides[1]);
}

static const char *base_argument(const tp_load_options *options)
{
    return *options->diff_base ? options->diff_base : options->base;
}

static tp_error *parse_min_named(const char *text, double *fraction)
{
    char *end;
    *fraction = strtod(text, &end) / 100;
    if (*text && (end == text || (*end && strcmp(end, "%") != 0) || !(*fraction >= 0 && *fraction <= 1)))
        return tp_error_new(TP_ERR_USAGE, "invalid value \"%s\" for min_named: expected a percentage from 0 to 100",
                            text);
    return NULL;
}

static tp_error *list_inputs(loading *self)
{
    const tp_load_request *request = self->request;
    const tp_load_options *options = self->options;
    self->session->binary = tp_binary_argument(request->arguments, request->argument_count);
    if (*options->base_binary && !tp_file_is_object(options->base_binary))
        return tp_error_new(TP_ERR_USAGE, "-base_binary: %s is %s", options->base_binary,
                            tp_file_is_regular(options->base_binary) ? "not an ELF, Mach-O or PE file" : "missing");
    tp_input_search search = {.context = self->context,
                              .arena = &self->arena,
                              .list = &self->inputs,
                              .output = self->session->settings.output};
    for (size_t i = self->session->binary != NULL; i < request->argument_count; i++)
        TP_TRY(tp_inputs_add(&search, request->arguments[i]));
    search.is_base = true;
    if (*base_argument(options))
        TP_TRY(tp_inputs_add(&search, base_argument(options)));
    for (size_t i = 0; i < self->inputs.count; i++)
        self->session->read_standard_input |= strcmp(self->inputs.items[i].name, "-") == 0;
    for (size_t i = 0; i < self->inputs.count && request->needs_files; i++)
        if (self->inputs.items[i].is_url || !tp_file_is_regular(self->inputs.items[i].name))
            return tp_error_new(TP_ERR_USAGE, "%s is not a file that can be read again", self->inputs.items[i].shown);
    for (size_t i = 0; i < self->inputs.count && !self->http; i++)
        if (self->inputs.items[i].is_url)
            TP_TRY(
                tp_http_client_new(&(tp_tls_files){options->tls_cert, options->tls_key, options->tls_ca}, &self->http));
    return NULL;
}

static tp_error *open_binary_cache(loading *self)
{
    tp_binaries_options options = {
        .search_path = tp_folder_from_environment(&self->arena, "PPROF_BINARY_PATH", "pprof/binaries"),
        .perf_cache = tp_folder_from_environment(&self->arena, "PERF_BUILDID_DIR", ".debug"),
        .kallsyms = self->options->kallsyms,
        .trust_binary = self->options->trust_binary,
        .fetch = tp_debuginfod_fetcher(),
    };
    TP_TRY_ALLOC(options.search_path && options.perf_cache);
    return tp_binaries_new(self->context, &options, &self->session->binaries);
}

static tp_error *gather(loading *self)
{
    const tp_input_list *inputs = &self->inputs;
    unsigned keeps = self->request->keeps;
    bool saves = keeps & TP_KEEP_EVENTS_TO_SAVE || self->http; // a fetched profile is always saved
    tp_gather_plan plan = {
        .context = self->context,
        .options = self->options,
        .binaries = self->session->binaries,
        .binary = self->session->binary,
        .format = self->format,
        .translate = !self->mode.local  ? TP_TRANSLATE_NOTHING
                     : self->mode.force ? TP_TRANSLATE_ALL
                                        : TP_TRANSLATE_UNNAMED,
        .keeps_subtotals = inputs->count > 1 && keeps & TP_KEEP_SUBTOTALS,
        .keeps_events = keeps & TP_KEEP_EVENTS ||
                        (saves && inputs->count <= TP_MOST_INPUTS_WITH_SAVED_EVENTS && !*base_argument(self->options)),
        .progress = self->request->progress,
        .http = self->http,
        .servers = &self->servers,
        .unread_input = &self->session->unread_input,
    };
    return tp_gather(&plan, inputs, self->sides);
}

// trueprof-fleet reads these lines, to find the dumps of one process in different batches.
static void name_processes(const loading *self)
{
    const tp_profile *profile = &self->sides[0];
    for (size_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        if (input->process)
            tp_inform(self->context, "Dump of process <%s>: %s", tp_profile_string(profile, input->process).data,
                      tp_profile_string(profile, input->name).data);
    }
}

static tp_error *subtract_base(loading *self)
{
    tp_profile *sum = &self->sides[0], *base = &self->sides[1];
    const char *name = self->inputs.items[0].shown, *base_name = base_argument(self->options);
    if (*base_name && !tp_file_is_folder(base_name) && *base_name != '@')
        base_name = self->inputs.items[self->inputs.count - 1].shown;
    TP_CLEANUP(tp_merger_free) tp_merger merger = {.context = self->context};
    TP_TRY(tp_name_anonymous_functions(sum));
    TP_TRY(tp_name_anonymous_functions(base));
    TP_TRY(tp_match_anonymous_functions(sum, base));
    TP_TRY(tp_merger_add(&merger, sum, name));
    if (*base_name) {
        TP_TRY(tp_profile_make_base(self->context, base, *self->options->diff_base));
        TP_TRY(tp_merger_add(&merger, base, base_name));
    }
    return tp_merger_finish(&merger, &self->session->profile);
}

// Warnings and -min_named count the frames and the sample type that the report will show.
static tp_error *check_names(const loading *self)
{
    const tp_session *session = self->session;
    uint32_t column;
    tp_error *no_column = tp_profile_find_column(&session->profile, session->settings.query.sample_index, &column);
    if (no_column)
        return tp_error_keep_fatal(no_column); // the report will say so
    bool explained = self->request->quiet_about_names && !self->context->strict;
    tp_context context = *self->context;
    if (*session->settings.http)
        context.log = NULL; // the page has its own notice of unnamed code, which follows the filters
    if (self->mode.local && !explained)
        TP_TRY(tp_warn_of_unnamed(session->binaries, &context, &session->profile, column));
    double share = self->min_named > 0 ? tp_named_share(&session->profile, column) : 1;
    if (share < self->min_named - 1e-12)
        return tp_error_new(
            TP_ERR_NOT_FOUND,
            "only %.4g%% of the samples have a named leaf, and -min_named asks for %.4g%%; -explain says why",
            share * 100, self->min_named * 100);
    return NULL;
}

static tp_error *symbolize(loading *self)
{
    tp_session *session = self->session;
    tp_progress_show(self->request->progress, "Symbolizing");
    if (self->mode.local)
        TP_TRY(tp_symbolize_profile(session->binaries, self->context, self->mode.symbols_only, &session->profile));
    if (self->mode.remote && self->http)
        TP_TRY(tp_symbolize_remotely(&self->servers, self->http, self->context, self->mode.force,
                                     self->options->timeout, &session->profile));
    tp_forget_mapping_urls(&session->profile);
    if (self->mode.local || self->mode.remote)
        TP_TRY(tp_demangle_profile(self->context, self->mode.demangle, self->mode.force, &session->profile));
    TP_TRY(tp_name_overloads(&session->profile));
    TP_TRY(tp_hide_placeholders_of_mixed_builds(&session->profile));
    TP_TRY(tp_check_expansion_as_text(self->context, &session->profile));
    return NULL;
}

static tp_error *finish_profile(const loading *self)
{
    tp_profile *profile = &self->session->profile;
    if (self->options->all_frames)
        profile->drop_frames = profile->keep_frames = 0;
    TP_TRY(tp_apply_drop_frames(self->context, profile));
    TP_TRY(check_names(self));
    TP_AUTO_BUILDER builder = {.profile = profile, .context = self->context};
    if (*self->options->add_comment)
        TP_TRY(tp_builder_add_comment(&builder, tp_str_of(self->options->add_comment)));
    return self->servers.urls.count ? tp_save_fetched_profile(self->session) : NULL;
}

tp_error *tp_session_load(tp_session *session, const tp_load_request *request)
{
    session->warnings = TP_WARNING_LOG(NULL);
    session->context.log = &session->warnings;
    TP_CLEANUP(free_loading)
    loading self = {
        .session = session, .request = request, .context = &session->context, .options = &session->settings.load};
    self.mode = tp_parse_symbolize_mode(self.context, self.options->symbolize);
    TP_TRY(parse_min_named(self.options->min_named, &self.min_named));
    if (*self.options->input_format)
        TP_TRY(tp_format_find(self.options->input_format, &self.format));
    TP_TRY(list_inputs(&self));
    TP_TRY(open_binary_cache(&self));
    TP_TRY(gather(&self));
    if (self.options->name_processes)
        name_processes(&self);
    TP_TRY(subtract_base(&self));
    TP_TRY(symbolize(&self));
    return finish_profile(&self);
}

void tp_session_free(tp_session *session)
{
    tp_profile_free(&session->profile);
    tp_warning_log_free(&session->warnings);
    tp_binaries_free(session->binaries);
    session->binaries = NULL;
    tp_error_free(session->unread_input);
    session->unread_input = NULL;
}
