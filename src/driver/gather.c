// SPDX-License-Identifier: Apache-2.0
// gather.c - reads or fetches the inputs on several threads, and merges them in order.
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
    const tp_input_list *inputs;
    tp_context reading; // for the work on one input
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
} one_input;

static void free_input(one_input *input)
{
    tp_arena_release(&input->arena);
    tp_profile_free(&input->profile);
}

static tp_error *fetch(const tp_gather_plan *plan, const char *name, one_input *input, tp_blob *out)
{
    tp_fetch_plan fetching;
    TP_TRY(tp_plan_fetch(&input->arena, name, plan->options->seconds, plan->options->timeout, &fetching));
    input->url = fetching.url;
    const char *shown = tp_url_without_secrets(&input->arena, fetching.url);
    TP_TRY_ALLOC(shown);
    tp_inform(plan->context, "Fetching profile over HTTP from %s", shown);
    if (plan->options->seconds > 0)
        tp_inform(plan->context, "Please wait... (%" PRId64 "s)", plan->options->seconds);
    return tp_http_request(plan->http, plan->context, fetching.url, NULL, fetching.timeout_seconds, out);
}

// Adds to what the reader has said of the file's inputs, of which a series of states has several.
static tp_error *describe_inputs(const gathering *self, tp_input_name name, tp_profile *profile)
{
    TP_AUTO_BUILDER builder = {.profile = profile, .context = &self->reading};
    tp_input_role base_role = *self->plan->options->diff_base ? TP_ROLE_DIFF_BASE : TP_ROLE_BASE;
    for (size_t i = 0; i < profile->inputs.count; i++) {
        tp_input *input = &profile->inputs.items[i];
        if (!input->name)
            TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(name.shown), &input->name));
        input->role = name.is_base ? base_role : TP_ROLE_PROFILE;
        input->period = profile->period;
        if (profile->inputs.count == 1) {
            input->time_nanos = profile->time_nanos;
            input->duration_nanos = profile->duration_nanos;
        }
    }
    // A later state of the same process may take this one's place.
    bool may_be_left_out = self->inputs->count > 1 && profile->inputs.items[0].process;
    return self->plan->keeps_subtotals || may_be_left_out ? tp_builder_subtotal_all_samples(&builder) : NULL;
}

static tp_error *read_input(const gathering *self, tp_input_name name, one_input *input)
{
    const tp_gather_plan *plan = self->plan;
    const tp_context *context = &self->reading;
    TP_AUTO_BLOB bytes = {0};
    tp_read_context reader = {
        .context = context,
        .binaries = plan->binaries,
        .name = name.shown,
        .binary = name.is_base && *plan->options->base_binary ? plan->options->base_binary : plan->binary,
        .format = plan->format,
        .keeps_events = plan->keeps_events,
    };
    if (name.is_empty_folder)
        return tp_error_new(TP_ERR_NOT_FOUND, "the folder holds no profile");
    TP_TRY(name.is_url ? fetch(plan, name.name, input, &bytes) : tp_file_read_start(context, name.name, &bytes));
    if (!name.is_url && tp_file_is_regular(name.name))
        TP_TRY_ALLOC(reader.folder = tp_arena_string(&input->arena, tp_path_folder(tp_str_of(name.name))));
    TP_TRY(tp_profile_read(&reader, &bytes, &input->profile));
    tp_blob_free(&bytes);

    tp_locate_options locating = {.binary = reader.binary,
                                  .build_id = plan->options->buildid,
                                  .folder = reader.folder,
                                  .profile_path = reader.folder ? name.name : NULL,
                                  .translate = plan->translate};
    TP_TRY(tp_locate_binaries(plan->binaries, context, &locating, &input->profile));
    if (plan->translate != TP_TRANSLATE_NOTHING)
        TP_TRY(tp_weigh_recorded_names(plan->binaries, context, reader.name, &input->profile));
    if (plan->options->tag_source)
        TP_TRY(tp_profile_set_label(context, &input->profile, TP_STR("source"), tp_str_of(name.shown)));
    return describe_inputs(self, name, &input->profile);
}

// Consumes `failure`, the outcome of reading the input.
static tp_error *merge_input(gathering *self, tp_input_name name, one_input *input, tp_error *failure)
{
    const tp_gather_plan *plan = self->plan;
    failure = tp_error_wrap(failure, "%s", strcmp(name.name, "-") == 0 ? "standard input" : name.shown);
    if (tp_error_is_fatal(failure) || (failure && (plan->context->strict || self->totals[name.is_base] == 1)))
        return failure;
    if (failure) {
        tp_warn(plan->context, "%s", failure->message);
        if (*plan->unread_input)
            tp_error_free(failure);
        else
            *plan->unread_input = failure;
        return NULL;
    }
    if (input->url)
        TP_TRY(tp_symbol_servers_add(plan->servers, input->url, &input->profile));
    if (!name.is_url && strcmp(name.name, "-") != 0 && !self->totals[1])
        TP_TRY(tp_files_read_mark_summed(name.name));
    return tp_merger_add(&self->sides[name.is_base], &input->profile, name.shown);
}

static void show_progress(const gathering *self, size_t next)
{
    char text[256];
    tp_input_name name = self->inputs->items[next];
    const char *verb = name.is_url ? "Fetching" : "Loading";
    if (self->inputs->count == 1)
        snprintf(text, sizeof text, "%s %s", verb, name.shown);
    else
        snprintf(text, sizeof text, "%s profile %zu of %zu", verb, next + 1, self->inputs->count);
    tp_progress_show(self->plan->progress, text);
}

// Tasks start in order, so the one whose turn it is always runs. At most one profile for each thread is in memory.
static tp_error *gather_input(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    gathering *self = shared;
    tp_input_name name = self->inputs->items[index];
    TP_CLEANUP(free_input) one_input input = {0};
    tp_error *error = read_input(self, name, &input);

    pthread_mutex_lock(&self->lock);
    while (self->turn != index && !self->stopped)
        pthread_cond_wait(&self->turn_changed, &self->lock);
    bool stopped = self->stopped;
    pthread_mutex_unlock(&self->lock);
    if (stopped) {
        tp_error_free(error);
        return NULL;
    }
    error = merge_input(self, name, &input, error);
    if (index + 1 < self->inputs->count)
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

tp_error *tp_gather(const tp_gather_plan *plan, const tp_input_list *inputs, tp_profile sides[2])
{
    TP_CLEANUP(free_gathering)
    gathering self = {
        .plan = plan,
        .inputs = inputs,
        .reading = *plan->context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
        .sides = {{.context = plan->context}, {.context = plan->context}},
    };
    unsigned fetches = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        self.totals[inputs->items[i].is_base]++;
        fetches += inputs->items[i].is_url && fetches < MAX_FETCHES;
    }
    // Fetches mostly wait, and should cover the same stretch of time, so each gets a thread.
    unsigned processors = tp_worker_count(plan->context, SIZE_MAX);
    self.reading.threads = (unsigned)TP_MAX(processors / inputs->count, 1);
    // Only an input that has begun may see a cancellation: one that never takes its turn would hold up the rest.
    tp_context scheduling = {.threads = TP_MAX(processors, fetches)};
    show_progress(&self, 0);
    TP_TRY(tp_parallel_for(&scheduling, inputs->count, gather_input, &self));
    TP_TRY(finish_side(&self, false, &sides[0]));
    return finish_side(&self, true, &sides[1]);
}
