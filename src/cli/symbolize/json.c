// SPDX-License-Identifier: Apache-2.0
// json.c - answers in llvm-symbolizer's JSON style. To match it byte for byte, keys are sorted and escapes are few.
#include "base/utf8.h"
#include "cli/symbolize/printer.h"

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

static void put_frames(tp_symbolize_printer *printer, const char *before, const tp_source_frame *frames, size_t count)
{
    tp_buffer *out = &printer->out;
    tp_puts(out, before);
    tp_put_char(out, '[');
    for (const tp_source_frame *frame = frames; frame < frames + count; frame++) {
        put_number(out, frame == frames ? "{\"Column\":" : ",{\"Column\":", frame->column);
        put_number(out, ",\"Discriminator\":", frame->discriminator);
        put_string(out, ",\"FileName\":", tp_symbolize_path(printer, frame->file));
        put_string(out, ",\"FunctionName\":", tp_symbolize_name(printer, frame, false));
        put_number(out, ",\"Line\":", frame->line);
        if (frame->start_address)
            put_address(out, ",\"StartAddress\":", frame->start_address);
        else
            tp_puts(out, ",\"StartAddress\":\"\"");
        put_string(out, ",\"StartFileName\":", tp_symbolize_path(printer, frame->start_file));
        put_number(out, ",\"StartLine\":", frame->start_line);
        tp_put_char(out, '}');
    }
    tp_put_char(out, ']');
}

void tp_symbolize_put_json(tp_symbolize_printer *printer, const tp_symbolize_module *module,
                           const tp_symbolize_request *request)
{
    tp_buffer *out = &printer->out;
    const tp_source_frame *frames;
    size_t count = tp_symbolize_frames(printer, request, &frames);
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
        put_string(out, "\"Data\":{\"Name\":", tp_symbolize_name(printer, frames, true));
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

void tp_symbolize_indent_json(tp_buffer *out, tp_str json, size_t *depth)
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
