// SPDX-License-Identifier: Apache-2.0
// request.c - parses a request: [CODE|DATA|FRAME] [MODULE] ADDRESS, where SYMBOL[+OFFSET] may stand for the address.
#include "cli/symbolize/request.h"

bool tp_symbolize_parse_number(tp_str text, bool hex, uint64_t *out)
{
    unsigned base = 10;
    if (tp_str_eat(&text, "0x") || tp_str_eat(&text, "0X") || hex)
        base = 16;
    else if (tp_str_eat(&text, "0b"))
        base = 2;
    else if (tp_str_eat(&text, "0o") || tp_str_starts_with(text, "0"))
        base = 8;
    return tp_parse_uint(text, base, out);
}

// A word, or text in single or double quotes.
static bool next_argument(tp_str *rest, tp_str *out)
{
    *rest = tp_str_trim(*rest);
    if (!rest->size || (rest->data[0] != '"' && rest->data[0] != '\''))
        return tp_str_next_word(rest, out);
    char quote[] = {rest->data[0], '\0'};
    return tp_str_cut(tp_str_skip(*rest, 1), quote, out, rest);
}

static tp_error *find_symbol(tp_symbolize_modules *modules, tp_str text, tp_arena *arena, tp_symbolize_request *request)
{
    uint64_t offset = 0;
    size_t plus = tp_str_find_last_byte(text, '+');
    if (plus < text.size && tp_symbolize_parse_number(tp_str_skip(text, plus + 1), false, &offset))
        text = tp_str_head(text, plus);
    else
        offset = 0;
    TP_TRY_ALLOC(request->symbol = tp_arena_string(arena, text));
    const tp_symbolize_module *module = &modules->list.items[request->module];
    if (!module->object)
        return NULL;
    const tp_symbols *table;
    tp_symbol symbol;
    TP_TRY(tp_object_symbols(&modules->context, module->object, TP_SYMBOLS_EXACT, &table));
    request->has_address = tp_symbols_find_name(table, request->symbol, &symbol);
    request->address = request->has_address ? symbol.address + offset - module->base : 0;
    return NULL;
}

tp_error *tp_symbolize_parse(tp_symbolize_modules *modules, tp_str line, tp_arena *arena, tp_symbolize_request *out)
{
    const tp_symbolize_settings *settings = modules->settings;
    bool as_addr2line = settings->style == TP_STYLE_ADDR2LINE;
    static const tp_resolution no_answer = {0};
    *out = (tp_symbolize_request){.answer = &no_answer, .module = settings->object != NULL};
    line = tp_str_trim(line);
    if (settings->object && tp_symbolize_parse_number(line, as_addr2line, &out->address)) {
        out->has_address = true;
        return NULL;
    }
    out->address = 0;

    tp_str rest = line, word;
    if (!as_addr2line && !tp_str_eat(&rest, "CODE ")) {
        if (tp_str_eat(&rest, "DATA "))
            out->kind = TP_REQUEST_DATA;
        else if (tp_str_eat(&rest, "FRAME "))
            out->kind = TP_REQUEST_FRAME;
    }
    // With --obj, a module is still accepted if an address follows it.
    tp_str after = rest, module;
    bool is_build_id = !tp_str_eat(&after, "FILE:") && tp_str_eat(&after, "BUILDID:");
    if (!as_addr2line && next_argument(&after, &module) && (!settings->object || tp_str_trim(after).size)) {
        TP_TRY(tp_symbolize_find_module(modules, tp_str_trim(after).size ? module : TP_STR(""), is_build_id,
                                        &out->module));
        rest = after;
    }

    if (out->module && tp_str_next_word(&rest, &word)) {
        out->has_address = tp_symbolize_parse_number(word, as_addr2line, &out->address);
        if (!out->has_address && !tp_is_digit(word.data[0]))
            return find_symbol(modules, word, arena, out);
    }
    if (!out->has_address) {
        out->address = 0;
        if (line.size && !as_addr2line)
            tp_symbolize_complain(settings, "'%.*s': expected %san address", TP_STR_ARGS(line),
                                  settings->object ? "" : "a file and ");
    }
    return NULL;
}
