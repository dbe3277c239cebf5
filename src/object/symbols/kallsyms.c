// SPDX-License-Identifier: Apache-2.0
// kallsyms.c - reads /proc/kallsyms and System.map: lines of "address type name [module]".
#include "base/sort.h"
#include "object/symbols/table.h"

// The text states no sizes. A function that is followed by a longer gap is the last of its module or region,
// and is taken to end with its page.
enum { MAX_FUNCTION_SIZE = 256 << 10, PAGE_SIZE_GUESS = 4096 };

static bool marks_end_of_code(const char *name)
{
    return name[0] == '_' && (!strcmp(name, "_etext") || !strcmp(name, "_einittext"));
}

// Gives false for a line of another form. The names stay in the line, which gets a NUL after each.
static bool parse_line(tp_str line, tp_symbol *out, char *type)
{
    tp_str word, name, module;
    if (!tp_str_eat_uint(&line, 16, &out->address) || !tp_str_next_word(&line, &word) || word.size != 1 ||
        !tp_str_next_word(&line, &name))
        return false;
    *type = word.data[0];
    out->code = *type == 't' || *type == 'T' || *type == 'w' || *type == 'W';
    out->local = *type >= 'a';
    out->module = "";
    if (tp_str_next_word(&line, &module)) {
        if (!tp_str_eat(&module, "[") || !tp_str_eat_suffix(&module, "]"))
            return false;
        ((char *)module.data)[module.size] = '\0';
        out->module = module.data;
    }
    ((char *)name.data)[name.size] = '\0';
    out->name = name.data;
    return true;
}

static tp_error *read_lines(const tp_context *context, tp_str text, tp_symbols *symbols)
{
    tp_str line;
    for (size_t number = 1; tp_str_next_line(&text, &line); number++) {
        if (number % 4096 == 0)
            TP_TRY(tp_check_cancelled(context));
        line = tp_str_trim(line);
        if (line.size == 0 || tp_str_starts_with(line, "U ") || tp_str_starts_with(line, "w ")) // undefined, in nm's
            continue;
        if (tp_str_starts_with(line, "(null) ")) // how old kernels print address 0
            continue;
        tp_symbol symbol = {0};
        char type;
        if (!parse_line(line, &symbol, &type))
            return tp_error_new(TP_ERR_MALFORMED, "line %zu: expected an address, a type letter and a name", number);
        bool is_mark = symbol.name[0] == '$' || !strncmp(symbol.name, ".L", 2);
        if (type != 'a' && type != 'A' && !is_mark)
            TP_TRY_ALLOC(tp_vec_push(&symbols->listed, symbol));
    }
    return NULL;
}

// Ends each function at the next symbol of any kind.
static void settle_extents(tp_symbol *items, size_t count)
{
    for (size_t first = 0, next; first < count; first = next) {
        uint64_t address = items[first].address;
        for (next = first + 1; next < count && items[next].address == address;)
            next++;
        uint64_t end = next < count ? items[next].address : UINT64_MAX;
        if (end - address > MAX_FUNCTION_SIZE)
            end = tp_range_end(address | (PAGE_SIZE_GUESS - 1), 1);
        for (size_t i = first; i < next; i++)
            items[i].end = marks_end_of_code(items[i].name) ? address : end;
    }
}

static tp_error *fill(const tp_context *context, tp_str text, tp_symbols *symbols)
{
    tp_str_eat_bom(&text);
    TP_TRY_ALLOC(text.data = tp_arena_string(&symbols->names, text));
    TP_TRY(read_lines(context, text, symbols));
    tp_symbol_vec *listed = &symbols->listed;
    if (listed->count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "it lists no symbols");
    TP_TRY_ALLOC(tp_sort_by_key(listed->items, listed->count, sizeof *listed->items));
    if (listed->items[listed->count - 1].address == 0)
        return tp_error_new(TP_ERR_UNSUPPORTED,
                            "every address is 0: the kernel hides them (kernel.kptr_restrict); copy the file as root");
    settle_extents(listed->items, listed->count);
    symbols->complete = true;
    return NULL;
}

tp_error *tp_symbols_from_kallsyms(const tp_context *context, tp_str text, tp_symbols **out)
{
    tp_symbols *symbols = tp_symbols_new(TP_SYMBOLS_EXACT, "kallsyms");
    return tp_symbols_finish(symbols, symbols ? fill(context, text, symbols) : tp_error_nomem(), out);
}
