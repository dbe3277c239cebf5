// SPDX-License-Identifier: Apache-2.0
// service.c - reads requests and answers them. Whatever has arrived is one batch: the whole of a file, or the single
// line of a caller who waits for each answer.
#include "cli/symbolize/service.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/sort.h"
#include "cli/symbolize/printer.h"

enum {
    READ_SIZE = 1 << 20,
    LARGEST_BATCH = 16 << 20, // bytes of requests
    BATCH_REQUESTS = 1 << 20,
};

typedef struct {
    TP_VEC(tp_symbolize_request) requests;
    tp_arena arena;
} batch;

static void clear_batch(batch *work)
{
    tp_vec_free(&work->requests);
    tp_arena_release(&work->arena);
}

static tp_error *add_request(tp_symbolize_modules *modules, batch *work, tp_str line)
{
    TP_TRY_ALLOC(tp_vec_reserve(&work->requests, 1));
    return tp_symbolize_parse(modules, line, &work->arena, &work->requests.items[work->requests.count++]);
}

static tp_resolve_options options_for(const tp_symbolize_settings *settings, tp_request_kind kind)
{
    bool as_addr2line = settings->style == TP_STYLE_ADDR2LINE, as_json = settings->style == TP_STYLE_JSON;
    // Without inlines, llvm-symbolizer's own styles name the outermost function, and addr2line's the innermost.
    bool names_outermost = (settings->style == TP_STYLE_LLVM || as_json) && settings->names == TP_NAMES_LINKAGE;
    return (tp_resolve_options){
        .no_inlines = !settings->inlines && names_outermost,
        .start_files = as_json || settings->verbose,
        .variables = as_addr2line || (kind == TP_REQUEST_DATA && !as_json),
        .as_data = kind == TP_REQUEST_DATA,
        .debug_names = as_addr2line,
        .like_llvm = !as_addr2line,
    };
}

typedef struct {
    uint64_t group; // the module and the kind
    tp_symbolize_request *request;
} grouped_request;

static tp_error *resolve_group(tp_symbolize_modules *modules, const grouped_request *group, size_t count,
                               tp_arena *arena)
{
    const tp_symbolize_module *module = &modules->list.items[group->request->module];
    TP_AUTO_FREE uint64_t *addresses = tp_alloc_large(count, sizeof *addresses);
    tp_resolution *answers = tp_arena_alloc_raw(arena, count, sizeof *answers);
    TP_TRY_ALLOC(addresses && answers);
    for (size_t i = 0; i < count; i++)
        addresses[i] = group[i].request->address + module->base;
    tp_resolve_options options = options_for(modules->settings, group->request->kind);
    TP_TRY(tp_resolve(&modules->context, module->resolver, &options, addresses, count, arena, answers));
    for (size_t i = 0; i < count; i++)
        group[i].request->answer = &answers[i];
    return NULL;
}

static tp_error *answer(tp_symbolize_modules *modules, batch *work, bool as_array)
{
    TP_AUTO_FREE TP_VEC(grouped_request) sorted = {0};
    for (size_t i = 0; i < work->requests.count; i++) {
        tp_symbolize_request *request = &work->requests.items[i];
        if (request->has_address && request->kind != TP_REQUEST_FRAME && modules->list.items[request->module].object)
            TP_TRY_ALLOC(
                tp_vec_push(&sorted, (grouped_request){(uint64_t)request->module << 2 | request->kind, request}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(sorted.items, sorted.count, sizeof *sorted.items));
    TP_TRY(tp_binaries_check_unchanged(modules->binaries));
    for (size_t first = 0, end; first < sorted.count; first = end) {
        end = tp_count_keys_up_to(sorted.items, sorted.count, sizeof *sorted.items, sorted.items[first].group);
        TP_TRY(resolve_group(modules, &sorted.items[first], end - first, &work->arena));
    }
    TP_TRY(tp_symbolize_print(modules, work->requests.items, work->requests.count, as_array));
    clear_batch(work);
    return NULL;
}

// Waits for some input, and then takes all that is there.
static tp_error *read_available(tp_buffer *input, bool *ended)
{
    struct pollfd more = {STDIN_FILENO, POLLIN};
    do {
        char *room = tp_buffer_room(input, READ_SIZE);
        if (!room)
            return tp_buffer_finish(input);
        ssize_t size = read(STDIN_FILENO, room, READ_SIZE);
        if (size < 0 && errno == EAGAIN)
            poll(&more, 1, -1);
        else if (size < 0 && errno != EINTR)
            return tp_error_errno("standard input");
        input->size += size > 0 ? (size_t)size : 0;
        *ended = size == 0;
    } while (!*ended && input->size < LARGEST_BATCH && poll(&more, 1, 0) > 0);
    return NULL;
}

static tp_error *serve_input(tp_symbolize_modules *modules)
{
    TP_AUTO_BUFFER input = {0};
    TP_CLEANUP(clear_batch) batch work = {0};
    for (bool ended = false, first = true; !ended;) {
        TP_TRY(read_available(&input, &ended));
        tp_str all = tp_buffer_str(&input), line;
        size_t last_break = tp_str_find_last_byte(all, '\n');
        size_t whole = ended ? all.size : last_break < all.size ? last_break + 1 : 0;
        if (!whole && all.size >= LARGEST_BATCH)
            return tp_error_new(TP_ERR_MALFORMED, "standard input: a line is longer than %d bytes", LARGEST_BATCH);
        if (!whole)
            continue;
        tp_str lines = tp_str_head(all, whole);
        if (first)
            tp_str_eat_bom(&lines);
        first = false;
        while (tp_str_next_line(&lines, &line)) {
            TP_TRY(add_request(modules, &work, line));
            if (work.requests.count == BATCH_REQUESTS)
                TP_TRY(answer(modules, &work, false));
        }
        TP_TRY(answer(modules, &work, false));
        input.size -= whole;
        memmove(input.data, input.data + whole, input.size);
    }
    return NULL;
}

static tp_error *serve_arguments(tp_symbolize_modules *modules, char *const *arguments, size_t count)
{
    TP_CLEANUP(clear_batch) batch work = {0};
    for (size_t i = 0; i < count; i++)
        TP_TRY(add_request(modules, &work, tp_str_of(arguments[i])));
    return answer(modules, &work, true);
}

// In JSON, a caller reads the failure of --obj from standard output.
static int refuse_object(const tp_symbolize_modules *modules)
{
    tp_symbolize_request request = {.answer = &(tp_resolution){0}, .module = 1, .has_address = true};
    if (modules->settings->style == TP_STYLE_JSON)
        tp_error_free(tp_symbolize_print(modules, &request, 1, false));
    return EXIT_FAILURE;
}

int tp_symbolize_serve(const tp_symbolize_settings *settings, char *const *arguments, size_t count)
{
    TP_CLEANUP(tp_symbolize_modules_free) tp_symbolize_modules modules = {0};
    tp_error *error = tp_symbolize_modules_init(&modules, settings);
    if (!error && settings->object && !modules.list.items[1].object)
        return refuse_object(&modules);
    if (!error)
        error = count ? serve_arguments(&modules, arguments, count) : serve_input(&modules);
    if (!error)
        return EXIT_SUCCESS;
    tp_symbolize_complain(settings, "%s", error->message);
    tp_error_free(error);
    return EXIT_FAILURE;
}
