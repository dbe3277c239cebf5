// SPDX-License-Identifier: Apache-2.0
// instructions.c - sweeps x86 functions from their starts, and follows their direct calls.
#include "binaries/instructions.h"

#include "object/symbols.h"
#include "object/x86.h"

enum {
    LARGEST_FUNCTION = 1 << 20,
    MOST_BYTES = 8 << 20, // decoded for one file
    MOST_FOLLOWED = 64,   // functions, from one call
    LOCK_PREFIX = 0xf0,
    WAIT_PREFIX = 0x9b,
};

void tp_decoder_free(tp_decoder *decoder)
{
    tp_arena_release(&decoder->arena);
    tp_map_free(&decoder->by_start);
    tp_vec_free(&decoder->functions);
}

// Leaves *out empty if no table knows the function.
static tp_error *find_range(tp_decoder *decoder, uint64_t address, tp_function_range *out)
{
    const tp_function_bounds *bounds;
    TP_TRY(tp_object_function_bounds(decoder->context, decoder->object, &bounds));
    if (tp_function_bounds_find(bounds, address, out))
        return NULL;
    *out = (tp_function_range){0};
    if (decoder->go_table) {
        TP_AUTO_FREE tp_go_frame_vec frames = {0};
        TP_TRY(tp_go_table_find(decoder->context, decoder->go_table, address, &frames));
        if (frames.count)
            *out = (tp_function_range){.start = frames.items[0].entry, .end = frames.items[0].end};
        return NULL;
    }
    const tp_symbols *symbols;
    tp_symbol symbol;
    TP_TRY(tp_object_symbols(decoder->context, decoder->object, TP_SYMBOLS_EXACT, &symbols));
    if (tp_symbols_find(symbols, address, &symbol) && symbol.code)
        *out = (tp_function_range){.start = symbol.address, .end = symbol.end};
    return NULL;
}

static void mark_start(uint8_t *starts, size_t at)
{
    starts[at / 8] |= (uint8_t)(1 << at % 8);
}

// Data among the instructions throws a sweep off. It shows as an invalid instruction, as one that runs over the
// function's end, or as a branch into the middle of one.
static tp_error *sweep(tp_decoder *decoder, tp_function_range range, tp_bytes code, const tp_decoded_function **out)
{
    uint8_t *starts = TP_NEW(&decoder->arena, uint8_t, code.size / 8 + 1);
    TP_TRY_ALLOC(starts);
    tp_decoded_function function = {.start = range.start, .end = range.end, .starts = starts};
    TP_AUTO_FREE TP_VEC(tp_direct_exit) exits = {0};
    TP_AUTO_FREE tp_u64_vec labels = {0};
    tp_x86_instruction instruction = {0};
    for (size_t at = 0; at < code.size; at += instruction.size) {
        tp_bytes rest = {code.data + at, code.size - at};
        if (!tp_x86_decode(rest, range.start + at, decoder->object->machine == EM_X86_64, &instruction))
            return NULL;
        mark_start(starts, at);
        // glibc jumps over `lock` when it has one thread, and `wait` is an instruction of its own to the CPU.
        if (*rest.data == LOCK_PREFIX || *rest.data == WAIT_PREFIX)
            mark_start(starts, at + 1);
        if (instruction.kind == TP_X86_OTHER || instruction.kind == TP_X86_RETURN)
            continue;
        bool is_call = instruction.kind == TP_X86_CALL, is_inner = instruction.target - range.start < code.size;
        // A call of its own middle is a retpoline, which returns to wherever a register points.
        function.has_unknown_exit |=
            !instruction.is_direct || (is_call && is_inner && instruction.target != range.start);
        if (instruction.is_direct)
            TP_TRY_ALLOC(is_inner ? tp_vec_push(&labels, instruction.target)
                                  : tp_vec_push(&exits, (tp_direct_exit){instruction.target, is_call}));
    }
    mark_start(starts, code.size);
    function.has_unknown_exit |= instruction.kind == TP_X86_OTHER || instruction.kind == TP_X86_BRANCH;
    for (size_t i = 0; i < labels.count; i++)
        if (!tp_starts_instruction(&function, labels.items[i]))
            return NULL;
    function.exits = tp_arena_copy(&decoder->arena, exits.items, exits.count, sizeof *exits.items);
    function.exit_count = exits.count;
    TP_TRY_ALLOC(function.exits && (*out = tp_arena_copy(&decoder->arena, &function, 1, sizeof function)));
    return NULL;
}

tp_error *tp_decode_function(tp_decoder *decoder, uint64_t address, const tp_decoded_function **out)
{
    *out = NULL;
    if (decoder->object->machine != EM_X86_64 && decoder->object->machine != EM_386)
        return NULL;
    tp_function_range range;
    TP_TRY(find_range(decoder, address, &range));
    if (address < range.start || address >= range.end || range.is_signal_frame)
        return NULL;
    uint32_t known = tp_map_get(&decoder->by_start, range.start);
    if (known != TP_NONE) {
        const tp_decoded_function *function = decoder->functions.items[known];
        *out = function && address < function->end ? function : NULL;
        return NULL;
    }
    tp_bytes code = tp_object_bytes_at(decoder->object, range.start);
    uint64_t size = range.end - range.start;
    if (size <= code.size && size <= LARGEST_FUNCTION && decoder->decoded_bytes < MOST_BYTES) {
        decoder->decoded_bytes += size;
        TP_TRY(sweep(decoder, range, (tp_bytes){code.data, size}, out));
    }
    TP_TRY_ALLOC(tp_vec_push(&decoder->functions, *out) &&
                 tp_map_put(&decoder->by_start, range.start, (uint32_t)decoder->functions.count - 1));
    return NULL;
}

static bool is_import(const tp_object *object, uint64_t address)
{
    const tp_section *section = tp_object_section_at(object, address);
    return section && tp_str_starts_with(tp_str_of(section->name), ".plt");
}

// The functions that a call leads to, in the order in which they were met.
typedef struct {
    const tp_decoded_function *items[MOST_FOLLOWED];
    size_t count;
} function_list;

// *is_known stays false if the function cannot be decoded, or the list is full.
static tp_error *add_function(tp_decoder *decoder, uint64_t address, function_list *list, bool *is_known)
{
    const tp_decoded_function *function;
    TP_TRY(tp_decode_function(decoder, address, &function));
    size_t at = 0;
    while (at < list->count && list->items[at] != function)
        at++;
    *is_known = function && at < MOST_FOLLOWED;
    if (*is_known && at == list->count)
        list->items[list->count++] = function;
    return NULL;
}

tp_error *tp_call_reaches(tp_decoder *decoder, uint64_t target, const tp_decoded_function *function, tp_reach *out)
{
    *out = TP_REACH_POSSIBLE;
    function_list met = {0};
    bool is_known = false, calls_import = false;
    if (!is_import(decoder->object, target))
        TP_TRY(add_function(decoder, target, &met, &is_known));
    for (size_t i = 0; is_known && i < met.count; i++) {
        const tp_decoded_function *caller = met.items[i];
        if (caller == function || caller->has_unknown_exit)
            return NULL;
        for (const tp_direct_exit *way = caller->exits; is_known && way < caller->exits + caller->exit_count; way++) {
            if (is_import(decoder->object, way->target)) {
                calls_import = true;
                is_known = way->is_call; // a jump leaves no frame, and the import may be a function of this file
            } else {
                TP_TRY(add_function(decoder, way->target, &met, &is_known));
            }
        }
    }
    if (is_known)
        *out = calls_import ? TP_REACH_ONLY_IMPORTS : TP_REACH_NEVER;
    return NULL;
}
