// SPDX-License-Identifier: Apache-2.0
// name_filters.c - applies the filters on names, and -own_code, to each location.
// A pattern runs once for each distinct string; all else works on bits.
#include "analysis/own_code.h"
#include "analysis/pattern.h"
#include "analysis/prune.h"
#include "analysis/view/steps.h"
#include "base/texts.h"

// Which patterns a string, a function or a mapping matches.
enum {
    FOCUS = TP_MARK_FOCUS,
    IGNORE = TP_MARK_IGNORE,
    HIDE = 4,
    SHOW = 8,
    SHOW_FROM = 16,
    PRUNE_FROM = 32,
    LIBRARY = 64, // of a function
};

// How a string is used.
enum { AS_PATH = 1, AS_NAME = 2, AS_BINARY = 4 };

typedef struct {
    tp_view *view;
    tp_arena arena;
    unsigned active; // the patterns that are set
    uint8_t *of_string, *of_function, *of_mapping;
    bool *is_library_mapping;
    // The strings that functions and mappings use.
    size_t count;
    tp_string_id *ids;
    tp_str *texts, *names;
    uint8_t *uses; // by string
} name_matches;

static void name_matches_free(name_matches *matches)
{
    tp_arena_release(&matches->arena);
}

// What can be pasted for a string: a function's name, or "[libc.so.6]" as reports call a binary's unnamed code.
static tp_error *find_printed_name(name_matches *matches, tp_string_id id, tp_str *name)
{
    tp_str text = tp_profile_string(&matches->view->profile, id);
    *name = matches->uses[id] & AS_NAME ? text : TP_STR("");
    if (name->size || !text.size || !(matches->uses[id] & AS_BINARY))
        return NULL;
    TP_AUTO_BUFFER printed = {0};
    tp_put_frame_name(&printed, &(tp_frame){.object = text});
    return tp_buffer_take(&printed, &matches->arena, name);
}

static tp_error *collect_strings(name_matches *matches)
{
    const tp_profile *profile = &matches->view->profile;
    tp_arena *arena = &matches->arena;
    size_t string_count = tp_strings_count(&profile->strings);
    uint8_t *uses = matches->uses = TP_NEW(arena, uint8_t, string_count);
    matches->of_string = TP_NEW(arena, uint8_t, string_count);
    matches->ids = TP_NEW(arena, tp_string_id, string_count);
    matches->texts = TP_NEW(arena, tp_str, string_count);
    matches->names = TP_NEW(arena, tp_str, string_count);
    TP_TRY_ALLOC(uses && matches->of_string && matches->ids && matches->texts && matches->names);

    for (size_t i = 0; i < profile->mappings.count; i++)
        uses[profile->mappings.items[i].file] |= AS_BINARY;
    for (size_t i = 0; i < profile->functions.count; i++) {
        uses[profile->functions.items[i].name] |= AS_NAME;
        uses[profile->functions.items[i].file] |= AS_PATH;
    }
    for (tp_string_id id = 0; id < string_count; id++) {
        if (!uses[id])
            continue;
        matches->ids[matches->count] = id;
        matches->texts[matches->count] = tp_profile_string(profile, id);
        TP_TRY(find_printed_name(matches, id, &matches->names[matches->count++]));
    }
    return NULL;
}

typedef struct {
    const char *option, *title, *text;
    unsigned bit;
} name_filter;

static tp_error *run_filter(name_matches *matches, name_filter filter)
{
    const tp_view *view = matches->view;
    tp_candidates candidates = {matches->texts, matches->names, matches->count};
    if (filter.bit == PRUNE_FROM) {
        tp_str *texts = TP_NEW(&matches->arena, tp_str, matches->count);
        tp_str *names = TP_NEW(&matches->arena, tp_str, matches->count);
        TP_TRY_ALLOC(texts && names);
        for (size_t i = 0; i < matches->count; i++) {
            names[i] = matches->uses[matches->ids[i]] & AS_NAME ? matches->names[i] : TP_STR("");
            texts[i] = tp_name_for_pruning(names[i]);
        }
        candidates = (tp_candidates){texts, names, matches->count};
    }
    bool any, *selected = TP_NEW(&matches->arena, bool, matches->count);
    TP_TRY_ALLOC(selected);
    tp_pattern pattern = {filter.option, filter.text, view->query.literal};
    TP_TRY(tp_pattern_select(view->context, pattern, candidates, selected, &any));
    for (size_t i = 0; i < matches->count; i++)
        matches->of_string[matches->ids[i]] |= selected[i] ? filter.bit : 0;
    matches->view->has_idle_filter |= !any;
    return any ? NULL : tp_pattern_warn_of_no_match(view->context, filter.title, filter.text, candidates);
}

static tp_error *match_strings(name_matches *matches)
{
    const tp_query *query = &matches->view->query;
    const name_filter filters[] = {
        {"focus", "Focus", query->focus, FOCUS},
        {"ignore", "Ignore", query->ignore, IGNORE},
        {"hide", "Hide", query->hide, HIDE},
        {"show", "Show", query->show, SHOW},
        {"show_from", "ShowFrom", query->show_from, SHOW_FROM},
        {"prune_from", "PruneFrom", query->prune_from, PRUNE_FROM},
    };
    for (size_t i = 0; i < TP_COUNT_OF(filters); i++) {
        if (!*filters[i].text)
            continue;
        if (!matches->active)
            TP_TRY(collect_strings(matches));
        matches->active |= filters[i].bit;
        TP_TRY(run_filter(matches, filters[i]));
    }
    return NULL;
}

static unsigned string_bits(const name_matches *matches, tp_string_id id)
{
    return matches->active ? matches->of_string[id] : 0;
}

static tp_error *match_functions_and_mappings(name_matches *matches)
{
    const tp_profile *profile = &matches->view->profile;
    bool own_code = matches->view->query.own_code;
    tp_v8_use v8 = own_code ? tp_find_v8_use(profile) : TP_V8_NONE;
    matches->of_function = TP_NEW(&matches->arena, uint8_t, profile->functions.count);
    matches->of_mapping = TP_NEW(&matches->arena, uint8_t, profile->mappings.count);
    matches->is_library_mapping = TP_NEW(&matches->arena, bool, profile->mappings.count);
    TP_TRY_ALLOC(matches->of_function && matches->of_mapping && matches->is_library_mapping);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const tp_function *function = &profile->functions.items[i];
        unsigned bits = (string_bits(matches, function->name) | string_bits(matches, function->file)) & ~PRUNE_FROM;
        if (function->name)
            bits |= string_bits(matches, function->name) & PRUNE_FROM;
        if (own_code && tp_is_library_function_of(profile, v8, function))
            bits |= LIBRARY;
        matches->of_function[i] = bits;
    }
    for (size_t i = 0; i < profile->mappings.count; i++) {
        tp_string_id file = profile->mappings.items[i].file;
        matches->of_mapping[i] = string_bits(matches, file) & ~PRUNE_FROM;
        matches->is_library_mapping[i] =
            own_code && tp_is_library_binary(tp_profile_string(profile, file), v8 == TP_V8_NATIVE);
    }
    return NULL;
}

// The lines of one location, innermost first, while filters remove some.
typedef struct {
    const uint8_t *of_function;
    tp_line *items;
    uint32_t count;
} line_list;

static unsigned bits_of_lines(const line_list *lines)
{
    unsigned bits = 0;
    for (uint32_t i = 0; i < lines->count; i++)
        bits |= lines->of_function[lines->items[i].function];
    return bits;
}

// Keeps the lines whose `bit` is as wanted. If there are none, changes nothing and returns false.
static bool keep_lines(line_list *lines, unsigned bit, bool wanted)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < lines->count; i++)
        if (((lines->of_function[lines->items[i].function] & bit) != 0) == wanted)
            lines->items[kept++] = lines->items[i];
    if (kept > 0)
        lines->count = kept;
    return kept > 0;
}

// Applies -hide and -show, and says whether the location is still there.
static bool apply_hide_and_show(line_list *lines, unsigned active, unsigned mapping)
{
    if (mapping & HIDE || (bits_of_lines(lines) & HIDE && !keep_lines(lines, HIDE, false)))
        return false;
    if (!(active & SHOW))
        return true;
    // pprof: a location without lines is hidden even if its mapping is shown.
    return mapping & SHOW ? lines->count > 0 : keep_lines(lines, SHOW, true);
}

// pprof: both cut a matching location's lines wherever it occurs, not only where they cut the stack.
static unsigned apply_cuts(line_list *lines, unsigned mapping)
{
    unsigned marks = mapping & SHOW_FROM ? TP_MARK_SHOW_FROM : 0;
    for (uint32_t i = lines->count; !marks && i-- > 0;) {
        if (lines->of_function[lines->items[i].function] & SHOW_FROM) {
            lines->count = i + 1;
            marks = TP_MARK_SHOW_FROM;
        }
    }
    for (uint32_t i = 0; i < lines->count; i++) {
        if (lines->of_function[lines->items[i].function] & PRUNE_FROM) {
            lines->items += i;
            lines->count -= i;
            return marks | TP_MARK_PRUNE_FROM;
        }
    }
    return marks;
}

static unsigned edit_location(const name_matches *matches, const tp_location *location, line_list *lines)
{
    unsigned mapping = location->mapping == TP_NONE ? 0 : matches->of_mapping[location->mapping];
    if (!apply_hide_and_show(lines, matches->active, mapping)) {
        lines->count = 0;
        return 0;
    }
    unsigned marks = TP_MARK_VISIBLE | apply_cuts(lines, mapping);
    bool in_library = location->mapping != TP_NONE && matches->is_library_mapping[location->mapping];
    if (matches->view->query.own_code && !in_library && (lines->count == 0 || keep_lines(lines, LIBRARY, false)))
        marks |= TP_MARK_OWN_CODE;
    return marks;
}

static tp_error *edit_locations(const name_matches *matches)
{
    tp_view *view = matches->view;
    tp_profile *profile = &view->profile;
    size_t line_count = 0, used = 0;
    for (size_t i = 0; i < profile->locations.count; i++)
        line_count += profile->locations.items[i].line_count;
    tp_line *lines = tp_arena_alloc_raw(&view->arena, line_count, sizeof *lines);
    tp_location *locations =
        tp_arena_copy(&view->arena, profile->locations.items, profile->locations.count, sizeof *locations);
    TP_TRY_ALLOC(lines && locations && line_count < UINT32_MAX);

    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &locations[i];
        line_list left = {matches->of_function, lines + used, location->line_count};
        for (uint32_t j = 0; j < left.count; j++)
            left.items[j] = profile->lines.items[location->first_line + j];
        view->marks[i] = (view->marks[i] & (FOCUS | IGNORE)) | edit_location(matches, location, &left);
        location->first_line = (uint32_t)(left.items - lines);
        location->line_count = left.count;
        used = location->first_line + left.count;
    }
    profile->locations.items = locations;
    profile->lines.items = lines;
    profile->lines.count = used;
    return NULL;
}

tp_error *tp_view_mark_locations(tp_view *view)
{
    const tp_profile *profile = &view->profile;
    TP_CLEANUP(name_matches_free) name_matches matches = {.view = view};
    TP_TRY(match_strings(&matches));
    if (!matches.active && !view->query.own_code)
        return NULL;
    TP_TRY(match_functions_and_mappings(&matches));

    TP_TRY_ALLOC(view->marks = TP_NEW(&view->arena, uint8_t, profile->locations.count));
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        unsigned bits = location->mapping == TP_NONE ? 0 : matches.of_mapping[location->mapping];
        for (uint32_t j = 0; j < location->line_count; j++)
            bits |= matches.of_function[profile->lines.items[location->first_line + j].function];
        view->marks[i] = (bits & (FOCUS | IGNORE)) | TP_MARK_VISIBLE;
    }
    bool edits_lines = matches.active & ~(FOCUS | IGNORE) || view->query.own_code;
    return edits_lines ? edit_locations(&matches) : NULL;
}
