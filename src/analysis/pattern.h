// SPDX-License-Identifier: Apache-2.0
// pattern.h - picks names by a pattern that the user gave, which may be a pasted name rather than a regexp.
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct {
    const char *option; // for messages: "focus", or "argument" for the pattern of a command
    const char *text;   // NULL selects nothing
    bool literal;       // -literal
} tp_pattern;

// What a pattern is tried on. Give each distinct text once: the regexp runs on every entry.
typedef struct {
    const tp_str *texts;
    // The function name behind each text, empty if there is none. NULL means that the texts are the names.
    const tp_str *names;
    size_t count;
} tp_candidates;

// Sets selected[i] for every candidate, and *any. A valid regexp that matches some text selects what it matches, unless
// it is a name that it would miss. Otherwise the candidates are selected whose name or text is the whole pattern, or
// whose name is that after a "::"; an invalid regexp that selects none is a TP_ERR_USAGE. `literal` takes only whole
// names and texts. Warns if the pattern is a name and yet selects other functions.
TP_MUST_USE tp_error *tp_pattern_select(const tp_context *context, tp_pattern pattern, tp_candidates candidates,
                                        bool *selected, bool *any);

// Appends a regexp that matches the name wherever it occurs.
void tp_put_quoted_name(tp_buffer *out, tp_str name);

// For a filter that selected nothing: "TITLE expression matched no samples", with the nearest names.
// A warning, or under -strict an error.
TP_MUST_USE tp_error *tp_pattern_warn_of_no_match(const tp_context *context, const char *title, const char *pattern,
                                                  tp_candidates candidates);

// For a command that selected nothing, a TP_ERR_NOT_FOUND: "no matches found for regexp: PATTERN", with the
// nearest names.
TP_MUST_USE tp_error *tp_pattern_no_match(const char *pattern, tp_candidates candidates);
