// SPDX-License-Identifier: Apache-2.0
// parts.c - groups a binary's symbols into functions, each with the parts that the compiler moved elsewhere.
#include "analysis/listing/steps.h"
#include "base/sort.h"
#include "object/function_bounds.h"
#include "profile/placeholder.h"

tp_str tp_name_of_whole(tp_str name)
{
    tp_str stem = name, unnumbered = tp_str_without_final_digits(name);
    if (unnumbered.size < name.size && tp_str_eat_suffix(&unnumbered, "."))
        stem = unnumbered;
    return tp_str_eat_suffix(&stem, ".cold") || tp_str_eat_suffix(&stem, ".__part") ? stem : name;
}

static bool is_part(const tp_symbol *symbol)
{
    tp_str name = tp_str_of(symbol->name);
    return symbol->code && tp_name_of_whole(name).size < name.size;
}

// Static functions of several files may share a name, and then the file tells them apart.
static uint64_t key_of(const tp_symbols *symbols, tp_str name, const tp_symbol *local)
{
    const char *file = local ? tp_symbols_file(symbols, local) : "";
    return tp_hash_bytes(name.data, name.size, tp_hash_bytes(file, strlen(file), local != NULL));
}

enum { SEVERAL = TP_NONE - 1 };

static bool put_unless_taken(tp_map *map, uint64_t key, uint32_t value)
{
    return tp_map_put(map, key, tp_map_get(map, key) == TP_NONE ? value : SEVERAL);
}

// Indexes the symbols that have parts by name, and if local by name and file.
static tp_error *index_owners(const tp_symbols *symbols, const tp_symbol_vec *all, tp_map *globals, tp_map *others)
{
    TP_AUTO_FREE tp_map stems = {0};
    for (size_t i = 0; i < all->count; i++)
        if (is_part(&all->items[i]))
            TP_TRY_ALLOC(tp_map_put(&stems, key_of(symbols, tp_name_of_whole(tp_str_of(all->items[i].name)), NULL), 0));
    for (uint32_t i = 0; stems.count && i < all->count; i++) {
        const tp_symbol *symbol = &all->items[i];
        tp_str name = tp_str_of(symbol->name);
        uint64_t key = key_of(symbols, name, NULL);
        if (!symbol->code || is_part(symbol) || tp_map_get(&stems, key) == TP_NONE)
            continue;
        TP_TRY_ALLOC(put_unless_taken(symbol->local ? others : globals, key, i));
        if (symbol->local)
            TP_TRY_ALLOC(put_unless_taken(others, key_of(symbols, name, symbol), i));
    }
    return NULL;
}

tp_error *tp_listing_find_parts(tp_listing *listing, tp_listed_binary *binary)
{
    const tp_symbols *symbols = binary->code.symbols;
    if (binary->code.object->go_build_id[0] && !tp_object_section(binary->code.object, ".eh_frame"))
        return NULL; // all Go, where "pkg.cold" is a function like any other
    TP_AUTO_FREE tp_symbol_vec all = {0};
    TP_TRY(tp_symbols_list(symbols, 0, UINT64_MAX, &all));
    TP_TRY(tp_check_cancelled(listing->context));
    TP_AUTO_FREE tp_map globals = {0};
    TP_AUTO_FREE tp_map others = {0};
    TP_TRY(index_owners(symbols, &all, &globals, &others));
    for (size_t i = 0; i < all.count; i++) {
        const tp_symbol *part = &all.items[i];
        if (!is_part(part) || (i + 1 < all.count && all.items[i + 1].address == part->address))
            continue;
        tp_str stem = tp_name_of_whole(tp_str_of(part->name));
        uint32_t owner = tp_map_get(&others, key_of(symbols, stem, part));
        if (owner == TP_NONE)
            owner = tp_map_get(&globals, key_of(symbols, stem, NULL));
        if (owner == TP_NONE) // the linker makes a hidden function local, apart from its file
            owner = tp_map_get(&others, key_of(symbols, stem, NULL));
        if (owner < SEVERAL && all.items[owner].address != part->address)
            TP_TRY_ALLOC(tp_vec_push(&binary->parts, (tp_code_part){all.items[owner].address, *part}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(binary->parts.items, binary->parts.count, sizeof *binary->parts.items));
    for (uint32_t i = 0; i < binary->parts.count; i++)
        TP_TRY_ALLOC(tp_map_put(&binary->owner_of_part, binary->parts.items[i].symbol.address, i));
    return NULL;
}

tp_index_range tp_listing_parts_of(const tp_listing *listing, const tp_code_function *function)
{
    const tp_listed_binary *binary = &listing->binaries.items[function->binary];
    const tp_code_part *parts = binary->parts.items;
    uint64_t address = function->symbol.address;
    size_t first = address ? tp_count_keys_up_to(parts, binary->parts.count, sizeof *parts, address - 1) : 0;
    size_t end = tp_count_keys_up_to(parts, binary->parts.count, sizeof *parts, address);
    return (tp_index_range){(uint32_t)first, (uint32_t)(end - first)};
}

tp_error *tp_listing_list_names(const tp_listing *listing, uint32_t index, tp_text_vec *names)
{
    const tp_code_function *function = &listing->code.items[index];
    const tp_symbol *own = &function->symbol;
    names->count = 0;
    TP_TRY_ALLOC(tp_vec_push(names, own->name));
    if (function->bundled)
        return tp_vec_append(names, function->bundled->aliases, function->bundled->alias_count) ? NULL
                                                                                                : tp_error_nomem();
    TP_AUTO_FREE tp_symbol_vec aliases = {0};
    TP_TRY(
        tp_symbols_list(listing->binaries.items[function->binary].code.symbols, own->address, own->address, &aliases));
    for (size_t i = 0; i < aliases.count; i++)
        if (aliases.items[i].code && strcmp(aliases.items[i].name, own->name) != 0)
            TP_TRY_ALLOC(tp_vec_push(names, aliases.items[i].name));
    return NULL;
}

// Makes up a symbol for a function that only the unwind tables know. Those do not tell ARM code from Thumb.
static tp_error *find_unnamed_function(tp_listing *listing, const tp_object *object, uint64_t address, tp_symbol *out)
{
    const tp_function_bounds *bounds;
    TP_TRY(tp_object_function_bounds(listing->context, object, &bounds));
    tp_function_range range;
    if (object->machine == EM_ARM || !tp_function_bounds_find(bounds, address, &range))
        return NULL;
    uint64_t start = tp_function_range_first_instruction(range);
    *out = (tp_symbol){.address = start, .size = range.end - start, .end = range.end, .module = "", .code = true};
    TP_AUTO_BUFFER name = {0};
    tp_put_placeholder(&name, tp_str_of(object->path), start);
    TP_TRY(tp_buffer_finish(&name));
    return tp_listing_intern(listing, tp_buffer_str(&name), &out->name);
}

tp_error *tp_listing_function_at(tp_listing *listing, uint32_t binary_index, uint64_t address, uint32_t *function)
{
    tp_listed_binary *binary = &listing->binaries.items[binary_index];
    *function = TP_NONE;
    tp_symbol symbol;
    TP_TRY(tp_code_find_symbol(listing->context, &binary->code, address, &symbol));
    if (!symbol.name)
        TP_TRY(find_unnamed_function(listing, binary->code.object, address, &symbol));
    uint32_t part = symbol.name ? tp_map_get(&binary->owner_of_part, symbol.address) : TP_NONE;
    if (part != TP_NONE)
        TP_TRY(tp_code_find_symbol(listing->context, &binary->code, binary->parts.items[part].owner, &symbol));
    if (!symbol.name || !symbol.code || (*function = tp_map_get(&binary->function_at, symbol.address)) != TP_NONE)
        return NULL;
    *function = (uint32_t)listing->code.count;
    TP_TRY_ALLOC(tp_vec_push(&listing->code, (tp_code_function){binary_index, symbol}) &&
                 tp_map_put(&binary->function_at, symbol.address, *function));
    return NULL;
}
