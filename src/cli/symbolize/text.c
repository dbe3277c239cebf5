// SPDX-License-Identifier: Apache-2.0
// text.c - answers in the LLVM and GNU styles of llvm-symbolizer, and in that of addr2line itself.
#include <inttypes.h>

#include "base/escape.h"
#include "cli/symbolize/printer.h"

// Escaped, since a line end in a name would put the caller out of step.
static void put_or_unknown(tp_buffer *out, tp_str text)
{
    tp_put_printable(out, text.size ? text : TP_STR("??"));
}

static void put_verbose_place(tp_symbolize_printer *printer, const tp_source_frame *frame)
{
    tp_buffer *out = &printer->out;
    tp_puts(out, "  Filename: ");
    put_or_unknown(out, tp_symbolize_path(printer, frame->file));
    if (frame->start_line) {
        tp_puts(out, "\n  Function start filename: ");
        tp_put_printable(out, tp_symbolize_path(printer, frame->start_file));
        tp_printf(out, "\n  Function start line: %" PRIu32, frame->start_line);
    }
    if (frame->start_address)
        tp_printf(out, "\n  Function start address: 0x%" PRIx64, frame->start_address);
    tp_printf(out, "\n  Line: %" PRIu32 "\n  Column: %" PRIu32 "\n", frame->line, frame->column);
    if (frame->discriminator)
        tp_printf(out, "  Discriminator: %" PRIu32 "\n", frame->discriminator);
}

static void put_place(tp_symbolize_printer *printer, const tp_source_frame *frame, bool found)
{
    tp_buffer *out = &printer->out;
    tp_symbolize_style style = printer->settings->style;
    put_or_unknown(out, tp_symbolize_path(printer, frame->file));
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

static void put_code(tp_symbolize_printer *printer, const tp_symbolize_request *request)
{
    const tp_symbolize_settings *settings = printer->settings;
    bool as_addr2line = settings->style == TP_STYLE_ADDR2LINE, named = settings->names != TP_NAMES_NONE;
    bool found = request->answer->frame_count > 0;
    const tp_source_frame *frames;
    size_t count = tp_symbolize_frames(printer, request, &frames);
    for (size_t i = 0; i < count; i++) {
        if (settings->pretty && i > 0 && (named || as_addr2line))
            tp_puts(&printer->out, " (inlined by) ");
        if (named) {
            put_or_unknown(&printer->out, tp_symbolize_name(printer, &frames[i], false));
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

static void put_data(tp_symbolize_printer *printer, const tp_symbolize_request *request)
{
    tp_buffer *out = &printer->out;
    const tp_source_frame *frame;
    tp_symbolize_frames(printer, request, &frame);
    put_or_unknown(out, tp_symbolize_name(printer, frame, true));
    tp_printf(out, "\n%" PRIu64 " %" PRIu64 "\n", request->answer->symbol_address, request->answer->symbol_size);
    put_or_unknown(out, tp_str_of(frame->file));
    if (*frame->file)
        tp_printf(out, ":%" PRIu32 "\n", frame->line);
    else
        tp_puts(out, ":?\n");
}

void tp_symbolize_put_text(tp_symbolize_printer *printer, const tp_symbolize_module *module,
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
