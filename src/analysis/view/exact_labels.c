// SPDX-License-Identifier: Apache-2.0
// exact_labels.c - applies -labels. A sample needs one of the wanted values of each key, and none of the others.
#include "analysis/terms.h"
#include "analysis/view/steps.h"
#include "base/sort.h"

typedef struct {
    tp_term term;
    bool is_number;
    int64_t number;
} label_term;

typedef TP_VEC(label_term) label_terms;

static tp_error *parse_terms(tp_str text, tp_arena *arena, label_terms *terms)
{
    do {
        label_term added = {0};
        TP_TRY(tp_eat_term(&text, ",", arena, &added.term));
        tp_str digits = added.term.value;
        added.is_number = tp_str_eat_int(&digits, &added.number) && digits.size == 0;
        TP_TRY_ALLOC(tp_vec_push(terms, added));
    } while (tp_str_eat(&text, ","));
    return text.size ? tp_error_new(TP_ERR_USAGE, "expected a comma before %.*s", TP_STR_ARGS(text)) : NULL;
}

static int compare_by_key(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tp_term *a = &((const label_term *)left)->term, *b = &((const label_term *)right)->term;
    return a->is_negated != b->is_negated ? TP_COMPARE(a->is_negated, b->is_negated) : tp_str_compare(a->key, b->key);
}

static bool has_label(const tp_profile *profile, tp_label_set set, const label_term *wanted)
{
    for (uint32_t i = set.first; i < set.first + set.count; i++) {
        const tp_label *label = &profile->labels.items[i];
        bool has_value = label->text ? tp_word_is(wanted->term.value, tp_profile_string(profile, label->text))
                                     : wanted->is_number && wanted->number == label->number;
        if (has_value && tp_word_is(wanted->term.key, tp_profile_string(profile, label->key)))
            return true;
    }
    return false;
}

// Sets the flag of each label row that has the term's label.
static tp_error *flag_rows(tp_view *view, const label_term *wanted, bool *flags)
{
    const tp_profile *profile = &view->profile;
    TP_TRY(tp_check_cancelled(view->context));
    bool any = false;
    for (size_t row = 0; row < profile->label_sets.count; row++)
        if (has_label(profile, profile->label_sets.items[row], wanted))
            any = flags[row] = true;
    view->has_idle_filter |= !any;
    return any ? NULL
               : tp_warn_or_fail(view->context, "Labels expression matched no samples: none has %.*s=%.*s",
                                 TP_STR_ARGS(wanted->term.key), TP_STR_ARGS(wanted->term.value));
}

tp_error *tp_view_match_exact_labels(tp_view *view, bool *passes)
{
    if (!*view->query.labels)
        return NULL;
    TP_AUTO_ARENA scratch = {0};
    TP_AUTO_FREE label_terms terms = {0};
    TP_TRY(tp_error_wrap(parse_terms(tp_str_of(view->query.labels), &scratch, &terms), "parsing labels"));
    tp_sort(terms.items, terms.count, sizeof *terms.items, compare_by_key, NULL);
    size_t rows = view->profile.label_sets.count + 1;
    bool *flags = TP_NEW(&scratch, bool, rows);
    TP_TRY_ALLOC(flags);
    for (size_t i = 0; i < terms.count; i++) {
        const label_term *term = &terms.items[i];
        TP_TRY(flag_rows(view, term, flags));
        if (i + 1 < terms.count && compare_by_key(term, term + 1, NULL) == 0)
            continue;
        for (size_t row = 0; row < rows; row++)
            passes[row] &= flags[row] != term->term.is_negated;
        memset(flags, false, rows);
    }
    return NULL;
}
