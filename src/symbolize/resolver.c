// SPDX-License-Identifier: Apache-2.0
// resolver.c - resolves a batch: asks DWARF and the symbol table side by side, then combines their answers.
#include "symbolize/resolver.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "symbolize/naming.h"

enum { THREADED_BATCH = 256 }; // addresses that repay a thread for the symbol table

struct tp_resolver {
    tp_resolver_files files;
    tp_dwarf *dwarf;
};

tp_error *tp_resolver_new(const tp_resolver_files *files, tp_resolver **out)
{
    TP_AUTO_FREE tp_resolver *resolver = calloc(1, sizeof *resolver);
    TP_TRY_ALLOC(resolver);
    resolver->files = *files;
    // A debug file whose addresses are not the binary's answers alone, in its own addresses.
    if (!files->object || files->debug_shift) {
        resolver->files.object = files->debug;
        resolver->files.debug = NULL;
    }
    const tp_object *object = resolver->files.object;
    const tp_object *source = files->debug && tp_object_has_dwarf(files->debug) ? files->debug : object;
    if (source && tp_object_has_dwarf(source))
        TP_TRY(tp_dwarf_new(source, object, &files->companions, &resolver->dwarf));
    *out = resolver;
    resolver = NULL;
    return NULL;
}

void tp_resolver_free(tp_resolver *resolver)
{
    if (resolver)
        tp_dwarf_free(resolver->dwarf);
    free(resolver);
}

tp_dwarf *tp_resolver_dwarf(const tp_resolver *resolver)
{
    return resolver->dwarf;
}

tp_error *tp_resolver_files_of(const tp_binary *binary, const tp_context *context, tp_resolver_files *out)
{
    tp_debug_files debug = {0};
    if (binary->object)
        TP_TRY(tp_binary_debug_files(binary, context, &debug));
    *out = (tp_resolver_files){
        .object = binary->object,
        .debug = debug.separate,
        .debug_shift = debug.shift,
        .kallsyms = binary->kallsyms,
        .companions = {.supplementary = debug.supplementary, .package = debug.package, .folders = binary->search_path},
    };
    return NULL;
}

static tp_error *make_resolver(const tp_binary *binary, const tp_context *context, void **out)
{
    tp_resolver_files files;
    TP_TRY(tp_resolver_files_of(binary, context, &files));
    tp_resolver *resolver = NULL;
    TP_TRY(tp_resolver_new(&files, &resolver));
    *out = resolver;
    return NULL;
}

static void free_resolver(void *made)
{
    tp_resolver_free(made);
}

tp_error *tp_binary_resolver(const tp_binary *binary, const tp_context *context, tp_resolver **out)
{
    static const tp_binary_part part = {.slot = TP_SLOT_RESOLVER, .make = make_resolver, .free = free_resolver};
    void *made;
    TP_TRY(tp_binary_get_part(binary, context, &part, &made));
    *out = made;
    return NULL;
}

typedef struct {
    uint64_t address;
    size_t index; // in the caller's array
} request;

typedef struct {
    tp_naming naming;
    request *requests; // sorted
    size_t request_count;
    // For each distinct address: those of code in order, and from `code_count` on those of data.
    tp_dwarf_query *queries;
    uint32_t *symbol_indexes;
    size_t code_count, count;
    TP_VEC(tp_found_symbol) symbols; // neighbours share one
} batch;

static void free_batch(batch *work)
{
    tp_naming_free(&work->naming);
    free(work->requests);
    free(work->queries);
    free(work->symbol_indexes);
    tp_vec_free(&work->symbols);
}

static bool is_code(const tp_naming *naming, uint64_t address)
{
    const tp_object *object = naming->files->object;
    if (naming->options.as_data || naming->options.like_llvm || !object)
        return !naming->options.as_data;
    return tp_object_is_code(object, address);
}

static tp_error *sort_requests(batch *work, const uint64_t *addresses, size_t count)
{
    TP_TRY_ALLOC(work->requests = tp_alloc_large(count, sizeof *work->requests));
    TP_TRY_ALLOC(work->queries = tp_alloc_large(count, sizeof *work->queries));
    TP_TRY_ALLOC(work->symbol_indexes = tp_alloc_large(count, sizeof *work->symbol_indexes));
    for (size_t i = 0; i < count; i++)
        work->requests[i] = (request){addresses[i] - work->naming.files->debug_shift, i};
    TP_TRY_ALLOC(tp_sort_by_key(work->requests, count, sizeof *work->requests));
    work->request_count = count;

    TP_AUTO_FREE tp_u64_vec data = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t address = work->requests[i].address;
        if (i > 0 && address == work->requests[i - 1].address)
            continue;
        if (is_code(&work->naming, address))
            work->queries[work->count++] = (tp_dwarf_query){.address = address};
        else
            TP_TRY_ALLOC(tp_vec_push(&data, address));
    }
    work->code_count = work->count;
    for (size_t i = 0; i < data.count; i++)
        work->queries[work->count++] = (tp_dwarf_query){.address = data.items[i]};
    return NULL;
}

static tp_error *ask_dwarf(batch *work)
{
    const tp_naming *naming = &work->naming;
    if (!naming->dwarf)
        return NULL;
    tp_dwarf_options options = {naming->options.start_files, .match_folded = true};
    return tp_dwarf_find(naming->context, naming->dwarf, options, work->queries, work->code_count, naming->arena);
}

static tp_error *ask_symbols(batch *work)
{
    for (size_t i = 0; i < work->count; i++) {
        tp_found_symbol symbol;
        TP_TRY(tp_naming_find_symbol(&work->naming, work->queries[i].address, &symbol));
        const tp_found_symbol *last = i ? &work->symbols.items[work->symbols.count - 1] : NULL;
        if (!last || last->name != symbol.name || last->index != symbol.index)
            TP_TRY_ALLOC(tp_vec_push(&work->symbols, symbol));
        work->symbol_indexes[i] = work->symbols.count - 1;
    }
    return NULL;
}

static tp_error *ask(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    return index == 0 ? ask_dwarf(shared) : ask_symbols(shared);
}

static void shift_back(uint64_t shift, tp_dwarf_query *query, tp_resolution *resolution)
{
    for (size_t i = 0; i < query->frame_count; i++)
        query->frames[i].start_address += query->frames[i].start_address ? shift : 0;
    resolution->symbol_address += resolution->symbol_address ? shift : 0;
}

static tp_error *combine(batch *work, tp_resolution *out)
{
    size_t next_code = 0, next_data = work->code_count;
    tp_resolution resolution = {0};
    for (size_t i = 0; i < work->request_count; i++) {
        request one = work->requests[i];
        if (i == 0 || one.address != work->requests[i - 1].address) {
            bool in_code = next_code < work->code_count && work->queries[next_code].address == one.address;
            size_t at = in_code ? next_code++ : next_data++;
            tp_found_symbol symbol = work->symbols.items[work->symbol_indexes[at]];
            TP_TRY(tp_naming_combine(&work->naming, &work->queries[at], in_code, symbol, &resolution));
            if (work->naming.files->debug_shift)
                shift_back(work->naming.files->debug_shift, &work->queries[at], &resolution);
        }
        out[one.index] = resolution;
    }
    return NULL;
}

tp_error *tp_resolve(const tp_context *context, tp_resolver *resolver, const tp_resolve_options *options,
                     const uint64_t *addresses, size_t count, tp_arena *arena, tp_resolution *out)
{
    if (!count)
        return NULL;
    TP_CLEANUP(free_batch) batch work = {.naming = {.context = context, .files = &resolver->files, .arena = arena}};
    if (options)
        work.naming.options = *options;
    if (!work.naming.options.symbols_only)
        work.naming.dwarf = resolver->dwarf;
    TP_TRY(sort_requests(&work, addresses, count));
    tp_context side_by_side = *context;
    if (count < THREADED_BATCH || !work.naming.dwarf)
        side_by_side.threads = 1;
    TP_TRY(tp_parallel_for(&side_by_side, 2, ask, &work));
    return combine(&work, out);
}

const char *tp_name_source_text(tp_name_source source)
{
    static const char *const texts[] = {
        [TP_NAME_NONE] = "",
        [TP_NAME_DWARF] = "DWARF",
        [TP_NAME_SYMTAB] = "symtab",
        [TP_NAME_DYNSYM] = "dynsym",
        [TP_NAME_MINIDEBUGINFO] = "MiniDebugInfo",
        [TP_NAME_PCLNTAB] = "pclntab",
        [TP_NAME_PLT] = "PLT",
        [TP_NAME_KALLSYMS] = "kallsyms",
    };
    return texts[source];
}
