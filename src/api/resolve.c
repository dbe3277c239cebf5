// SPDX-License-Identifier: Apache-2.0
// resolve.c - trueprof_resolve and its batches.
#include "api/api.h"
#include "base/hash.h"
#include "object/demangle.h"
#include "symbolize/resolver.h"

#define KNOWN_FLAGS (TRUEPROF_RESOLVE_NO_INLINES | TRUEPROF_RESOLVE_SYMBOLS_ONLY | TRUEPROF_RESOLVE_NO_DEMANGLE)

typedef struct {
    trueprof_result result;
    trueprof_frame *frames;
} answer;

struct trueprof_batch {
    tp_arena arena;
    answer *answers;
    size_t count;
};

// Demangles each name once. The resolver's names do not move, so their addresses are the keys.
typedef struct {
    tp_map ids;
    TP_VEC(const char *) names;
    tp_buffer text;
} demangler;

static void free_demangler(demangler *names)
{
    tp_map_free(&names->ids);
    tp_vec_free(&names->names);
    tp_buffer_free(&names->text);
}

static tp_error *demangle(demangler *names, tp_arena *arena, const char **name)
{
    uint32_t id = tp_map_get(&names->ids, (uintptr_t)*name);
    if (id == TP_NONE) {
        names->text.size = 0;
        tp_demangle(tp_str_of(*name), TP_DEMANGLE_LLVM, &names->text);
        TP_TRY(tp_buffer_finish(&names->text));
        tp_str text = tp_buffer_str(&names->text);
        const char *readable = tp_str_is(text, *name) ? *name : tp_arena_string(arena, text);
        id = (uint32_t)names->names.count;
        TP_TRY_ALLOC(readable && tp_vec_push(&names->names, readable) && tp_map_put(&names->ids, (uintptr_t)*name, id));
    }
    *name = names->names.items[id];
    return NULL;
}

// `names` is NULL to leave them mangled.
static tp_error *publish(const tp_resolution *from, demangler *names, tp_arena *arena, answer *to)
{
    static const trueprof_reason reasons[TP_MISS_COUNT] = {
        [TP_MISS_NONE] = TRUEPROF_FOUND,
        [TP_MISS_STRIPPED] = TRUEPROF_MISS_STRIPPED,
        [TP_MISS_NO_SYMBOL] = TRUEPROF_MISS_NO_SYMBOL,
        [TP_MISS_DAMAGED] = TRUEPROF_MISS_DAMAGED,
    };
    to->result = (trueprof_result){
        .reason = reasons[from->unresolved],
        .frame_count = from->frame_count,
        .source = tp_name_source_text(from->name_source),
        .symbol_address = from->symbol_address,
        .symbol_size = from->symbol_size,
        .is_data = from->is_data,
    };
    TP_TRY_ALLOC(to->frames = TP_NEW(arena, trueprof_frame, from->frame_count));
    for (size_t i = 0; i < from->frame_count; i++) {
        const tp_source_frame *frame = &from->frames[i];
        to->frames[i] = (trueprof_frame){
            .name = frame->name,
            .linkage_name = frame->name,
            .file = frame->file,
            .line = frame->line,
            .column = frame->column,
            .start_line = frame->start_line,
            .discriminator = frame->discriminator,
        };
        if (names)
            TP_TRY(demangle(names, arena, &to->frames[i].name));
    }
    return NULL;
}

static tp_error *resolve(trueprof_binary *binary, const trueprof_resolve_options *given, const uint64_t *addresses,
                         size_t count, trueprof_batch *batch)
{
    trueprof_resolve_options options;
    TP_TRY(tp_api_copy_sized(given, &options, sizeof options, "trueprof_resolve_options"));
    if (options.flags & ~(uint64_t)KNOWN_FLAGS)
        return tp_error_new(TP_ERR_USAGE,
                            "trueprof_resolve_options: a flag is set that only a newer libtrueprof knows");
    tp_resolve_options inner = {
        .no_inlines = options.flags & TRUEPROF_RESOLVE_NO_INLINES,
        .symbols_only = options.flags & TRUEPROF_RESOLVE_SYMBOLS_ONLY,
    };
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(binary->file, &binary->context, &resolver));
    TP_AUTO_ARENA scratch = {0};
    tp_resolution *resolutions = TP_NEW(&scratch, tp_resolution, count);
    TP_TRY_ALLOC(resolutions && (batch->answers = TP_NEW(&batch->arena, answer, count)));
    TP_TRY(tp_resolve(&binary->context, resolver, &inner, addresses, count, &scratch, resolutions));

    TP_CLEANUP(free_demangler) demangler names = {0};
    bool demangles = !(options.flags & TRUEPROF_RESOLVE_NO_DEMANGLE);
    for (size_t i = 0; i < count; i++)
        TP_TRY(publish(&resolutions[i], demangles ? &names : NULL, &batch->arena, &batch->answers[i]));
    batch->count = count;
    return NULL;
}

trueprof_error *trueprof_resolve(trueprof_binary *binary, const trueprof_resolve_options *options,
                                 const uint64_t *file_addresses, size_t count, trueprof_batch **batch)
{
    if (!binary || !batch || (count && !file_addresses))
        return tp_api_error(tp_error_new(TP_ERR_USAGE, "trueprof_resolve: an argument is NULL"));
    *batch = calloc(1, sizeof **batch);
    tp_error *error = *batch ? resolve(binary, options, file_addresses, count, *batch) : tp_error_nomem();
    if (error) {
        trueprof_batch_free(*batch);
        *batch = NULL;
    }
    return tp_api_error(error);
}

void trueprof_batch_free(trueprof_batch *batch)
{
    if (batch)
        tp_arena_release(&batch->arena);
    free(batch);
}

const trueprof_result *trueprof_batch_result(const trueprof_batch *batch, size_t index)
{
    return index < batch->count ? &batch->answers[index].result : NULL;
}

const trueprof_frame *trueprof_batch_frame(const trueprof_batch *batch, size_t index, size_t frame)
{
    const trueprof_result *result = trueprof_batch_result(batch, index);
    return result && frame < result->frame_count ? &batch->answers[index].frames[frame] : NULL;
}
