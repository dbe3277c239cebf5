// SPDX-License-Identifier: Apache-2.0
// gather.c - reads or fetches the sources on several threads, and merges them in order.
#include "driver/gather.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "base/files_read.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/sort.h"
#include "formats/format.h"
#include "net/url.h"
#include "profile/columns.h"
#include "profile/merge.h"
#include "symbolize/recorded_names.h"

enum { MAX_FETCHES = 128 };

typedef struct {
    const tp_gather_plan *plan;
    const tp_input_list *sources;
    tp_context reading; // for the work on one source
    size_t totals[2];
    // Each task waits for its turn to merge, and only then touches what follows.
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn;
    bool stopped;
    tp_merger sides[2];
} gathering;

typedef struct {
    tp_arena arena;
    tp_profile profile;
    const char *url; // as it was fetched, or NULL
} one_source;

static void free_source(one_source *source)
{
    tp_arena_release(&source->arena);
    tp_profile_free(&source->profile);
}

static tp_error *fetch(const tp_gather_plan *plan, const char *name, one_source *source, tp_blob *out)
{
    tp_fetch_plan fetching;
    TP_TRY(tp_plan_fetch(&source->arena, name, plan->options->seconds, plan->options->timeout, &fetching));
    source->url = fetching.url;
    const char *shown = tp_url_without_secrets(&source->arena, fetching.url);
    TP_TRY_ALLOC(shown);
    tp_warn(plan->context, "Fetching profile over HTTP from %s", shown);
    if (plan->options->seconds > 0)
        tp_warn(plan->context, "Please wait... (%" PRId64 "s)", plan->options->seconds);
    return tp_http_request(plan->http, plan->context, fetching.url, NULL, fetching.timeout_seconds, out);
}

static tp_error *describe_source(tp_input_name name, tp_profile *profile)
{
    tp_source source = {.is_base = name.is_base,
                        .time_nanos = profile->time_nanos,
                        .duration_nanos = profile->duration_nanos,
                        .period = profile->period};
    TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(name.shown), &source.name));
    return tp_vec_push(&profile->sources, source) ? NULL : tp_error_nomem();
}

static tp_error *read_source(const gathering *self, tp_input_name name, one_source *source)
{
    const tp_gather_plan *plan = self->plan;
    const tp_context *context = &self->reading;
    TP_AUTO_BLOB input = {0};
    tp_read_context reader = {
        .context = context,
        .binaries = plan->binaries,
        .name = name.shown,
        .binary = name.is_base && *plan->options->base_binary ? plan->options->base_binary : plan->binary,
        .wants_shares = plan->keep_shares,
        .sample_index = plan->sample_index,
    };
    if (name.is_empty_folder)
        return tp_error_new(TP_ERR_NOT_FOUND, "the folder holds no profile");
    TP_TRY(name.is_url ? fetch(plan, name.name, source, &input) : tp_file_read_start(context, name.name, &input));
    if (!name.is_url && tp_file_is_regular(name.name))
        TP_TRY_ALLOC(reader.folder = tp_arena_string(&source->arena, tp_path_folder(tp_str_of(name.name))));
    TP_TRY(tp_profile_read(&reader, &input, &source->profile));
    tp_blob_free(&input);

    tp_locate_options locating = {reader.binary, plan->options->buildid, reader.folder, plan->translate};
    TP_TRY(tp_locate_binaries(plan->binaries, context, &locating, &source->profile));
    if (plan->translate != TP_TRANSLATE_NOTHING)
        TP_TRY(tp_weigh_recorded_names(plan->binaries, context, reader.name, &source->profile));
    if (plan->options->tag_source)
        TP_TRY(tp_profile_set_label(context, &source->profile, TP_STR("source"), tp_str_of(name.shown)));
    return plan->keep_shares ? describe_source(name, &source->profile) : NULL;
}

// Consumes `failure`, the outcome of reading the source.
static tp_error *merge_source(gathering *self, tp_input_name name, one_source *source, tp_error *failure)
{
    const tp_gather_plan *plan = self->plan;
    failure = tp_error_wrap(failure, "%s", strcmp(name.name, "-") == 0 ? "standard input" : name.shown);
    if (tp_error_is_fatal(failure) || (failure && (plan->context->strict || self->totals[name.is_base] == 1)))
        return failure;
    if (failure) {
        tp_warn(plan->context, "%s", failure->message);
        tp_error_free(failure);
        return NULL;
    }
    if (source->url)
        TP_TRY(tp_symbol_servers_add(plan->servers, source->url, &source->profile));
    if (!name.is_url && strcmp(name.name, "-") != 0 && !self->totals[1])
        TP_TRY(tp_files_read_mark_summed(name.name));
    return tp_merger_add(&self->sides[name.is_base], &source->profile, name.shown);
}

static void show_progress(const gathering *self, size_t next)
{
    char text[256];
    tp_input_name name = self->sources->items[next];
    const char *verb = name.is_url ? "Fetching" : "Loading";
    if (self->sources->count == 1)
        snprintf(text, sizeof text, "%s %s", verb, name.shown);
    else
        snprintf(text, sizeof text, "%s profile %zu of %zu", verb, next + 1, self->sources->count);
    tp_progress_show(self->plan->progress, text);
}

// Tasks start in order, so the one whose turn it is always runs. At most one profile for each thread is in memory.
static tp_error *gather_source(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    gathering *self = shared;
    tp_input_name name = self->sources->items[index];
    TP_CLEANUP(free_source) one_source source = {0};
    tp_error *error = read_source(self, name, &source);

    pthread_mutex_lock(&self->lock);
    while (self->turn != index && !self->stopped)
        pthread_cond_wait(&self->turn_changed, &self->lock);
    bool stopped = self->stopped;
    pthread_mutex_unlock(&self->lock);
    if (stopped) {
        tp_error_free(error);
        return NULL;
    }
    error = merge_source(self, name, &source, error);
    if (index + 1 < self->sources->count)
        show_progress(self, index + 1);

    pthread_mutex_lock(&self->lock);
    self->turn++;
    self->stopped = error != NULL;
    pthread_cond_broadcast(&self->turn_changed);
    pthread_mutex_unlock(&self->lock);
    return error;
}

static tp_error *finish_side(gathering *self, bool is_base, tp_profile *out)
{
    size_t loaded = self->sides[is_base].count, total = self->totals[is_base];
    const char *kind = is_base ? "base" : "source";
    if (total && !loaded)
        return tp_error_new(TP_ERR_IO, "failed to fetch any %s profiles", kind);
    if (loaded < total)
        tp_warn(self->plan->context, "Fetched %zu %s profiles out of %zu; %zu failed", loaded, kind, total,
                total - loaded);
    return tp_merger_finish(&self->sides[is_base], out);
}

static void free_gathering(gathering *self)
{
    tp_merger_free(&self->sides[0]);
    tp_merger_free(&self->sides[1]);
}

tp_error *tp_gather(const tp_gather_plan *plan, const tp_input_list *sources, tp_profile sides[2])
{
    TP_CLEANUP(free_gathering)
    gathering self = {
        .plan = plan,
        .sources = sources,
        .reading = *plan->context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
        .sides = {{.context = plan->context}, {.context = plan->context}},
    };
    unsigned fetches = 0;
    for (size_t i = 0; i < sources->count; i++) {
        self.totals[sources->items[i].is_base]++;
        fetches += sources->items[i].is_url && fetches < MAX_FETCHES;
    }
    // Fetches mostly wait, and should cover the same stretch of time, so each gets a thread.
    unsigned processors = tp_worker_count(plan->context, SIZE_MAX);
    self.reading.threads = (unsigned)TP_MAX(processors / sources->count, 1);
    // Only a source that has begun may see a cancellation: one that never takes its turn would hold up the rest.
    tp_context scheduling = {.threads = TP_MAX(processors, fetches)};
    show_progress(&self, 0);
    TP_TRY(tp_parallel_for(&scheduling, sources->count, gather_source, &self));
    TP_TRY(finish_side(&self, false, &sides[0]));
    return finish_side(&self, true, &sides[1]);
}
