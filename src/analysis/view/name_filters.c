// SPDX-License-Identifier: Apache-2.0
// name_filters.c - applies the filters on names, and -own_code, to each location.
// A regexp runs once for each distinct string, and identities once for each line; all else works on bits.
#include "analysis/frame_pattern.h"
#include "analysis/own_code.h"
#include "analysis/prune.h"
#include "analysis/view/steps.h"
#include "base/sort.h"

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

typedef struct {
    tp_view *view;
    tp_arena arena;
    unsigned active; // the patterns that are set
    uint8_t *of_string, *of_function, *of_mapping;
    uint8_t
        *of_line; // by identities, for each location's lines in turn, or for its lack of any; NULL without identities
    bool *is_library_mapping;
    tp_frame_texts texts;
} name_matches;

static void name_matches_free(name_matches *matches)
{
    tp_arena_release(&matches->arena);
}

static uint32_t slot_count(const tp_location *location)
{
    return TP_MAX(location->line_count, 1);
}

static tp_error *run_identities(name_matches *matches, tp_identities *identities, unsigned bit, bool *any)
{
    const tp_profile *profile = &matches->view->profile;
    size_t slots = 0;
    for (size_t i = 0; !matches->of_line && i < profile->locations.count; i++)
        slots += slot_count(&profile->locations.items[i]);
    if (!matches->of_line)
        TP_TRY_ALLOC(matches->of_line = TP_NEW(&matches->arena, uint8_t, slots));
    uint8_t *slot = matches->of_line;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        TP_TRY(tp_check_cancelled(matches->view->context));
        for (uint32_t line = 0; line < slot_count(&profile->locations.items[i]); line++, slot++) {
            if (tp_identities_match(identities, profile, i, line)) {
                *slot |= bit;
                *any = true;
            }
        }
    }
    return tp_identities_finish(identities);
}

// -prune_from's regexp sees only the names of functions, and only their start.
static tp_error *cut_for_pruning(tp_frame_texts *all, tp_arena *arena)
{
    tp_str *texts = TP_NEW(arena, tp_str, all->candidates.count), *names = TP_NEW(arena, tp_str, all->candidates.count);
    TP_TRY_ALLOC(texts && names);
    for (size_t i = 0; i < all->candidates.count; i++) {
        names[i] = all->is_function[i] ? all->candidates.names[i] : TP_STR("");
        texts[i] = tp_name_for_pruning(names[i]);
    }
    all->candidates.texts = texts;
    all->candidates.names = names;
    return NULL;
}

typedef struct {
    const char *option, *title, *text;
    unsigned bit;
} name_filter;

static tp_error *run_filter(name_matches *matches, name_filter filter)
{
    tp_view *view = matches->view;
    tp_frame_texts texts = matches->texts;
    if (filter.bit == PRUNE_FROM)
        TP_TRY(cut_for_pruning(&texts, &matches->arena));
    TP_AUTO_FRAME_PATTERN pattern = {0};
    TP_TRY(tp_frame_pattern_parse(&pattern, filter.text, &view->query, 0));
    TP_TRY(tp_frame_pattern_run(&pattern, view->context, filter.option, &texts));
    for (size_t id = 0; pattern.strings && id < texts.string_count; id++)
        matches->of_string[id] |= pattern.strings[id] ? filter.bit : 0;
    bool any = pattern.selects_strings;
    if (pattern.identities.list.count)
        TP_TRY(run_identities(matches, &pattern.identities, filter.bit, &any));
    view->has_idle_filter |= !any;
    return any ? NULL : tp_pattern_warn_of_no_match(view->context, filter.title, filter.text, texts.candidates);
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
        if (!matches->active) {
            TP_TRY(tp_frame_texts_collect(&matches->texts, &matches->view->profile, &matches->arena));
            TP_TRY_ALLOC(matches->of_string = TP_NEW(&matches->arena, uint8_t, matches->texts.string_count));
        }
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
    tp_line *items;
    uint8_t *bits; // of each
    uint32_t count;
    unsigned own_bits; // of the identities that are a location's without lines
} line_list;

static unsigned bits_of_lines(const line_list *lines)
{
    unsigned bits = 0;
    for (uint32_t i = 0; i < lines->count; i++)
        bits |= lines->bits[i];
    return bits;
}

// Keeps the lines whose `bit` is as wanted. If there are none, changes nothing and returns false.
static bool keep_lines(line_list *lines, unsigned bit, bool wanted)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < lines->count; i++) {
        if (((lines->bits[i] & bit) != 0) == wanted) {
            lines->bits[kept] = lines->bits[i];
            lines->items[kept++] = lines->items[i];
        }
    }
    if (kept > 0)
        lines->count = kept;
    return kept > 0;
}

// Applies -hide and -show, and says whether the location is still there.
static bool apply_hide_and_show(line_list *lines, unsigned active, unsigned mapping)
{
    if ((mapping | lines->own_bits) & HIDE || (bits_of_lines(lines) & HIDE && !keep_lines(lines, HIDE, false)))
        return false;
    if (!(active & SHOW) || lines->own_bits & SHOW)
        return true;
    // pprof: a location without lines is hidden even if its mapping is shown.
    return mapping & SHOW ? lines->count > 0 : keep_lines(lines, SHOW, true);
}

// pprof: both cut a matching location's lines wherever it occurs, not only where they cut the stack.
static unsigned apply_cuts(line_list *lines, unsigned mapping)
{
    unsigned marks = (mapping | lines->own_bits) & SHOW_FROM ? TP_MARK_SHOW_FROM : 0;
    for (uint32_t i = lines->count; !marks && i-- > 0;) {
        if (lines->bits[i] & SHOW_FROM) {
            lines->count = i + 1;
            marks = TP_MARK_SHOW_FROM;
        }
    }
    for (uint32_t i = 0; i < lines->count; i++) {
        if (lines->bits[i] & PRUNE_FROM) {
            lines->items += i;
            lines->bits += i;
            lines->count -= i;
            return marks | TP_MARK_PRUNE_FROM;
        }
    }
    return lines->own_bits & PRUNE_FROM ? marks | TP_MARK_PRUNE_FROM : marks;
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

static unsigned slot_bits(const name_matches *matches, size_t slot)
{
    return matches->of_line ? matches->of_line[slot] : 0;
}

static tp_error *edit_locations(name_matches *matches)
{
    tp_view *view = matches->view;
    tp_profile *profile = &view->profile;
    size_t line_count = 0, used = 0;
    for (size_t i = 0; i < profile->locations.count; i++)
        line_count += profile->locations.items[i].line_count;
    tp_line *lines = tp_arena_alloc_raw(&view->arena, line_count, sizeof *lines);
    tp_location *locations =
        tp_arena_copy(&view->arena, profile->locations.items, profile->locations.count, sizeof *locations);
    uint8_t *bits = tp_arena_alloc_raw(&matches->arena, line_count, sizeof *bits);
    TP_TRY_ALLOC(lines && locations && bits && line_count < UINT32_MAX);

    for (size_t i = 0, slot = 0; i < profile->locations.count; i++) {
        tp_location *location = &locations[i];
        line_list left = {.items = lines + used,
                          .bits = bits,
                          .count = location->line_count,
                          .own_bits = location->line_count ? 0 : slot_bits(matches, slot)};
        for (uint32_t j = 0; j < left.count; j++) {
            left.items[j] = profile->lines.items[location->first_line + j];
            left.bits[j] = matches->of_function[left.items[j].function] | slot_bits(matches, slot + j);
        }
        slot += slot_count(location);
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
    for (size_t i = 0, slot = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        unsigned bits = location->mapping == TP_NONE ? 0 : matches.of_mapping[location->mapping];
        for (uint32_t j = 0; j < location->line_count; j++)
            bits |= matches.of_function[profile->lines.items[location->first_line + j].function];
        for (uint32_t j = 0; matches.of_line && j < slot_count(location); j++)
            bits |= matches.of_line[slot++];
        view->marks[i] = (bits & (FOCUS | IGNORE)) | TP_MARK_VISIBLE;
    }
    bool edits_lines = matches.active & ~(FOCUS | IGNORE) || view->query.own_code;
    return edits_lines ? edit_locations(&matches) : NULL;
}
