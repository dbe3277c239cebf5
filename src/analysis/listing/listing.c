// SPDX-License-Identifier: Apache-2.0
// listing.c - runs the steps that build a listing, and keeps its notes and the order of its routines.
#include "analysis/listing/steps.h"
#include "base/sort.h"

tp_error *tp_listing_intern(tp_listing *listing, tp_str text, const char **out)
{
    tp_string_id id;
    TP_TRY(tp_strings_intern(&listing->texts, text, &id));
    *out = tp_strings_get(&listing->texts, id).data;
    return NULL;
}

tp_error *tp_listing_note(tp_listing *listing, tp_text_vec *notes, const char *format, ...)
{
    enum { RECENT_NOTES = 64 };
    TP_AUTO_BUFFER text = {0};
    va_list arguments;
    va_start(arguments, format);
    tp_vprintf(&text, format, arguments);
    va_end(arguments);
    TP_TRY(tp_buffer_finish(&text));
    const char *note;
    TP_TRY(tp_listing_intern(listing, tp_buffer_str(&text), &note));
    for (size_t i = notes->count - TP_MIN(notes->count, (size_t)RECENT_NOTES); i < notes->count; i++)
        if (notes->items[i] == note)
            return NULL;
    TP_TRY_ALLOC(tp_vec_push(notes, note));
    return NULL;
}

static tp_error *warn_once(const tp_context *context, tp_map *told, const tp_text_vec *notes, bool are_doubts)
{
    for (size_t i = 0; i < notes->count; i++) {
        if (tp_map_get(told, (uintptr_t)notes->items[i]) != TP_NONE)
            continue;
        TP_TRY_ALLOC(tp_map_put(told, (uintptr_t)notes->items[i], 0));
        if (are_doubts)
            TP_TRY(tp_warn_or_fail(context, "%s", notes->items[i]));
        else
            tp_warn(context, "%s", notes->items[i]);
    }
    return NULL;
}

tp_error *tp_listing_warn(const tp_listing *listing)
{
    TP_AUTO_FREE tp_map told = {0};
    TP_TRY(warn_once(listing->context, &told, &listing->doubts, true));
    TP_TRY(warn_once(listing->context, &told, &listing->notes, false));
    for (size_t i = 0; i < listing->shown.count; i++)
        TP_TRY(warn_once(listing->context, &told, &listing->routines.items[listing->shown.items[i]].notes, false));
    return NULL;
}

static int compare_by_name(const void *a, const void *b, void *shared)
{
    const tp_listing *listing = shared;
    uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const tp_routine *x = &listing->routines.items[i], *y = &listing->routines.items[j];
    int order = x->title ? strcmp(x->title, y->title) : strcmp(x->name, y->name);
    order = order ? order : strcmp(x->file, y->file);
    order = order ? order : TP_COMPARE(x->side, y->side);
    if (!order && x->code != TP_NONE)
        order = TP_COMPARE(listing->code.items[x->code].symbol.address, listing->code.items[y->code].symbol.address);
    return order ? order : TP_COMPARE(i, j);
}

// A routine with its costs at hand, so that most comparisons read nothing else.
typedef struct {
    uint64_t flat, cum;
    uint32_t routine;
} heat;

static int compare_by_heat(const void *a, const void *b, void *shared)
{
    const heat *x = a, *y = b;
    int order = TP_COMPARE(y->flat, x->flat);
    order = order ? order : TP_COMPARE(y->cum, x->cum);
    return order ? order : compare_by_name(&x->routine, &y->routine, shared);
}

static tp_error *sort_by_heat(tp_listing *listing)
{
    tp_u32_vec *shown = &listing->shown;
    TP_AUTO_FREE heat *heats = tp_alloc_large(shown->count, sizeof *heats);
    TP_TRY_ALLOC(heats);
    for (size_t i = 0; i < shown->count; i++) {
        tp_cost cost = listing->counters.items[listing->routines.items[shown->items[i]].counter].all;
        heats[i] =
            (heat){.flat = tp_magnitude(cost.flat.sum), .cum = tp_magnitude(cost.cum.sum), .routine = shown->items[i]};
    }
    tp_sort(heats, shown->count, sizeof *heats, compare_by_heat, listing);
    for (size_t i = 0; i < shown->count; i++)
        shown->items[i] = heats[i].routine;
    return NULL;
}

tp_error *tp_listing_choose(tp_listing *listing, const bool *live)
{
    tp_u32_vec *shown = &listing->shown;
    for (uint32_t i = 0; i < listing->routines.count; i++)
        if (live[i])
            TP_TRY_ALLOC(tp_vec_push(shown, i));
    size_t cap = listing->options.max_routines;
    if (cap)
        TP_TRY(sort_by_heat(listing));
    else
        tp_sort(shown->items, shown->count, sizeof *shown->items, compare_by_name, listing);
    listing->omitted = cap && shown->count > cap ? shown->count - cap : 0;
    shown->count -= listing->omitted;
    return NULL;
}

tp_error *tp_listing_build(tp_listing *listing, const tp_listing_request *request, const tp_listing_options *options)
{
    *listing = (tp_listing){.request = *request, .context = request->context, .options = *options};
    if (request->binaries)
        TP_TRY(tp_binaries_check_unchanged(request->binaries));
    tp_query query = *request->query;
    query.noinlines &= options->kind == TP_LISTING_SOURCE || options->obeys_noinlines;
    tp_view_options view_options = {.without_frames = true};
    TP_TRY(tp_view_open(&listing->view, request->context, request->profile, &query, view_options));
    TP_TRY(tp_identities_parse(&listing->identities, request->argument, &listing->view.query, TP_POSITION_FIELDS));
    TP_TRY(tp_listing_find_uses(listing));
    TP_TRY(tp_listing_compare_builds(listing));
    if (options->kind == TP_LISTING_DISASSEMBLY)
        return tp_listing_gather_code(listing);
    TP_TRY(tp_listing_gather_source(listing));
    if (options->kind == TP_LISTING_SOURCE_AND_CODE)
        TP_TRY(tp_listing_attach_instructions(listing));
    return tp_listing_fill_lines(listing);
}

void tp_listing_free(tp_listing *listing)
{
    for (size_t i = 0; i < listing->routines.count; i++) {
        tp_vec_free(&listing->routines.items[i].notes);
        tp_vec_free(&listing->routines.items[i].aliases);
    }
    for (size_t i = 0; i < listing->binaries.count; i++) {
        tp_vec_free(&listing->binaries.items[i].parts);
        tp_map_free(&listing->binaries.items[i].function_at);
        tp_map_free(&listing->binaries.items[i].owner_of_part);
    }
    tp_vec_free(&listing->counters);
    tp_vec_free(&listing->links);
    tp_vec_free(&listing->binaries);
    tp_map_free(&listing->binary_of_identity);
    tp_vec_free(&listing->code);
    tp_vec_free(&listing->instructions);
    tp_vec_free(&listing->routines);
    tp_vec_free(&listing->shown);
    tp_vec_free(&listing->lines);
    tp_vec_free(&listing->line_instructions);
    tp_vec_free(&listing->notes);
    tp_vec_free(&listing->doubts);
    tp_identities_free(&listing->identities);
    tp_sources_free(listing->sources);
    tp_translator_free(listing->translator);
    tp_strings_free(&listing->texts);
    tp_arena_release(&listing->arena);
    tp_view_close(&listing->view);
}
