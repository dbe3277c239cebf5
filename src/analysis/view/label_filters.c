// SPDX-License-Identifier: Apache-2.0
// label_filters.c - the filters on labels, each decided once for every distinct set of labels.
#include <math.h>

#include "analysis/pattern.h"
#include "analysis/view/steps.h"
#include "profile/units.h"

typedef struct {
    const tp_view *view;
    const char *option;
    bool has_key;
    tp_string_id key; // TP_NONE if no label has it
    tp_arena *scratch;
    bool *matches; // for each label row
    tp_candidates candidates;
    uint32_t *candidate_of_label;
} label_filter;

static bool has_wanted_key(const label_filter *filter, const tp_label *label)
{
    return !filter->has_key || label->key == filter->key;
}

typedef struct {
    int64_t number;
    tp_str unit;
} quantity;

// Consumes a number with an optional unit, such as "-12" or "64kb".
static bool eat_quantity(tp_str *text, quantity *out)
{
    if (!tp_str_eat_int(text, &out->number))
        return false;
    size_t size = 0;
    while (size < text->size && tp_is_letter(text->data[size]))
        size++;
    out->unit = tp_str_head(*text, size);
    *text = tp_str_skip(*text, size);
    return true;
}

typedef struct {
    double low, high;
    const char *unit; // NULL if the text is no range
} number_range;

// Reads N, N:, :N or N:M.
static tp_error *parse_range(tp_arena *arena, tp_str text, number_range *range)
{
    *range = (number_range){0};
    quantity first, second = {0};
    bool open_below = tp_str_eat(&text, ":");
    if (!eat_quantity(&text, &first))
        return NULL;
    bool has_colon = !open_below && tp_str_eat(&text, ":");
    bool has_second = has_colon && text.size > 0;
    if ((has_second && !eat_quantity(&text, &second)) || text.size > 0)
        return NULL;

    const char *first_unit = tp_arena_string(arena, first.unit), *second_unit = tp_arena_string(arena, second.unit);
    TP_TRY_ALLOC(first_unit && second_unit);
    const char *unit;
    double bound = tp_unit_scale(first.number, first_unit, first_unit, &unit);
    *range = (number_range){open_below ? -INFINITY : bound, has_colon ? INFINITY : bound, unit};
    if (has_second) {
        range->high = tp_unit_scale(second.number, second_unit, unit, &second_unit);
        range->unit = strcmp(unit, second_unit) == 0 ? unit : NULL;
    }
    return NULL;
}

static bool has_number_in(const label_filter *filter, tp_label_set set, number_range range)
{
    for (uint32_t i = 0; range.unit && i < set.count; i++) {
        const tp_label *label = &filter->view->profile.labels.items[set.first + i];
        if (label->text || !has_wanted_key(filter, label))
            continue;
        const char *unit;
        double value = tp_unit_scale(label->number, tp_view_label_unit(filter->view, label->key), range.unit, &unit);
        if (strcmp(unit, range.unit) == 0 && value >= range.low && value <= range.high)
            return true;
    }
    return false;
}

// The distinct text labels: their values if the filter has a key, else "key:value". TP_NONE marks other labels.
static tp_error *collect_texts(label_filter *filter)
{
    const tp_profile *profile = &filter->view->profile;
    uint32_t *candidate_of_label = filter->candidate_of_label =
        TP_NEW(filter->scratch, uint32_t, profile->labels.count);
    TP_AUTO_FREE tp_map seen = {0};
    tp_str *texts = tp_arena_alloc_raw(filter->scratch, profile->labels.count, sizeof *texts);
    tp_str *values = tp_arena_alloc_raw(filter->scratch, profile->labels.count, sizeof *values);
    TP_TRY_ALLOC(candidate_of_label && texts && values);
    uint32_t count = 0;
    for (size_t i = 0; i < profile->labels.count; i++) {
        const tp_label *label = &profile->labels.items[i];
        uint64_t identity = (uint64_t)label->key << 32 | label->text;
        bool wanted = label->text && has_wanted_key(filter, label);
        candidate_of_label[i] = wanted ? tp_map_get(&seen, identity) : TP_NONE;
        if (!wanted || candidate_of_label[i] != TP_NONE)
            continue;
        TP_TRY_ALLOC(tp_map_put(&seen, identity, count));
        texts[count] = values[count] = tp_profile_string(profile, label->text);
        if (!filter->has_key) {
            const char *key = tp_profile_string(profile, label->key).data;
            const char *pair = tp_arena_printf(filter->scratch, "%s:%s", key, values[count].data);
            TP_TRY_ALLOC(pair);
            texts[count] = tp_str_of(pair);
        }
        candidate_of_label[i] = count++;
    }
    filter->candidates = (tp_candidates){texts, values, count};
    return NULL;
}

static bool is_text_of_label(const label_filter *filter, tp_str text)
{
    for (size_t i = 0; i < filter->candidates.count; i++)
        if (tp_str_equal(text, filter->candidates.names[i]) || tp_str_equal(text, filter->candidates.texts[i]))
            return true;
    return false;
}

// With a key, any of the patterns must match one of its values. Without, each must match some label.
// An item that is a number or a range also matches the numeric labels in it.
static tp_error *match_patterns(const label_filter *filter, tp_str patterns, bool is_list)
{
    const tp_view *view = filter->view;
    const tp_profile *profile = &view->profile;
    tp_candidates candidates = filter->candidates;
    const uint32_t *candidate_of_label = filter->candidate_of_label;
    bool any, *selected = TP_NEW(filter->scratch, bool, candidates.count);
    TP_TRY_ALLOC(selected);

    memset(filter->matches, !filter->has_key, profile->label_sets.count);
    for (bool more = true; more;) {
        tp_str text = patterns;
        more = is_list && tp_str_cut(patterns, ",", &text, &patterns);
        tp_pattern pattern = {filter->option, tp_arena_string(filter->scratch, text), view->query.literal};
        TP_TRY_ALLOC(pattern.text);
        TP_TRY(tp_pattern_select(view->context, pattern, candidates, selected, &any));
        number_range range = {0};
        if (is_list)
            TP_TRY(parse_range(filter->scratch, text, &range));
        for (size_t row = 0; row < profile->label_sets.count; row++) {
            tp_label_set set = profile->label_sets.items[row];
            bool found = has_number_in(filter, set, range);
            for (uint32_t i = set.first; i < set.first + set.count; i++)
                found |= candidate_of_label[i] != TP_NONE && selected[candidate_of_label[i]];
            filter->matches[row] = filter->has_key ? filter->matches[row] || found : filter->matches[row] && found;
        }
    }
    return NULL;
}

// Clears the flag of each label row whose match is not as wanted.
static tp_error *apply_filter(tp_view *view, const char *option, const char *text, bool wanted, bool *passes)
{
    if (!*text)
        return NULL;
    size_t rows = view->profile.label_sets.count + 1;
    TP_AUTO_ARENA scratch = {0};
    label_filter filter = {view, option, .scratch = &scratch, .matches = TP_NEW(&scratch, bool, rows)};
    TP_TRY_ALLOC(filter.matches);
    tp_str key, value;
    if (tp_str_cut(tp_str_of(text), "=", &key, &value)) {
        filter.has_key = key.size > 0;
        filter.key = tp_strings_find(&view->profile.strings, key);
    } else {
        value = key;
    }

    number_range range;
    TP_TRY(parse_range(&scratch, value, &range));
    TP_TRY(collect_texts(&filter));
    bool is_text = is_text_of_label(&filter, value), exact = is_text && view->query.literal;
    if (range.unit && !exact) {
        tp_warn(view->context, "%s:Interpreted '%s' as range, not regexp%s", option, value.data,
                is_text ? "; -literal takes it as the text that a label has" : "");
        for (size_t row = 0; row < view->profile.label_sets.count; row++)
            filter.matches[row] = has_number_in(&filter, view->profile.label_sets.items[row], range);
    } else {
        TP_TRY(match_patterns(&filter, value, !exact));
    }
    bool any = false;
    for (size_t row = 0; row < rows; row++) {
        any |= filter.matches[row];
        passes[row] &= filter.matches[row] == wanted;
    }
    view->has_idle_filter |= !any;
    return any ? NULL
               : tp_pattern_warn_of_no_match(view->context, wanted ? "TagFocus" : "TagIgnore", value.data,
                                             range.unit ? (tp_candidates){0} : filter.candidates);
}

tp_error *tp_view_match_labels(tp_view *view, const bool **passes)
{
    if (!*view->query.labels && !*view->query.tagfocus && !*view->query.tagignore)
        return NULL;
    size_t rows = view->profile.label_sets.count + 1;
    bool *flags = TP_NEW(&view->arena, bool, rows);
    TP_TRY_ALLOC(flags);
    *passes = memset(flags, true, rows);
    TP_TRY(tp_view_match_exact_labels(view, flags));
    TP_TRY(apply_filter(view, "tagfocus", view->query.tagfocus, true, flags));
    return apply_filter(view, "tagignore", view->query.tagignore, false, flags);
}

// Sets hidden[key] for each key whose match is not as wanted.
static tp_error *hide_keys(const tp_view *view, const char *option, const char *text, bool wanted, bool *hidden)
{
    if (!*text)
        return NULL;
    const tp_profile *profile = &view->profile;
    TP_AUTO_FREE tp_u32_vec keys = {0};
    TP_AUTO_FREE TP_VEC(tp_str) texts = {0};
    TP_AUTO_FREE tp_map seen = {0};
    for (size_t i = 0; i < profile->labels.count; i++) {
        tp_string_id key = profile->labels.items[i].key;
        if (tp_map_get(&seen, key) == TP_NONE)
            TP_TRY_ALLOC(tp_map_put(&seen, key, 1) && tp_vec_push(&keys, key) &&
                         tp_vec_push(&texts, tp_profile_string(profile, key)));
    }
    tp_candidates candidates = {.texts = texts.items, .count = texts.count};
    TP_AUTO_FREE bool *selected = calloc(keys.count + 1, sizeof *selected);
    TP_TRY_ALLOC(selected);
    bool any;
    TP_TRY(
        tp_pattern_select(view->context, (tp_pattern){option, text, view->query.literal}, candidates, selected, &any));
    for (size_t i = 0; i < keys.count; i++)
        hidden[keys.items[i]] |= selected[i] != wanted;
    return any ? NULL : tp_pattern_warn_of_no_match(view->context, wanted ? "TagShow" : "TagHide", text, candidates);
}

tp_error *tp_view_hide_labels(tp_view *view)
{
    tp_profile *profile = &view->profile;
    tp_string_id stale =
        view->selection.replaces_base ? tp_strings_find(&profile->strings, TP_STR(TP_BASE_LABEL)) : TP_NONE;
    if (!*view->query.tagshow && !*view->query.taghide && stale == TP_NONE)
        return NULL;
    TP_AUTO_FREE bool *hidden = calloc(tp_strings_count(&profile->strings), sizeof *hidden);
    TP_TRY_ALLOC(hidden);
    TP_TRY(hide_keys(view, "tagshow", view->query.tagshow, true, hidden));
    TP_TRY(hide_keys(view, "taghide", view->query.taghide, false, hidden));
    if (stale != TP_NONE)
        hidden[stale] = true;

    size_t count = 0;
    for (size_t row = 0; row < profile->label_sets.count; row++)
        count += profile->label_sets.items[row].count;
    tp_label_set *sets = TP_NEW(&view->arena, tp_label_set, profile->label_sets.count);
    tp_label *labels = TP_NEW(&view->arena, tp_label, count);
    TP_TRY_ALLOC(sets && labels);
    uint32_t used = 0;
    for (size_t row = 0; row < profile->label_sets.count; row++) {
        tp_label_set set = profile->label_sets.items[row];
        uint32_t first = used;
        for (uint32_t i = set.first; i < set.first + set.count; i++)
            if (!hidden[profile->labels.items[i].key])
                labels[used++] = profile->labels.items[i];
        sets[row] = (tp_label_set){first, used - first};
    }
    profile->label_sets.items = sets;
    profile->labels.items = labels;
    profile->labels.count = used;
    return NULL;
}
