// SPDX-License-Identifier: Apache-2.0
// source_routines.c - picks the functions that -list and -weblist show, and counts the samples of their lines.
#include "analysis/listing/steps.h"
#include "base/sort.h"
#include "profile/placeholder.h"

typedef struct {
    tp_listing *listing;
    const tp_profile *profile;
    tp_arena scratch;
    TP_VEC(tp_str) texts; // that the pattern is tried on
    TP_VEC(tp_str) names;
    uint32_t *text_of_string; // a place in `texts` plus one, or 0
    bool *selected;           // by text
    bool *matched;            // by function
    tp_map routine_by_key;
    tp_map line_by_key;
} gatherer;

static void free_gatherer(gatherer *g)
{
    tp_vec_free(&g->texts);
    tp_vec_free(&g->names);
    tp_map_free(&g->routine_by_key);
    tp_map_free(&g->line_by_key);
    tp_arena_release(&g->scratch);
}

static tp_candidates candidates_of(const gatherer *g)
{
    return (tp_candidates){.texts = g->texts.items, .names = g->names.items, .count = g->texts.count};
}

static tp_error *add_text(gatherer *g, tp_string_id text, tp_string_id name)
{
    if (g->text_of_string[text])
        return NULL;
    TP_TRY_ALLOC(tp_vec_push(&g->texts, tp_profile_string(g->profile, text)) &&
                 tp_vec_push(&g->names, tp_profile_string(g->profile, name)));
    g->text_of_string[text] = (uint32_t)g->texts.count;
    return NULL;
}

static bool is_selected(const gatherer *g, tp_string_id text)
{
    return g->text_of_string[text] && g->selected[g->text_of_string[text] - 1];
}

static const tp_line *lines_of(const gatherer *g, const tp_location *location)
{
    return g->profile->lines.items + location->first_line;
}

// -weblist shows instructions, so there a part such as "f.cold" is listed with "f", if the profile has that.
static tp_string_id listed_name(const gatherer *g, const tp_function *function)
{
    tp_str name = tp_profile_string(g->profile, function->name), whole = tp_name_of_whole(name);
    bool is_go = tp_str_ends_with(tp_profile_string(g->profile, function->file), ".go");
    if (g->listing->options.kind != TP_LISTING_SOURCE_AND_CODE || whole.size == name.size || is_go)
        return function->name;
    tp_string_id id = tp_strings_find(&g->listing->request.profile->strings, whole);
    return id == TP_NONE ? function->name : id;
}

// pprof: -weblist's pattern also matches mangled names, source files and binaries.
static tp_error *match_pattern(gatherer *g)
{
    const tp_profile *profile = g->profile;
    const tp_listing *listing = g->listing;
    bool broadly = listing->options.kind == TP_LISTING_SOURCE_AND_CODE;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const tp_function *function = &profile->functions.items[i];
        if (!broadly && tp_function_has_placeholder(profile, function, NULL))
            continue; // it has instructions, but no lines
        if (listing->function_uses[i])
            TP_TRY(add_text(g, function->name, function->name));
        if (listing->function_uses[i] && broadly && function->system_name)
            TP_TRY(add_text(g, function->system_name, function->name));
        if (listing->function_uses[i] && broadly && function->file)
            TP_TRY(add_text(g, function->file, 0));
    }
    for (size_t i = 0; broadly && i < profile->mappings.count; i++)
        if (profile->mappings.items[i].file)
            TP_TRY(add_text(g, profile->mappings.items[i].file, 0));
    TP_TRY_ALLOC(g->selected = TP_NEW(&g->scratch, bool, g->texts.count));
    bool any;
    TP_TRY(tp_pattern_select(listing->context, tp_listing_pattern(listing), candidates_of(g), g->selected, &any));

    for (size_t i = 0; i < profile->functions.count; i++) {
        const tp_function *function = &profile->functions.items[i];
        g->matched[i] = is_selected(g, function->name) || is_selected(g, listed_name(g, function)) ||
                        (broadly && (is_selected(g, function->system_name) || is_selected(g, function->file)));
    }
    for (size_t i = 0; broadly && i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (location->line_count && location->mapping != TP_NONE &&
            is_selected(g, profile->mappings.items[location->mapping].file))
            g->matched[lines_of(g, location)[0].function] = true;
    }
    return NULL;
}

static tp_error *match_identities(gatherer *g)
{
    tp_listing *listing = g->listing;
    for (uint32_t i = 0; listing->identities.list.count && i < g->profile->locations.count; i++) {
        const tp_location *location = &g->profile->locations.items[i];
        TP_TRY(tp_check_cancelled(listing->context));
        for (uint32_t line = tp_view_first_line(&listing->view, i); line < location->line_count; line++)
            g->matched[lines_of(g, location)[line].function] |=
                listing->locations[i].uses && tp_identities_match(&listing->identities, g->profile, i, line);
    }
    return tp_identities_finish(&listing->identities);
}

// Matches the function that holds an address: by a location there, or else through the binaries.
static tp_error *match_address(gatherer *g, uint64_t address)
{
    tp_listing *listing = g->listing;
    const tp_location *locations = g->profile->locations.items;
    size_t count = g->profile->locations.count;
    bool is_location = false;
    for (size_t i = 0; i < count; i++)
        is_location |= locations[i].address == address && locations[i].line_count && listing->locations[i].uses;
    if (!is_location) {
        for (size_t i = 0; i < count; i++)
            listing->locations[i].needs_code = listing->locations[i].uses != 0;
        TP_TRY(tp_listing_find_code(listing));
        TP_TRY(tp_listing_flag_address(listing, address));
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t code = listing->locations[i].function;
        bool holds =
            is_location ? locations[i].address == address : code != TP_NONE && listing->code.items[code].at_argument;
        if (holds && locations[i].line_count)
            g->matched[lines_of(g, &locations[i])[locations[i].line_count - 1].function] = true;
    }
    return NULL;
}

static tp_error *find_routine(gatherer *g, uint32_t index, uint32_t *out)
{
    tp_listing *listing = g->listing;
    const tp_function *function = &g->profile->functions.items[index];
    const char *file;
    TP_TRY(tp_listing_shown_path(listing, tp_listing_string(listing, function->file), &file));
    tp_string_id name = listed_name(g, function);
    uint64_t key = (uint64_t)name << 32 | tp_strings_find(&listing->texts, tp_str_of(file));
    if ((*out = tp_map_get(&g->routine_by_key, key)) != TP_NONE)
        return NULL;
    tp_routine routine = {tp_listing_string(listing, name), .file = file, .function = index, .location = TP_NONE,
                          .code = TP_NONE};
    TP_TRY(tp_listing_new_counter(listing, &routine.counter));
    *out = (uint32_t)listing->routines.count;
    TP_TRY_ALLOC(tp_vec_push(&listing->routines, routine) && tp_map_put(&g->routine_by_key, key, *out));
    return NULL;
}

// A function of the base is listed with its counterpart in the new build, and its lines move as its start did.
static tp_error *enter_function(gatherer *g, uint32_t index)
{
    tp_listing *listing = g->listing;
    tp_function_entry *entry = &listing->entries[index];
    uint32_t counterpart = listing->has_other_build ? listing->counterparts[index] : TP_NONE;
    uint32_t shown = counterpart == TP_NONE ? index : counterpart;
    entry->routine = TP_NONE;
    if (!listing->function_uses[index] || !(g->matched[index] || g->matched[shown]))
        return NULL;
    TP_TRY(find_routine(g, shown, &entry->routine));
    int64_t own_start = tp_line_number(g->profile->functions.items[index].start_line);
    entry->start_line = tp_line_number(g->profile->functions.items[shown].start_line);
    if (own_start && entry->start_line)
        entry->shift = entry->start_line - own_start;
    else
        listing->routines.items[entry->routine].unaligned = true;
    return NULL;
}

static tp_error *find_line(gatherer *g, const tp_line *place, tp_listed_line **out)
{
    tp_listing *listing = g->listing;
    const tp_function_entry *entry = &listing->entries[place->function];
    int64_t number = tp_aligned_line(entry, place->line);
    int64_t first_shown = entry->start_line ? entry->start_line : number - TP_MARGIN_LINES;
    uint64_t key = (uint64_t)entry->routine << 32 | (uint64_t)number;
    uint32_t index = tp_map_get(&g->line_by_key, key);
    if (index == TP_NONE) {
        tp_listed_line line = {.routine = entry->routine, .number = number, .first_shown = first_shown};
        TP_TRY(tp_listing_new_counter(listing, &line.counter));
        index = (uint32_t)listing->lines.count;
        TP_TRY_ALLOC(tp_vec_push(&listing->lines, line) && tp_map_put(&g->line_by_key, key, index));
    }
    *out = &listing->lines.items[index];
    (*out)->first_shown = TP_MIN((*out)->first_shown, first_shown);
    return NULL;
}

// While gathering, `side` holds the sides that have samples, as bits.
static void note_sides(tp_listing *listing, tp_routine *routine, uint32_t location)
{
    bool is_new = listing->locations[location].uses & TP_USED_BY_NEW;
    if (routine->location == TP_NONE || (is_new && !(routine->side & TP_SIDE_NEW)))
        routine->location = location;
    routine->side |= (is_new ? TP_SIDE_NEW : 0) | (tp_listing_is_other_build(listing, location) ? TP_SIDE_BASE : 0);
}

static tp_error *link_location(gatherer *g, uint32_t index)
{
    tp_listing *listing = g->listing;
    const tp_location *location = &g->profile->locations.items[index];
    uint32_t first = tp_view_first_line(&listing->view, index);
    for (uint32_t i = first; i < location->line_count; i++) {
        const tp_line *place = &lines_of(g, location)[i];
        if (listing->entries[place->function].routine == TP_NONE)
            continue;
        tp_listed_line *line;
        TP_TRY(find_line(g, place, &line));
        if (listing->locations[index].uses & TP_USED_BY_BASE) {
            line->joins_base_lines |= line->base_number && line->base_number != place->line;
            line->base_number = line->joins_base_lines ? 0 : tp_line_number(place->line);
        }
        tp_routine *routine = &listing->routines.items[line->routine];
        note_sides(listing, routine, index);
        TP_TRY(tp_listing_link(
            listing, index,
            (tp_cost_link){.detail = line->counter, .routine = routine->counter, .takes_flat = i == first}));
    }
    return NULL;
}

static tp_error *choose_routines(gatherer *g)
{
    tp_listing *listing = g->listing;
    bool *live = TP_NEW(&g->scratch, bool, listing->routines.count);
    TP_TRY_ALLOC(live);
    for (size_t i = 0; i < listing->routines.count; i++)
        if (listing->routines.items[i].side == TP_SIDE_NEW)
            listing->routines.items[i].side = TP_SIDE_ALL; // nothing of another build is in it
    size_t kept = 0;
    for (size_t i = 0; i < listing->lines.count; i++) {
        tp_listed_line line = listing->lines.items[i];
        if (!tp_listing_has_cost(listing, line.counter, listing->routines.items[line.routine].side == TP_SIDE_BOTH))
            continue;
        live[line.routine] = true;
        listing->lines.items[kept++] = line;
    }
    listing->lines.count = kept;
    return tp_listing_choose(listing, live);
}

tp_error *tp_listing_gather_source(tp_listing *listing)
{
    const tp_profile *profile = &listing->view.profile;
    TP_CLEANUP(free_gatherer) gatherer g = {listing, profile};
    g.text_of_string = TP_NEW(&g.scratch, uint32_t, tp_strings_count(&profile->strings));
    g.matched = TP_NEW(&g.scratch, bool, profile->functions.count);
    listing->entries = TP_NEW(&listing->arena, tp_function_entry, profile->functions.count);
    TP_TRY_ALLOC(g.text_of_string && g.matched && listing->entries);
    TP_TRY(match_pattern(&g));
    TP_TRY(match_identities(&g));
    uint64_t address;
    if (tp_listing_address(listing, &address))
        TP_TRY(match_address(&g, address));
    for (uint32_t i = 0; i < profile->functions.count; i++)
        TP_TRY(enter_function(&g, i));
    TP_TRY(tp_listing_align_base_lines(listing));
    for (uint32_t i = 0; i < profile->locations.count; i++)
        if (listing->locations[i].uses && profile->locations.items[i].line_count)
            TP_TRY(link_location(&g, i));
    TP_TRY(tp_listing_count(listing));
    TP_TRY(choose_routines(&g));
    return listing->shown.count ? NULL : tp_pattern_no_match(listing->request.argument, candidates_of(&g));
}
