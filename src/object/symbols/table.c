// SPDX-License-Identifier: Apache-2.0
// table.c - chooses the symbol that names an address, by a scan or through an index.
#include "object/symbols/table.h"

#include "base/hash.h"
#include "base/sort.h"

enum {
    SCANS_BEFORE_INDEX = 3, // building the index costs about as much as these
    MAX_NESTING = 64,       // of symbols within symbols
};

// The index is sorted by address, and the chosen one of each run of aliases is the last.
typedef struct tp_symbol_entry {
    uint64_t address;
    uint32_t symbol;
    union {
        uint32_t capped_size; // while the index is built
        uint32_t enclosing;   // then: the nearest entry before this one that reaches beyond it, or TP_NONE
    };
} index_entry;

tp_symbols *tp_symbols_new(tp_symbol_rule rule, const char *source)
{
    tp_symbols *symbols = calloc(1, sizeof *symbols);
    if (symbols) {
        symbols->rule = rule;
        symbols->source = source;
        pthread_mutex_init(&symbols->lock, NULL);
    }
    return symbols;
}

void tp_symbols_free(tp_symbols *symbols)
{
    if (!symbols)
        return;
    tp_vec_free(&symbols->index);
    tp_vec_free(&symbols->file_symbols);
    tp_vec_free(&symbols->listed);
    tp_arena_release(&symbols->names);
    tp_object_close(symbols->mini_debug_info);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

static uint32_t symbol_count(const tp_symbols *symbols)
{
    return symbols->elf.table.count + (uint32_t)symbols->listed.count;
}

static bool decode(const tp_symbols *symbols, uint32_t index, tp_symbol *out)
{
    if (index < symbols->elf.table.count)
        return tp_elf_decode_symbol(&symbols->elf, index, out);
    *out = symbols->listed.items[index - symbols->elf.table.count];
    out->index = index;
    return true;
}

// Whether the symbol can name an address. Under the exact rule, labels such as _end and __bss_start cannot.
static bool decode_candidate(const tp_symbols *symbols, uint32_t index, tp_symbol *out)
{
    if (!decode(symbols, index, out))
        return false;
    if (out->size > 0)
        out->end = tp_range_end(out->address, out->size);
    else if (!out->code)
        out->end = TP_MIN(out->end, tp_range_end(out->address, symbols->rule == TP_SYMBOLS_LIKE_LLVM));
    return out->size > 0 || out->end > out->address;
}

uint64_t tp_end_of_sizeless_symbol(const tp_symbols *symbols, const tp_symbol *symbol, uint64_t next_symbol)
{
    uint64_t end = TP_MIN(symbol->end, next_symbol);
    if (!symbols->bounds || !symbol->code)
        return end;
    uint64_t unwound = tp_function_bounds_latest_end(symbols->bounds, symbol->address);
    return TP_MIN(end, unwound);
}

static bool is_at_least(const tp_symbol *a, const tp_symbol *b)
{
    return a->address != b->address ? a->address > b->address : a->size >= b->size;
}

static bool find_by_scan(const tp_symbols *symbols, uint64_t address, tp_symbol *out)
{
    tp_symbol nearest = {0}, enclosing = {0};
    uint64_t next_start = UINT64_MAX;
    for (uint32_t i = 0, count = symbol_count(symbols); i < count; i++) {
        i = tp_elf_skip_distant_symbols(&symbols->elf, i, nearest.address, address, next_start);
        tp_symbol symbol;
        if (i == count || !decode_candidate(symbols, i, &symbol))
            continue;
        if (symbol.address > address) {
            next_start = TP_MIN(next_start, symbol.address);
            continue;
        }
        if (is_at_least(&symbol, &nearest))
            nearest = symbol;
        if (symbol.size > 0 && address < symbol.end && is_at_least(&symbol, &enclosing))
            enclosing = symbol;
    }
    if (nearest.size == 0)
        nearest.end = tp_end_of_sizeless_symbol(symbols, &nearest, next_start);
    *out = address < nearest.end || symbols->rule == TP_SYMBOLS_LIKE_LLVM ? nearest : enclosing;
    return address < out->end;
}

static uint64_t size_of_entry(const tp_symbols *symbols, const index_entry *entry)
{
    tp_symbol symbol;
    return entry->capped_size == UINT32_MAX && decode(symbols, entry->symbol, &symbol) ? symbol.size
                                                                                       : entry->capped_size;
}

// Moves the chosen one of the aliases that start at `first` behind the others, and returns its place.
static size_t order_aliases(tp_symbols *symbols, size_t first)
{
    index_entry *entries = symbols->index.items;
    size_t last = first;
    for (; last + 1 < symbols->index.count && entries[last + 1].address == entries[first].address; last++) {
        if (size_of_entry(symbols, &entries[last]) > size_of_entry(symbols, &entries[last + 1])) {
            index_entry larger = entries[last];
            entries[last] = entries[last + 1];
            entries[last + 1] = larger;
        }
    }
    return last;
}

static bool link_entries(tp_symbols *symbols)
{
    typedef struct {
        uint64_t end;
        uint32_t place;
    } open_symbol;
    TP_AUTO_FREE TP_VEC(open_symbol) open = {0};
    for (size_t place = 0; place < symbols->index.count; place++) {
        place = order_aliases(symbols, place);
        index_entry *entry = &symbols->index.items[place];
        uint64_t end = tp_range_end(entry->address, size_of_entry(symbols, entry));
        while (open.count > 0 && open.items[open.count - 1].end <= end)
            open.count--;
        entry->enclosing = open.count > 0 ? open.items[open.count - 1].place : TP_NONE;
        if (!tp_vec_push(&open, (open_symbol){end, (uint32_t)place}))
            return false;
    }
    return true;
}

static bool build_index(tp_symbols *symbols)
{
    uint32_t count = symbol_count(symbols);
    symbols->index.count = symbols->file_symbols.count = 0;
    if (!tp_vec_reserve(&symbols->index, count) || !tp_elf_list_file_symbols(&symbols->elf, &symbols->file_symbols))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        tp_symbol symbol;
        if (decode_candidate(symbols, i, &symbol))
            symbols->index.items[symbols->index.count++] = (index_entry){
                .address = symbol.address,
                .symbol = i,
                .capped_size = (uint32_t)TP_MIN(symbol.size, UINT32_MAX),
            };
    }
    return tp_sort_by_key(symbols->index.items, symbols->index.count, sizeof(index_entry)) && link_entries(symbols);
}

// False without memory.
static bool ensure_index(const tp_symbols *shared)
{
    tp_symbols *symbols = (tp_symbols *)shared; // the index is a cache, made under the lock
    if (atomic_load(&symbols->indexed))
        return true;
    pthread_mutex_lock(&symbols->lock);
    bool indexed = atomic_load(&symbols->indexed) || build_index(symbols);
    atomic_store(&symbols->indexed, indexed);
    pthread_mutex_unlock(&symbols->lock);
    return indexed;
}

static size_t count_entries_up_to(const tp_symbols *symbols, uint64_t address)
{
    return tp_count_keys_up_to(symbols->index.items, symbols->index.count, sizeof(index_entry), address);
}

static tp_symbol symbol_of_entry(const tp_symbols *symbols, size_t place)
{
    tp_symbol symbol = {0};
    decode_candidate(symbols, symbols->index.items[place].symbol, &symbol);
    if (symbol.size == 0) {
        size_t next = count_entries_up_to(symbols, symbol.address);
        symbol.end = tp_end_of_sizeless_symbol(
            symbols, &symbol, next < symbols->index.count ? symbols->index.items[next].address : UINT64_MAX);
    }
    return symbol;
}

static bool find_by_index(const tp_symbols *symbols, uint64_t address, tp_symbol *out)
{
    uint32_t place = (uint32_t)count_entries_up_to(symbols, address) - 1;
    unsigned tries = symbols->rule == TP_SYMBOLS_LIKE_LLVM ? 1 : MAX_NESTING;
    for (; place != TP_NONE && tries > 0; place = symbols->index.items[place].enclosing, tries--) {
        *out = symbol_of_entry(symbols, place);
        if (address < out->end)
            return true;
    }
    return false;
}

bool tp_symbols_find(const tp_symbols *symbols, uint64_t address, tp_symbol *out)
{
    bool scan =
        !atomic_load(&symbols->indexed) &&
        (atomic_fetch_add(&((tp_symbols *)symbols)->scan_count, 1) < SCANS_BEFORE_INDEX || !ensure_index(symbols));
    bool found = scan ? find_by_scan(symbols, address, out) : find_by_index(symbols, address, out);
    if (!found)
        *out = (tp_symbol){.name = "", .module = ""};
    return found;
}

bool tp_symbols_find_name(const tp_symbols *symbols, const char *name, tp_symbol *out)
{
    bool found = false;
    for (uint32_t i = 0, count = symbol_count(symbols); i < count && (!found || out->local); i++) {
        tp_symbol symbol;
        if (!decode(symbols, i, &symbol) || *symbol.module || strcmp(symbol.name, name) != 0)
            continue;
        if (!found || !symbol.local)
            *out = symbol;
        found = true;
    }
    if (found) {
        tp_symbol chosen;
        bool runs_on = out->size == 0 && out->code && tp_symbols_find(symbols, out->address, &chosen);
        out->end = runs_on ? chosen.end : tp_range_end(out->address, out->size);
    }
    return found;
}

tp_error *tp_symbols_list(const tp_symbols *symbols, uint64_t first, uint64_t last, tp_symbol_vec *out)
{
    TP_TRY_ALLOC(ensure_index(symbols));
    size_t end = count_entries_up_to(symbols, last);
    for (size_t place = first ? count_entries_up_to(symbols, first - 1) : 0; place < end; place++)
        TP_TRY_ALLOC(tp_vec_push(out, symbol_of_entry(symbols, place)));
    return NULL;
}

const char *tp_symbols_source(const tp_symbols *symbols)
{
    return symbols->source;
}

bool tp_symbols_are_complete(const tp_symbols *symbols)
{
    return symbols->complete;
}
