// SPDX-License-Identifier: Apache-2.0
// pattern.c - matches a user's pattern as a regexp or as a pasted name.
#include "analysis/pattern.h"

#include "analysis/nearest_names.h"
#include "base/escape.h"
#include "base/regexp.h"
#include "profile/placeholder.h"

static tp_str name_of(tp_candidates candidates, size_t index)
{
    return candidates.names ? candidates.names[index] : candidates.texts[index];
}

static bool is_special(char c)
{
    return tp_is_one_of(c, "\\.+*?()|[]{}^$");
}

void tp_put_quoted_name(tp_buffer *out, tp_str name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (is_special(name.data[i]))
            tp_put_char(out, '\\');
        tp_put_char(out, name.data[i]);
    }
}

// Most patterns are a piece of text, perhaps quoted or anchored, and need no regexp.
typedef struct {
    tp_buffer text;
    bool at_start, at_end;
} plain_pattern;

static bool parse_plain(tp_str pattern, plain_pattern *plain)
{
    plain->at_start = tp_str_eat(&pattern, "^");
    for (size_t i = 0; i < pattern.size; i++) {
        char c = pattern.data[i];
        if (c == '$' && i + 1 == pattern.size)
            plain->at_end = true;
        else if (c == '\\' && i + 1 < pattern.size && is_special(pattern.data[i + 1]))
            tp_put_char(&plain->text, pattern.data[++i]);
        else if (c & 0x80 || is_special(c))
            return false;
        else
            tp_put_char(&plain->text, c);
    }
    return true;
}

static bool plain_matches(const plain_pattern *plain, tp_str candidate)
{
    tp_str text = tp_buffer_str(&plain->text);
    if (text.size > candidate.size)
        return false;
    if (plain->at_end)
        return tp_str_equal(plain->at_start ? candidate : tp_str_skip(candidate, candidate.size - text.size), text);
    if (plain->at_start)
        return tp_str_equal(tp_str_head(candidate, text.size), text);
    return text.size == 0 || tp_str_find(candidate, text) < candidate.size;
}

static void plain_pattern_free(plain_pattern *plain)
{
    tp_buffer_free(&plain->text);
}

static tp_error *select_by_regexp(const tp_context *context, const char *pattern, tp_candidates candidates,
                                  bool *selected, bool *any)
{
    TP_AUTO_REGEXP *regexp = NULL;
    TP_CLEANUP(plain_pattern_free) plain_pattern plain = {0};
    if (!parse_plain(tp_str_of(pattern), &plain))
        TP_TRY(tp_regexp_new(tp_str_of(pattern), &regexp));
    TP_TRY(tp_buffer_finish(&plain.text));
    for (size_t i = 0; i < candidates.count; i++) {
        TP_TRY(tp_check_cancelled(context));
        if (regexp)
            TP_TRY(tp_regexp_matches(regexp, candidates.texts[i], &selected[i]));
        else
            selected[i] = plain_matches(&plain, candidates.texts[i]);
        *any |= selected[i];
    }
    return NULL;
}

// Whether `pasted` is the name, as it is or with its control characters as reports print them.
static bool is_spelling_of(tp_str pasted, tp_str name, tp_buffer *scratch)
{
    if (tp_str_equal(pasted, name))
        return true;
    if (!scratch || name.size >= pasted.size)
        return false;
    scratch->size = 0;
    tp_put_printable(scratch, name);
    return tp_str_equal(pasted, tp_buffer_str(scratch));
}

// Whether the name is "a::b", and `pasted` is "b".
static bool is_unqualified_name(tp_str pasted, tp_str name)
{
    return name.size > pasted.size && tp_str_equal(tp_str_skip(name, name.size - pasted.size), pasted) &&
           tp_str_ends_with(tp_str_head(name, name.size - pasted.size), "::");
}

// Whether the pattern is a name that it does not match as a regexp: "operator+=" matches "operator=".
static bool misses_itself(tp_str pattern, tp_candidates candidates, const bool *selected)
{
    for (size_t i = 0; i < candidates.count; i++) {
        tp_str name = name_of(candidates, i);
        if (!selected[i] && pattern.size && (tp_str_equal(pattern, name) || is_unqualified_name(pattern, name)))
            return true;
    }
    return false;
}

static tp_error *select_by_name(tp_str pasted, bool literal, tp_candidates candidates, bool *selected, bool *any)
{
    TP_AUTO_BUFFER printed = {0};
    tp_buffer *scratch = tp_str_contains(pasted, "\\x") ? &printed : NULL;
    for (size_t i = 0; i < candidates.count; i++) {
        selected[i] = is_spelling_of(pasted, name_of(candidates, i), scratch) ||
                      is_spelling_of(pasted, candidates.texts[i], scratch) ||
                      (!literal && is_unqualified_name(pasted, name_of(candidates, i)));
        *any |= selected[i];
    }
    return tp_buffer_finish(&printed);
}

static void point_to_literal(const tp_context *context, tp_pattern pattern, tp_candidates candidates,
                             const bool *selected)
{
    tp_str text = tp_str_of(pattern.text), other = {0};
    bool is_name = false;
    for (size_t i = 0; i < candidates.count; i++) {
        tp_str name = name_of(candidates, i);
        if (tp_str_equal(name, text))
            is_name = true;
        else if (selected[i] && other.size == 0)
            other = name;
    }
    if (is_name && text.size > 0 && other.size > 0)
        tp_warn(context, "%s is a name, but as a regexp it selects others, such as %.*s; -literal takes it exactly",
                pattern.text, TP_STR_ARGS(other));
}

// Suggestions are a courtesy: without memory for them, the message stands alone.
static const char *suggestions(tp_buffer *buffer, const char *pattern, tp_candidates candidates)
{
    tp_put_nearest_names(buffer, tp_str_of(pattern), candidates.names ? candidates.names : candidates.texts,
                         candidates.count);
    return tp_buffer_cstring(buffer);
}

tp_error *tp_pattern_select(const tp_context *context, tp_pattern pattern, tp_candidates candidates, bool *selected,
                            bool *any)
{
    *any = false;
    if (!pattern.text) {
        memset(selected, false, candidates.count);
        return NULL;
    }
    // As a regexp, "[xz+0x1a2b0]" would be a class of characters that nearly every name has.
    pattern.literal |= tp_parse_placeholder(tp_str_of(pattern.text), NULL);
    tp_error *invalid = pattern.literal ? NULL : select_by_regexp(context, pattern.text, candidates, selected, any);
    if (invalid && invalid->kind != TP_ERR_USAGE)
        return invalid;
    tp_str pasted = tp_str_of(pattern.text);
    if (*any && !invalid && !misses_itself(pasted, candidates, selected)) {
        point_to_literal(context, pattern, candidates, selected);
        return NULL;
    }
    *any = false;
    tp_error *error = select_by_name(pasted, pattern.literal, candidates, selected, any);
    if (!error && !*any && (tp_str_eat_suffix(&pasted, " (inline)") || tp_str_eat_suffix(&pasted, " (partial-inline)")))
        error = select_by_name(pasted, pattern.literal, candidates, selected, any);
    if (error || *any || !invalid) {
        tp_error_free(invalid);
        return error;
    }
    TP_AUTO_BUFFER nearest = {0};
    error = tp_error_new(TP_ERR_USAGE, "parsing %s regexp: %s%s", pattern.option, invalid->message,
                         suggestions(&nearest, pattern.text, candidates));
    tp_error_free(invalid);
    return error;
}

tp_error *tp_pattern_warn_of_no_match(const tp_context *context, const char *title, const char *pattern,
                                      tp_candidates candidates)
{
    TP_AUTO_BUFFER nearest = {0};
    return tp_warn_or_fail(context, "%s expression matched no samples%s", title,
                           suggestions(&nearest, pattern, candidates));
}

tp_error *tp_pattern_no_match(const char *pattern, tp_candidates candidates)
{
    TP_AUTO_BUFFER nearest = {0};
    return tp_error_new(TP_ERR_NOT_FOUND, "no matches found for regexp: %s%s", pattern,
                        suggestions(&nearest, pattern, candidates));
}
