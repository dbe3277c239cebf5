// SPDX-License-Identifier: Apache-2.0
// printer.c - formats the answers of a batch on several threads, which take turns to write.
#include "cli/symbolize/printer.h"

#include <pthread.h>
#include <unistd.h>

#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/sort.h"

enum { REQUESTS_IN_TASK = 1024, FETCH_AHEAD = 8 };

size_t tp_symbolize_frames(const tp_symbolize_printer *printer, const tp_symbolize_request *request,
                           const tp_source_frame **frames)
{
    static const tp_source_frame blank = TP_UNKNOWN_FRAME;
    *frames = request->answer->frame_count ? request->answer->frames : &blank;
    return printer->settings->inlines ? TP_MAX(request->answer->frame_count, 1) : 1;
}

tp_str tp_symbolize_name(tp_symbolize_printer *printer, const tp_source_frame *frame, bool is_data)
{
    const tp_symbolize_settings *settings = printer->settings;
    if (!is_data && settings->names != TP_NAMES_LINKAGE)
        return tp_str_of(settings->names == TP_NAMES_SHORT ? frame->short_name : "");
    if (settings->demangling == TP_DEMANGLE_NONE)
        return tp_str_of(frame->name);
    printer->name.size = 0;
    tp_demangle(tp_str_of(frame->name), settings->demangling, &printer->name);
    tp_buffer_fail(&printer->out, tp_buffer_finish(&printer->name));
    return tp_buffer_str(&printer->name);
}

tp_str tp_symbolize_path(const tp_symbolize_printer *printer, const char *path)
{
    return printer->settings->base_names ? tp_path_base(tp_str_of(path)) : tp_str_of(path);
}

typedef struct {
    const tp_symbolize_service *service;
    const tp_symbolize_request *requests;
    size_t count;
    bool as_array;
    tp_symbolize_printer *printers;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; // the task that writes next
    bool failed;
    size_t json_depth;
} printing;

// The answers lie in the order of their addresses, so each is a cache miss, and so are its names.
static void fetch_ahead(const printing *job, size_t index)
{
    if (index + 2 * FETCH_AHEAD >= job->count)
        return;
    const tp_resolution *later = job->requests[index + 2 * FETCH_AHEAD].answer;
    const tp_resolution *soon = job->requests[index + FETCH_AHEAD].answer;
    for (size_t i = 0; i < later->frame_count; i++)
        __builtin_prefetch(&later->frames[i].file);
    for (size_t i = 0; i < soon->frame_count; i++) {
        __builtin_prefetch(soon->frames[i].name);
        __builtin_prefetch(soon->frames[i].file);
    }
}

static void put_answer(const printing *job, tp_symbolize_printer *printer, size_t index)
{
    const tp_symbolize_request *request = &job->requests[index];
    const tp_symbolize_module *module = &job->service->modules.items[request->module];
    if (printer->settings->style != TP_STYLE_JSON) {
        tp_symbolize_put_text(printer, module, request);
        return;
    }
    if (job->as_array)
        tp_put_char(&printer->out, index ? ',' : '[');
    tp_symbolize_put_json(printer, module, request);
    tp_puts(&printer->out, !job->as_array ? "\n" : index + 1 == job->count ? "]\n" : "");
}

static tp_error *write_out(printing *job, tp_symbolize_printer *printer)
{
    tp_buffer *text = &printer->out;
    TP_TRY(tp_buffer_finish(text));
    if (printer->settings->style == TP_STYLE_JSON && printer->settings->pretty) {
        text = &printer->name;
        text->size = 0;
        tp_symbolize_indent_json(text, tp_buffer_str(&printer->out), &job->json_depth);
        TP_TRY(tp_buffer_finish(text));
    }
    return tp_error_wrap(tp_write_all(STDOUT_FILENO, tp_str_as_bytes(tp_buffer_str(text))), "standard output");
}

// Tasks start in order and are never cancelled, so every turn comes.
static tp_error *print_some(void *shared, size_t task, unsigned worker)
{
    printing *job = shared;
    tp_symbolize_printer *printer = &job->printers[worker];
    printer->out.size = 0;
    for (size_t i = task * REQUESTS_IN_TASK; i < TP_MIN((task + 1) * REQUESTS_IN_TASK, job->count); i++) {
        fetch_ahead(job, i);
        put_answer(job, printer, i);
    }

    pthread_mutex_lock(&job->lock);
    while (job->turn != task)
        pthread_cond_wait(&job->turn_passed, &job->lock);
    tp_error *error = job->failed ? NULL : write_out(job, printer);
    job->failed |= error != NULL;
    job->turn++;
    pthread_cond_broadcast(&job->turn_passed);
    pthread_mutex_unlock(&job->lock);
    return error;
}

tp_error *tp_symbolize_print(const tp_symbolize_service *service, const tp_symbolize_request *requests, size_t count,
                             bool as_array)
{
    size_t tasks = (count + REQUESTS_IN_TASK - 1) / REQUESTS_IN_TASK;
    unsigned workers = tp_worker_count(&service->context, tasks);
    tp_symbolize_printer *printers = aligned_alloc(_Alignof(tp_symbolize_printer), workers * sizeof *printers);
    TP_TRY_ALLOC(printers);
    for (unsigned i = 0; i < workers; i++)
        printers[i] = (tp_symbolize_printer){.settings = service->settings};
    printing job = {service, requests, count, as_array, printers, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    tp_error *error = tp_parallel_for(&service->context, tasks, print_some, &job);
    for (unsigned i = 0; i < workers; i++) {
        tp_buffer_free(&printers[i].out);
        tp_buffer_free(&printers[i].name);
    }
    free(printers);
    return error;
}
