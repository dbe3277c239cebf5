// SPDX-License-Identifier: Apache-2.0
// code_routines.c - picks the functions that -disasm shows: those with samples whose symbols match.
#include "analysis/listing/steps.h"
#include "object/demangle.h"

// The names that the pattern is tried on.
typedef struct {
    TP_VEC(tp_str) texts;
    TP_VEC(tp_str) names;
    tp_u32_vec owners;     // of the symbols' names, which come first: their functions
    uint32_t *of_function; // for each function of the profile, the place of its name, or TP_NONE
    bool *selected;
    tp_buffer demangled;
    tp_text_vec aliases;
    tp_arena arena;
} name_list;

static void free_name_list(name_list *list)
{
    tp_vec_free(&list->texts);
    tp_vec_free(&list->names);
    tp_vec_free(&list->owners);
    tp_vec_free(&list->aliases);
    tp_buffer_free(&list->demangled);
    tp_arena_release(&list->arena);
}

static tp_candidates candidates_of(const name_list *list)
{
    return (tp_candidates){.texts = list->texts.items, .names = list->names.items, .count = list->texts.count};
}

// pprof: a routine's heading is the first of these forms that matches, so it may be mangled.
static tp_error *add_forms(name_list *list, uint32_t function, const char *symbol)
{
    static const tp_demangle_mode modes[] = {TP_DEMANGLE_FULL, TP_DEMANGLE_TEMPLATES, TP_DEMANGLE_SHORT};
    size_t first = list->texts.count;
    tp_str form = tp_str_of(symbol);
    TP_TRY_ALLOC(tp_vec_push(&list->texts, form));
    for (size_t i = 0; i < TP_COUNT_OF(modes) && symbol[0] == '_'; i++) {
        if (modes[i] == TP_DEMANGLE_TEMPLATES && !tp_str_contains(form, "<"))
            continue;
        list->demangled.size = 0;
        tp_demangle(tp_str_of(symbol), modes[i], &list->demangled);
        TP_TRY(tp_buffer_finish(&list->demangled));
        if (tp_str_equal(form, tp_buffer_str(&list->demangled)))
            continue;
        form = (tp_str){tp_arena_string(&list->arena, tp_buffer_str(&list->demangled)), list->demangled.size};
        TP_TRY_ALLOC(form.data && tp_vec_push(&list->texts, form));
    }
    for (size_t i = first; i < list->texts.count; i++)
        TP_TRY_ALLOC(tp_vec_push(&list->names, form) && tp_vec_push(&list->owners, function));
    return NULL;
}

// Filters do not change which function a location is in, so this asks the whole profile.
static uint32_t outermost_function(const tp_listing *listing, uint32_t index)
{
    const tp_profile *profile = listing->request.profile;
    const tp_location *location = index < profile->locations.count ? &profile->locations.items[index] : NULL;
    if (!location || !location->line_count || !listing->locations[index].uses)
        return TP_NONE;
    return profile->lines.items[location->first_line + location->line_count - 1].function;
}

static tp_error *list_names(const tp_listing *listing, name_list *list)
{
    const tp_profile *profile = listing->request.profile;
    for (uint32_t i = 0; i < listing->code.count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        TP_TRY(tp_listing_list_names(listing, i, &list->aliases));
        for (size_t j = 0; j < list->aliases.count; j++)
            TP_TRY(add_forms(list, i, list->aliases.items[j]));
    }
    TP_TRY_ALLOC(list->of_function = TP_NEW(&list->arena, uint32_t, profile->functions.count));
    memset(list->of_function, 0xff, profile->functions.count * sizeof *list->of_function);
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        uint32_t function = outermost_function(listing, i);
        if (function == TP_NONE || list->of_function[function] != TP_NONE)
            continue;
        list->of_function[function] = (uint32_t)list->texts.count;
        tp_str name = tp_profile_string(profile, profile->functions.items[function].name);
        TP_TRY_ALLOC(tp_vec_push(&list->texts, name) && tp_vec_push(&list->names, name));
    }
    TP_TRY_ALLOC(list->selected = TP_NEW(&list->arena, bool, list->texts.count));
    return NULL;
}

static tp_error *intern_demangled(tp_listing *listing, const char *symbol, const char **out)
{
    TP_AUTO_BUFFER name = {0};
    tp_demangle(tp_str_of(symbol), TP_DEMANGLE_FULL, &name);
    TP_TRY(tp_buffer_finish(&name));
    return tp_listing_intern(listing, tp_buffer_str(&name), out);
}

// `counters` has the counter of each function's routine. An empty title stands for the demangled name.
static tp_error *add_routine(tp_listing *listing, uint32_t *counters, uint32_t index, tp_str title)
{
    if (counters[index] != TP_NONE)
        return NULL;
    const tp_code_function *function = &listing->code.items[index];
    tp_routine routine = {.code = index, .function = TP_NONE, .file = ""};
    if (listing->has_other_build)
        routine.side = listing->binaries.items[function->binary].of_base ? TP_SIDE_BASE : TP_SIDE_NEW;
    TP_TRY(intern_demangled(listing, function->symbol.name, &routine.name));
    TP_TRY(tp_listing_intern(listing, title.size ? title : tp_str_of(routine.name), &routine.title));
    TP_TRY(tp_listing_new_counter(listing, &routine.counter));
    TP_TRY_ALLOC(tp_vec_push(&listing->routines, routine));
    counters[index] = routine.counter;
    return NULL;
}

static tp_error *add_aliases(tp_listing *listing, tp_routine *routine)
{
    TP_AUTO_FREE tp_text_vec aliases = {0};
    TP_TRY(tp_listing_list_names(listing, routine->code, &aliases));
    for (size_t i = 1; i < aliases.count; i++) {
        const char *name;
        TP_TRY(intern_demangled(listing, aliases.items[i], &name));
        if (name != routine->name)
            TP_TRY_ALLOC(tp_vec_push(&routine->aliases, name));
    }
    return NULL;
}

// Functions that match but cannot be shown get one note for each cause.
static tp_error *note_problem(tp_listing *listing, tp_map *told, const char *name, const char *problem)
{
    if (tp_map_get(told, (uintptr_t)problem) != TP_NONE)
        return NULL;
    TP_TRY_ALLOC(tp_map_put(told, (uintptr_t)problem, 0));
    TP_TRY(tp_listing_note(listing, &listing->notes, "cannot disassemble %s: %s", name, problem));
    TP_TRY_ALLOC(tp_vec_push(&listing->doubts, listing->notes.items[listing->notes.count - 1]));
    return NULL;
}

static bool is_identified(tp_listing *listing, uint32_t index)
{
    const tp_profile *profile = listing->request.profile;
    uint32_t count = profile->locations.items[index].line_count;
    return listing->locations[index].uses &&
           tp_identities_match(&listing->identities, profile, index, count ? count - 1 : 0);
}

static tp_error *add_matches(tp_listing *listing, const name_list *list, uint32_t *counters)
{
    for (size_t i = 0; i < list->owners.count; i++)
        if (list->selected[i])
            TP_TRY(add_routine(listing, counters, list->owners.items[i], list->texts.items[i]));
    for (uint32_t i = 0; i < listing->code.count; i++)
        if (listing->code.items[i].at_argument)
            TP_TRY(add_routine(listing, counters, i, TP_STR("")));
    uint64_t address = 0;
    bool has_address = tp_listing_address(listing, &address);
    TP_AUTO_FREE tp_map told = {0};
    for (uint32_t i = 0; i < listing->request.profile->locations.count; i++) {
        const tp_listed_location *listed = &listing->locations[i];
        uint32_t function = outermost_function(listing, i);
        uint32_t name = function == TP_NONE ? TP_NONE : list->of_function[function];
        bool is_named = (name != TP_NONE && list->selected[name]) || is_identified(listing, i);
        if (is_named && listed->function != TP_NONE)
            TP_TRY(add_routine(listing, counters, listed->function, TP_STR("")));
        else if (is_named)
            TP_TRY(note_problem(listing, &told, name == TP_NONE ? "unnamed code" : list->texts.items[name].data,
                                listed->problem));
        else if (has_address && listed->problem && listing->view.profile.locations.items[i].address == address)
            TP_TRY(note_problem(listing, &told, listing->request.argument, listed->problem));
    }
    return tp_identities_finish(&listing->identities);
}

// Gives each routine the function that the profile has for its code, from the lowest address that has one.
static tp_error *find_profile_functions(tp_listing *listing)
{
    TP_AUTO_FREE tp_map location_of_code = {0};
    for (uint32_t i = 0; i < listing->request.profile->locations.count; i++) {
        const tp_listed_location *listed = &listing->locations[i];
        if (listed->function == TP_NONE || outermost_function(listing, i) == TP_NONE)
            continue;
        uint32_t held = tp_map_get(&location_of_code, listed->function);
        uint64_t start = listing->code.items[listed->function].symbol.address; // a split-off part may lie before it
        if (held == TP_NONE || listed->address - start < listing->locations[held].address - start)
            TP_TRY_ALLOC(tp_map_put(&location_of_code, listed->function, i));
    }
    for (size_t i = 0; i < listing->routines.count; i++) {
        tp_routine *routine = &listing->routines.items[i];
        routine->function = outermost_function(listing, tp_map_get(&location_of_code, routine->code));
    }
    return NULL;
}

// Counts the routines alone, so that the cap comes before the work of decoding.
static tp_error *choose_hottest(tp_listing *listing, const uint32_t *counters, bool *live)
{
    for (uint32_t i = 0; i < listing->view.profile.locations.count; i++) {
        uint32_t function = listing->locations[i].function;
        if (function != TP_NONE && counters[function] != TP_NONE)
            TP_TRY(tp_listing_link(
                listing, i, (tp_cost_link){.detail = TP_NONE, .routine = counters[function], .takes_flat = true}));
    }
    TP_TRY(tp_listing_count(listing));
    for (size_t i = 0; i < listing->routines.count; i++)
        live[i] = listing->counters.items[listing->routines.items[i].counter].cum_stamp != 0;
    TP_TRY(tp_listing_choose(listing, live));
    listing->links.count = 0;
    for (size_t i = 0; i < listing->view.profile.locations.count; i++)
        listing->locations[i].first_link = TP_NONE;
    return NULL;
}

static tp_error *finish_routine(tp_listing *listing, tp_routine *routine, bool *has_cost)
{
    tp_index_range run = listing->code.items[routine->code].instructions;
    *has_cost = false;
    for (uint32_t i = run.first; i < run.first + run.count; i++) {
        tp_listed_instruction *instruction = &listing->instructions.items[i];
        *has_cost |= tp_listing_has_cost(listing, instruction->counter, false);
        bool has_line = instruction->frame_count && instruction->frames[0].file[0];
        if (!has_line && instruction->location != TP_NONE)
            TP_TRY(tp_listing_frames_of(listing, instruction->location, instruction));
    }
    if (listing->options.has_context && run.count)
        tp_listing_hide_instructions_out_of_context(listing, run);
    return add_aliases(listing, routine);
}

static tp_error *decode_routines(tp_listing *listing, const uint32_t *counters)
{
    for (size_t i = 0; i < listing->shown.count; i++)
        listing->code.items[listing->routines.items[listing->shown.items[i]].code].disassemble = true;
    TP_TRY(tp_listing_decode(listing, counters));
    TP_TRY(tp_listing_count(listing));
    TP_AUTO_FREE tp_map told = {0};
    size_t kept = 0;
    for (size_t i = 0; i < listing->shown.count; i++) {
        tp_routine *routine = &listing->routines.items[listing->shown.items[i]];
        const char *problem = listing->code.items[routine->code].problem;
        bool has_cost;
        TP_TRY(finish_routine(listing, routine, &has_cost));
        if (problem)
            TP_TRY(note_problem(listing, &told, routine->name, problem));
        if (has_cost)
            listing->shown.items[kept++] = listing->shown.items[i];
    }
    listing->shown.count = kept;
    return NULL;
}

static tp_error *find_inlined_match(const tp_listing *listing, const char **name)
{
    const tp_profile *profile = &listing->view.profile;
    TP_AUTO_FREE TP_VEC(tp_str) names = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        if (listing->function_uses[i])
            TP_TRY_ALLOC(tp_vec_push(&names, tp_profile_string(profile, profile->functions.items[i].name)));
    TP_AUTO_FREE bool *selected = calloc(names.count + 1, sizeof *selected);
    TP_TRY_ALLOC(selected);
    bool any;
    tp_context quiet = *listing->context;
    quiet.warn = NULL;
    TP_TRY(tp_pattern_select(&quiet, tp_listing_pattern(listing),
                             (tp_candidates){.texts = names.items, .count = names.count}, selected, &any));
    for (size_t i = names.count; i-- > 0;)
        *name = selected[i] ? names.items[i].data : *name;
    return NULL;
}

static tp_error *explain_no_match(const tp_listing *listing, const name_list *list)
{
    const char *argument = listing->request.argument, *inlined = NULL;
    if (listing->doubts.count)
        return tp_error_new(TP_ERR_NOT_FOUND, "%s", listing->doubts.items[0]);
    if (listing->routines.count)
        return tp_error_new(TP_ERR_NOT_FOUND, "no matches found for regexp: %s\n%s has no samples", argument,
                            listing->routines.items[0].name);
    for (size_t i = 0; !listing->code.count && i < listing->view.profile.locations.count; i++)
        if (listing->locations[i].problem)
            return tp_error_new(TP_ERR_NOT_FOUND, "no matches found for regexp: %s\nno code was found to search: %s",
                                argument, listing->locations[i].problem);
    TP_TRY(find_inlined_match(listing, &inlined));
    if (inlined)
        return tp_error_new(
            TP_ERR_NOT_FOUND,
            "no matches found for regexp: %s\n%s is inlined wherever it has samples; -weblist shows its instructions",
            argument, inlined);
    return tp_pattern_no_match(argument, candidates_of(list));
}

tp_error *tp_listing_gather_code(tp_listing *listing)
{
    for (size_t i = 0; i < listing->view.profile.locations.count; i++)
        listing->locations[i].needs_code = listing->locations[i].uses != 0;
    TP_TRY(tp_listing_find_code(listing));
    uint64_t address;
    if (tp_listing_address(listing, &address))
        TP_TRY(tp_listing_flag_address(listing, address));

    TP_CLEANUP(free_name_list) name_list list = {0};
    TP_TRY(list_names(listing, &list));
    bool any;
    TP_TRY(tp_pattern_select(listing->context, tp_listing_pattern(listing), candidates_of(&list), list.selected, &any));
    uint32_t *counters = TP_NEW(&list.arena, uint32_t, listing->code.count);
    bool *live = TP_NEW(&list.arena, bool, listing->code.count);
    TP_TRY_ALLOC(counters && live);
    memset(counters, 0xff, listing->code.count * sizeof *counters);
    TP_TRY(add_matches(listing, &list, counters));
    TP_TRY(find_profile_functions(listing));
    TP_TRY(choose_hottest(listing, counters, live));
    TP_TRY(decode_routines(listing, counters));
    if (!listing->shown.count)
        return explain_no_match(listing, &list);
    if (listing->has_other_build)
        TP_TRY(tp_listing_note(listing, &listing->notes,
                               "the base is another build, so each build's instructions are shown apart"));
    return NULL;
}
