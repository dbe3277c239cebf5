// SPDX-License-Identifier: Apache-2.0
// printer.c - formats the answers of a batch on several threads, which take turns to write.
#include "cli/symbolize/printer.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "base/compare.h"
#include "base/escape.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/utf8.h"

enum { REQUESTS_IN_TASK = 1024, FETCH_AHEAD = 8 };

// One for each thread.
typedef struct {
    _Alignas(128) const tp_symbolize_settings *settings; // apart from its neighbours' cache lines
    tp_buffer out, name;
} answer_printer;

// Always at least one frame, which may be blank.
static size_t shown_frames(const answer_printer *printer, const tp_symbolize_request *request,
                           const tp_source_frame **frames)
{
    static const tp_source_frame blank = TP_UNKNOWN_FRAME;
    *frames = request->answer->frame_count ? request->answer->frames : &blank;
    return printer->settings->inlines ? TP_MAX(request->answer->frame_count, 1) : 1;
}

// Demangled if so asked. It lasts until the next call.
static tp_str shown_name(answer_printer *printer, const tp_source_frame *frame, bool is_data)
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

static tp_str shown_path(const answer_printer *printer, const char *path)
{
    return printer->settings->base_names ? tp_path_base(tp_str_of(path)) : tp_str_of(path);
}

// The LLVM and GNU styles of llvm-symbolizer, and that of addr2line itself.

// Escaped, since a line end in a name would put the caller out of step.
static void put_or_unknown(tp_buffer *out, tp_str text)
{
    tp_put_printable(out, text.size ? text : TP_STR("??"));
}

static void put_verbose_place(answer_printer *printer, const tp_source_frame *frame)
{
    tp_buffer *out = &printer->out;
    tp_puts(out, "  Filename: ");
    put_or_unknown(out, shown_path(printer, frame->file));
    if (frame->start_line) {
        tp_puts(out, "\n  Function start filename: ");
        tp_put_printable(out, shown_path(printer, frame->start_file));
        tp_printf(out, "\n  Function start line: %" PRIu32, frame->start_line);
    }
    if (frame->start_address)
        tp_printf(out, "\n  Function start address: 0x%" PRIx64, frame->start_address);
    tp_printf(out, "\n  Line: %" PRIu32 "\n  Column: %" PRIu32 "\n", frame->line, frame->column);
    if (frame->discriminator)
        tp_printf(out, "  Discriminator: %" PRIu32 "\n", frame->discriminator);
}

static void put_place(answer_printer *printer, const tp_source_frame *frame, bool found)
{
    tp_buffer *out = &printer->out;
    tp_symbolize_style style = printer->settings->style;
    put_or_unknown(out, shown_path(printer, frame->file));
    tp_put_char(out, ':');
    if (style == TP_STYLE_ADDR2LINE && found && !frame->line)
        tp_put_char(out, '?');
    else
        tp_put_uint(out, frame->line);
    if (style == TP_STYLE_LLVM) {
        tp_put_char(out, ':');
        tp_put_uint(out, frame->column);
    } else if (frame->discriminator && (frame->line || style == TP_STYLE_GNU)) {
        tp_printf(out, " (discriminator %" PRIu32 ")", frame->discriminator);
    }
    tp_put_char(out, '\n');
}

static void put_code(answer_printer *printer, const tp_symbolize_request *request)
{
    const tp_symbolize_settings *settings = printer->settings;
    bool as_addr2line = settings->style == TP_STYLE_ADDR2LINE, named = settings->names != TP_NAMES_NONE;
    bool found = request->answer->frame_count > 0;
    const tp_source_frame *frames;
    size_t count = shown_frames(printer, request, &frames);
    for (size_t i = 0; i < count; i++) {
        if (settings->pretty && i > 0 && (named || as_addr2line))
            tp_puts(&printer->out, " (inlined by) ");
        if (named) {
            put_or_unknown(&printer->out, shown_name(printer, &frames[i], false));
            if (settings->pretty)
                tp_puts(&printer->out, as_addr2line && !found ? " " : " at ");
            else
                tp_put_char(&printer->out, '\n');
        }
        if (settings->verbose)
            put_verbose_place(printer, &frames[i]);
        else
            put_place(printer, &frames[i], found);
    }
}

static void put_data(answer_printer *printer, const tp_symbolize_request *request)
{
    tp_buffer *out = &printer->out;
    const tp_source_frame *frame;
    shown_frames(printer, request, &frame);
    put_or_unknown(out, shown_name(printer, frame, true));
    tp_printf(out, "\n%" PRIu64 " %" PRIu64 "\n", request->answer->symbol_address, request->answer->symbol_size);
    put_or_unknown(out, tp_str_of(frame->file));
    if (*frame->file)
        tp_printf(out, ":%" PRIu32 "\n", frame->line);
    else
        tp_puts(out, ":?\n");
}

static void put_text_answer(answer_printer *printer, const tp_symbolize_module *module,
                            const tp_symbolize_request *request)
{
    const tp_symbolize_settings *settings = printer->settings;
    bool as_addr2line = settings->style == TP_STYLE_ADDR2LINE;
    if (settings->addresses && (as_addr2line || (request->has_address && !request->symbol))) {
        unsigned digits = as_addr2line ? 2U * module->object->word_size : 1;
        tp_puts(&printer->out, "0x");
        tp_put_hex(&printer->out, digits == 8 ? (uint32_t)request->address : request->address, digits);
        tp_puts(&printer->out, settings->pretty ? ": " : "\n");
    }
    if (request->kind == TP_REQUEST_CODE)
        put_code(printer, request);
    else if (request->kind == TP_REQUEST_DATA)
        put_data(printer, request);
    else
        tp_puts(&printer->out, "??\n");
    if (settings->style == TP_STYLE_LLVM)
        tp_put_char(&printer->out, '\n');
}

// llvm-symbolizer's JSON style. To match it byte for byte, keys are sorted and escapes are few.

// Each of these first writes `before`: the punctuation and the key.
static void put_string(tp_buffer *out, const char *before, tp_str text)
{
    tp_puts(out, before);
    tp_put_char(out, '"');
    while (text.size) {
        size_t plain = 0;
        uint8_t byte = 0;
        while (plain < text.size && (byte = text.data[plain]) >= ' ' && byte < 0x80 && byte != '"' && byte != '\\')
            plain++;
        size_t size = plain ? plain : tp_utf8_size(text);
        if (plain || size > 1)
            tp_put(out, tp_str_head(text, size));
        else if (!size)
            tp_puts(out, TP_REPLACEMENT_CHARACTER);
        else if (byte == '\t' || byte == '\n' || byte == '\r')
            tp_puts(out, byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : "\\r");
        else
            tp_printf(out, byte < ' ' ? "\\u%04x" : "\\%c", byte);
        text = tp_str_skip(text, size ? size : 1);
    }
    tp_put_char(out, '"');
}

static void put_number(tp_buffer *out, const char *before, uint64_t value)
{
    tp_puts(out, before);
    tp_put_uint(out, value);
}

static void put_address(tp_buffer *out, const char *before, uint64_t value)
{
    tp_puts(out, before);
    tp_puts(out, "\"0x");
    tp_put_hex(out, value, 1);
    tp_put_char(out, '"');
}

static void put_frames(answer_printer *printer, const char *before, const tp_source_frame *frames, size_t count)
{
    tp_buffer *out = &printer->out;
    tp_puts(out, before);
    tp_put_char(out, '[');
    for (const tp_source_frame *frame = frames; frame < frames + count; frame++) {
        put_number(out, frame == frames ? "{\"Column\":" : ",{\"Column\":", frame->column);
        put_number(out, ",\"Discriminator\":", frame->discriminator);
        put_string(out, ",\"FileName\":", shown_path(printer, frame->file));
        put_string(out, ",\"FunctionName\":", shown_name(printer, frame, false));
        put_number(out, ",\"Line\":", frame->line);
        if (frame->start_address)
            put_address(out, ",\"StartAddress\":", frame->start_address);
        else
            tp_puts(out, ",\"StartAddress\":\"\"");
        put_string(out, ",\"StartFileName\":", shown_path(printer, frame->start_file));
        put_number(out, ",\"StartLine\":", frame->start_line);
        tp_put_char(out, '}');
    }
    tp_put_char(out, ']');
}

// One compact value, without a line end.
static void put_json_answer(answer_printer *printer, const tp_symbolize_module *module,
                            const tp_symbolize_request *request)
{
    tp_buffer *out = &printer->out;
    const tp_source_frame *frames;
    size_t count = shown_frames(printer, request, &frames);
    tp_put_char(out, '{');
    if (request->has_address && !request->symbol) {
        put_address(out, "\"Address\":", request->address);
        tp_put_char(out, ',');
    }
    if (module->failure) {
        put_string(out, "\"Error\":{\"Message\":", tp_str_of(module->failure));
        tp_puts(out, "},");
    } else if (request->symbol) {
        put_frames(printer, "\"Loc\":", frames, request->has_address);
        tp_put_char(out, ',');
    } else if (request->kind == TP_REQUEST_DATA) {
        put_string(out, "\"Data\":{\"Name\":", shown_name(printer, frames, true));
        put_address(out, ",\"Size\":", request->answer->symbol_size);
        put_address(out, ",\"Start\":", request->answer->symbol_address);
        tp_puts(out, "},");
    } else if (request->kind == TP_REQUEST_FRAME) {
        tp_puts(out, "\"Frame\":[],");
    }
    put_string(out, "\"ModuleName\":", module->name);
    if (request->symbol)
        put_string(out, ",\"SymName\":", tp_str_of(request->symbol));
    else if (!module->failure && request->kind == TP_REQUEST_CODE)
        put_frames(printer, ",\"Symbol\":", frames, count);
    tp_put_char(out, '}');
}

static void break_line(tp_buffer *out, size_t depth)
{
    tp_put_char(out, '\n');
    tp_put_repeated(out, ' ', 2 * depth);
}

// Lays out compact JSON with a member on each line. `depth` carries over from one piece to the next.
static void indent_json(tp_buffer *out, tp_str json, size_t *depth)
{
    while (json.size) {
        char c = json.data[0];
        size_t size = tp_str_starts_with(json, "[]") ? 2 : 1;
        if (c == '"') {
            while (json.data[size] != '"')
                size += json.data[size] == '\\' ? 2 : 1;
            size++;
        }
        if (c == '}' || c == ']')
            break_line(out, --*depth);
        tp_put(out, tp_str_head(json, size));
        if (c == ':')
            tp_put_char(out, ' ');
        else if (c == ',')
            break_line(out, *depth);
        else if (c == '{' || (c == '[' && size == 1))
            break_line(out, ++*depth);
        json = tp_str_skip(json, size);
    }
}

// The batch.

typedef struct {
    const tp_symbolize_modules *modules;
    const tp_symbolize_request *requests;
    size_t count;
    bool as_array;
    answer_printer *printers;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; // the task that writes next
    bool failed;
    size_t json_depth;
} printing;

// The answers lie in the order of their addresses, so each is a cache miss, and so are its names. Without
// this, naming 100,000 addresses takes 5 to 10% longer.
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

static void put_answer(const printing *job, answer_printer *printer, size_t index)
{
    const tp_symbolize_request *request = &job->requests[index];
    const tp_symbolize_module *module = &job->modules->list.items[request->module];
    if (printer->settings->style != TP_STYLE_JSON) {
        put_text_answer(printer, module, request);
        return;
    }
    if (job->as_array)
        tp_put_char(&printer->out, index ? ',' : '[');
    put_json_answer(printer, module, request);
    tp_puts(&printer->out, !job->as_array ? "\n" : index + 1 == job->count ? "]\n" : "");
}

static tp_error *write_out(printing *job, answer_printer *printer)
{
    tp_buffer *text = &printer->out;
    TP_TRY(tp_buffer_finish(text));
    if (printer->settings->style == TP_STYLE_JSON && printer->settings->pretty) {
        text = &printer->name;
        text->size = 0;
        indent_json(text, tp_buffer_str(&printer->out), &job->json_depth);
        TP_TRY(tp_buffer_finish(text));
    }
    return tp_error_wrap(tp_write_all(STDOUT_FILENO, tp_str_as_bytes(tp_buffer_str(text))), "standard output");
}

// Tasks start in order and are never cancelled, so every turn comes.
static tp_error *print_some(void *shared, size_t task, unsigned worker)
{
    printing *job = shared;
    answer_printer *printer = &job->printers[worker];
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

tp_error *tp_symbolize_print(const tp_symbolize_modules *modules, const tp_symbolize_request *requests, size_t count,
                             bool as_array)
{
    size_t tasks = (count + REQUESTS_IN_TASK - 1) / REQUESTS_IN_TASK;
    unsigned workers = tp_worker_count(&modules->context, tasks);
    answer_printer *printers = aligned_alloc(_Alignof(answer_printer), workers * sizeof *printers);
    TP_TRY_ALLOC(printers);
    for (unsigned i = 0; i < workers; i++)
        printers[i] = (answer_printer){.settings = modules->settings};
    printing job = {
        .modules = modules,
        .requests = requests,
        .count = count,
        .as_array = as_array,
        .printers = printers,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };
    tp_error *error = tp_parallel_for(&modules->context, tasks, print_some, &job);
    for (unsigned i = 0; i < workers; i++) {
        tp_buffer_free(&printers[i].out);
        tp_buffer_free(&printers[i].name);
    }
    free(printers);
    return error;
}
