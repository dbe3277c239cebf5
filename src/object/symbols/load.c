// SPDX-License-Identifier: Apache-2.0
// load.c - makes the symbol table of an object, once for each rule.
#include "object/symbols/table.h"

// A debug file lacks the unwind tables. Its binary's serve, unless that was moved after the two were split.
static const tp_object *object_with_unwind_tables(const tp_object *object)
{
    const tp_object *image = object->state->image;
    const tp_section *ours = tp_object_section(object, ".text");
    const tp_section *theirs = image ? tp_object_section(image, ".text") : NULL;
    return ours && theirs && ours->address == theirs->address ? image : object;
}

static tp_error *fill_from_object(const tp_context *context, const tp_object *object, tp_symbols *symbols)
{
    TP_TRY(tp_object_function_bounds(context, object_with_unwind_tables(object), &symbols->bounds));
    switch (object->format) {
    case TP_OBJECT_MACHO:
        return tp_macho_load_symbols(object, symbols);
    case TP_OBJECT_PE:
        return tp_pe_load_symbols(object, symbols);
    default:
        return tp_elf_load_symbols(context, object, symbols);
    }
}

tp_error *tp_symbols_finish(tp_symbols *symbols, tp_error *error, tp_symbols **out)
{
    if (error)
        tp_symbols_free(symbols);
    *out = error ? NULL : symbols;
    return error;
}

tp_error *tp_object_symbols(const tp_context *context, const tp_object *object, tp_symbol_rule rule,
                            const tp_symbols **out)
{
    struct tp_object_state *state = object->state;
    tp_error *error = NULL;
    pthread_mutex_lock(&state->symbols_lock);
    if (!state->symbols[rule]) {
        tp_symbols *symbols = tp_symbols_new(rule, "");
        error = tp_symbols_finish(symbols, symbols ? fill_from_object(context, object, symbols) : tp_error_nomem(),
                                  &state->symbols[rule]);
    }
    *out = state->symbols[rule];
    pthread_mutex_unlock(&state->symbols_lock);
    return error;
}

void tp_object_set_image(const tp_object *debug_file, const tp_object *binary)
{
    pthread_mutex_lock(&debug_file->state->symbols_lock);
    debug_file->state->image = binary;
    pthread_mutex_unlock(&debug_file->state->symbols_lock);
}
