// SPDX-License-Identifier: Apache-2.0
// naming.c - the resolver's rules for which source names an address.
// As in llvm-symbolizer, the binary's own symbol names the outermost frame, and debug information the inlined ones.
#include "symbolize/naming.h"

#include <stdio.h>

static const tp_source_frame unknown_frame = TP_UNKNOWN_FRAME;

static tp_name_source source_of(const tp_symbols *table)
{
    tp_str source = tp_str_of(tp_symbols_source(table));
    if (tp_str_is(source, ".dynsym") || tp_str_is(source, "exports"))
        return TP_NAME_DYNSYM;
    if (tp_str_contains(source, "MiniDebugInfo"))
        return TP_NAME_MINIDEBUGINFO;
    return tp_str_is(source, "kallsyms") ? TP_NAME_KALLSYMS : TP_NAME_SYMTAB;
}

static tp_found_symbol look_up(const tp_symbols *table, tp_name_source source, uint64_t address)
{
    tp_symbol symbol;
    if (!tp_symbols_find(table, address, &symbol) || !*symbol.name)
        return (tp_found_symbol){0};
    return (tp_found_symbol){
        .name = symbol.name,
        .table = table,
        .address = symbol.address,
        .size = symbol.size,
        .index = symbol.index,
        .source = source,
        .code = symbol.code,
        .local = symbol.local,
    };
}

static tp_error *look_up_exactly(const tp_naming *naming, const tp_object *object, uint64_t address,
                                 tp_found_symbol *out)
{
    const tp_symbols *table;
    TP_TRY(tp_object_symbols(naming->context, object, TP_SYMBOLS_EXACT, &table));
    *out = look_up(table, source_of(table), address);
    return NULL;
}

tp_error *tp_naming_find_symbol(tp_naming *naming, uint64_t address, tp_found_symbol *out)
{
    *out = (tp_found_symbol){0};
    if (!naming->files->object)
        return NULL;
    if (!naming->symbols) {
        tp_symbol_rule rule = naming->options.like_llvm ? TP_SYMBOLS_LIKE_LLVM : TP_SYMBOLS_EXACT;
        TP_TRY(tp_object_symbols(naming->context, naming->files->object, rule, &naming->symbols));
        naming->symbols_source = source_of(naming->symbols);
    }
    *out = look_up(naming->symbols, naming->symbols_source, address);
    return NULL;
}

// For an address that debug information does not name.
static tp_error *try_other_tables(const tp_naming *naming, uint64_t address, tp_found_symbol *symbol)
{
    const tp_resolver_files *files = naming->files;
    // llvm-symbolizer knows neither MiniDebugInfo nor PLT stubs.
    if (naming->options.like_llvm && files->object && !symbol->name)
        TP_TRY(look_up_exactly(naming, files->object, address, symbol));
    if (!symbol->size && files->debug) {
        tp_found_symbol fuller;
        TP_TRY(look_up_exactly(naming, files->debug, address, &fuller));
        if (fuller.name && (!symbol->name || fuller.address > symbol->address))
            *symbol = fuller;
    }
    if (!symbol->name && files->kallsyms)
        *symbol = look_up(files->kallsyms, TP_NAME_KALLSYMS, address);
    if (symbol->name && tp_str_ends_with(tp_str_of(symbol->name), "@plt"))
        symbol->source = TP_NAME_PLT;
    return NULL;
}

// Replaces the query's frames, if Go's table has any.
static tp_error *try_go_table(tp_naming *naming, tp_dwarf_query *query, tp_resolution *out)
{
    const tp_go_table *table = NULL;
    if (naming->files->object)
        TP_TRY(tp_object_go_table(naming->context, naming->files->object, &table));
    naming->go_frames.count = 0;
    if (table)
        TP_TRY(tp_go_table_find(naming->context, table, query->address, &naming->go_frames));
    size_t count = naming->go_frames.count;
    if (!count)
        return NULL;
    out->line_source = TP_NAME_PCLNTAB;
    TP_TRY_ALLOC(query->frames = TP_NEW(naming->arena, tp_source_frame, count));
    query->frame_count = count;
    for (size_t i = 0; i < count; i++) {
        const tp_go_frame *from = &naming->go_frames.items[i];
        query->frames[i] = (tp_source_frame){
            .name = from->function,
            .short_name = from->function,
            .file = from->file,
            .start_file = "",
            .start_address = i + 1 == count ? from->entry : 0,
            .line = from->line,
            .start_line = from->start_line,
        };
    }
    return NULL;
}

// Whether the symbol is the function's own: the same name, a part such as f.cold, or another of the variants that
// C++ has of a constructor or destructor.
static bool names_same_function(const char *symbol, const char *function)
{
    size_t same = 0;
    while (function[same] && function[same] == symbol[same])
        same++;
    if (same && function[same] && symbol[same] && strchr("CDI", function[same - 1]) && strchr("012345", symbol[same]))
        for (same++; function[same] && function[same] == symbol[same];)
            same++;
    return !function[same] && (!symbol[same] || symbol[same] == '.' || symbol[same] == '@');
}

// GCC gives a static C++ function only its plain name, which its symbol holds after its length.
static bool is_symbol_of(const char *symbol, const tp_source_frame *function)
{
    if (names_same_function(symbol, function->name))
        return true;
    if (function->name != function->short_name || strncmp(symbol, "_Z", 2) != 0)
        return false;
    char part[256];
    int size = (int)strcspn(function->name, "<");
    snprintf(part, sizeof part, "%d%.*s", size, size, function->name);
    return strstr(symbol, part);
}

static const tp_object *fullest_object(const tp_naming *naming)
{
    return naming->files->debug ? naming->files->debug : naming->files->object;
}

static bool is_linked_by_gold(const tp_naming *naming)
{
    return tp_object_section(fullest_object(naming), ".note.gnu.gold-version");
}

// GNU ld folds nothing. The others leave a note, or a line beside the compiler's. Asking first saves sorting the
// symbols and reading every line table for the sake of a mere alias.
static tp_error *may_have_folded_code(const tp_naming *naming, bool *out)
{
    const tp_object *object = fullest_object(naming);
    tp_bytes bytes = {0};
    TP_TRY(tp_error_keep_fatal(tp_object_read(naming->context, object, tp_object_section(object, ".comment"), &bytes)));
    tp_str comment = tp_bytes_as_str(bytes);
    *out = !comment.size || tp_str_contains(comment, "Linker") || tp_str_contains(comment, "mold") ||
           is_linked_by_gold(naming) || tp_object_section(object, ".note.bolt_info");
    return NULL;
}

// If the symbol is that of another function, which the linker folded into the one that DWARF names, finds that one's
// own. A mere alias (malloc, __libc_malloc) differs in having no lines of its own. gold drops the symbol of a static
// function that it folds away, and the name from DWARF then stands for it.
static tp_error *find_folded_symbol(tp_naming *naming, const tp_dwarf_query *query, const tp_found_symbol *symbol,
                                    const char **own)
{
    const tp_source_frame *function = &query->frames[query->frame_count - 1];
    *own = NULL;
    if (is_symbol_of(symbol->name, function))
        return NULL;
    bool is_folded = query->folded, is_possible = true;
    if (!is_folded)
        TP_TRY(may_have_folded_code(naming, &is_possible));
    naming->aliases.count = 0;
    if (is_possible)
        TP_TRY(tp_symbols_list(naming->symbols, symbol->address, symbol->address, &naming->aliases));
    const char *found = NULL;
    for (size_t i = 0; !found && i < naming->aliases.count; i++) {
        const char *alias = naming->aliases.items[i].name;
        if (is_symbol_of(alias, function))
            found = names_same_function(alias, function->name) ? function->name : alias;
    }
    if (!found && is_linked_by_gold(naming))
        found = function->name;
    if (found && !is_folded)
        TP_TRY(tp_dwarf_is_folded(naming->context, naming->dwarf, query->address, &is_folded));
    *own = is_folded ? found : NULL;
    return NULL;
}

static tp_error *check_folded(tp_naming *naming, tp_dwarf_query *query, const tp_found_symbol *symbol, bool *folded)
{
    tp_source_frame *function = &query->frames[query->frame_count - 1];
    if (symbol->name != naming->last_check.symbol || function->name != naming->last_check.function) {
        naming->last_check.symbol = symbol->name;
        naming->last_check.function = function->name;
        TP_TRY(find_folded_symbol(naming, query, symbol, &naming->last_check.own_symbol));
    }
    if ((*folded = naming->last_check.own_symbol))
        function->name = naming->last_check.own_symbol;
    return NULL;
}

static tp_error *apply_symbol(const tp_naming *naming, tp_dwarf_query *query, const tp_found_symbol *symbol,
                              tp_resolution *out)
{
    if (!query->frame_count) {
        TP_TRY_ALLOC(query->frames = tp_arena_copy(naming->arena, &unknown_frame, 1, sizeof unknown_frame));
        query->frame_count = 1;
        query->frames->file =
            tp_symbols_file(symbol->table, &(tp_symbol){.index = symbol->index, .local = symbol->local});
    }
    tp_source_frame *outermost = &query->frames[query->frame_count - 1];
    outermost->name = symbol->name;
    outermost->start_address = symbol->address;
    out->name_source = symbol->source;
    out->symbol_address = symbol->address;
    out->symbol_size = symbol->size;
    return NULL;
}

static tp_error *explain_miss(const tp_naming *naming, const tp_dwarf_query *query, tp_resolution *out)
{
    const tp_go_table *go_table = NULL;
    if (naming->files->object)
        TP_TRY(tp_object_go_table(naming->context, naming->files->object, &go_table));
    bool has_names = naming->dwarf || go_table || naming->files->debug || naming->files->kallsyms ||
                     (naming->symbols && tp_symbols_are_complete(naming->symbols));
    out->unresolved = query->damaged ? TP_MISS_DAMAGED : has_names ? TP_MISS_NO_SYMBOL : TP_MISS_STRIPPED;
    return NULL;
}

static void drop_inlined_frames(tp_dwarf_query *query)
{
    tp_source_frame *kept = &query->frames[0], *outermost = &query->frames[query->frame_count - 1];
    kept->name = outermost->name;
    kept->short_name = outermost->short_name;
    kept->start_address = outermost->start_address;
    query->frame_count = 1;
}

static bool is_named(const tp_dwarf_query *query)
{
    return query->frame_count && *query->frames[query->frame_count - 1].name;
}

// A C function's plain name is its linkage name too, but GCC gives a static C++ function none.
static bool has_linkage_name(const tp_dwarf_query *query, const tp_found_symbol *symbol)
{
    const tp_source_frame *outermost = &query->frames[query->frame_count - 1];
    return outermost->name != outermost->short_name || strncmp(symbol->name, "_Z", 2) != 0;
}

// Without unwind tables, a symbol that has no size runs on to the next one, and so over any function whose own symbol
// was stripped.
static bool overruns(const tp_found_symbol *symbol, const tp_dwarf_query *query)
{
    uint64_t start = query->frames[query->frame_count - 1].start_address;
    return !symbol->size && (start ? start > symbol->address : symbol->source == TP_NAME_DYNSYM);
}

// Drops the symbol where the name from debug information is the better one.
static tp_error *weigh_symbol(tp_naming *naming, tp_dwarf_query *query, tp_found_symbol *symbol, tp_resolution *out)
{
    if (overruns(symbol, query) || (naming->options.debug_names && has_linkage_name(query, symbol)))
        symbol->name = NULL;
    else if (out->line_source == TP_NAME_DWARF)
        return check_folded(naming, query, symbol, &out->is_folded);
    return NULL;
}

tp_error *tp_naming_combine(tp_naming *naming, tp_dwarf_query *query, bool in_code, tp_found_symbol symbol,
                            tp_resolution *out)
{
    *out = (tp_resolution){.line_source = query->frame_count ? TP_NAME_DWARF : TP_NAME_NONE};
    if (!is_named(query) && in_code && !(naming->options.symbols_only && symbol.size))
        TP_TRY(try_go_table(naming, query, out));
    if (!is_named(query))
        TP_TRY(try_other_tables(naming, query->address, &symbol));
    else if (symbol.name)
        TP_TRY(weigh_symbol(naming, query, &symbol, out));

    if (symbol.name && !out->is_folded)
        TP_TRY(apply_symbol(naming, query, &symbol, out));
    else if (is_named(query))
        out->name_source = out->line_source;
    else
        TP_TRY(explain_miss(naming, query, out));
    out->is_folded |= query->folded;
    out->is_data = symbol.name && !out->line_source && (naming->options.as_data || !symbol.code);
    if (out->is_data && naming->dwarf && naming->options.variables)
        TP_TRY(tp_dwarf_find_variable(naming->context, naming->dwarf, symbol.address, query->frames));
    if (query->frame_count > 1 && (naming->options.no_inlines || naming->options.symbols_only))
        drop_inlined_frames(query);
    out->frames = query->frames;
    out->frame_count = query->frame_count;
    return NULL;
}

void tp_naming_free(tp_naming *naming)
{
    tp_vec_free(&naming->go_frames);
    tp_vec_free(&naming->aliases);
}
