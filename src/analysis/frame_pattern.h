// SPDX-License-Identifier: Apache-2.0
// frame_pattern.h - what -focus means by a pattern, which a search means too. Its regexp is tried on a frame's
// function, file and binary, once for each distinct string; its identities are compared with the frame.
#pragma once

#include "analysis/identity.h"
#include "analysis/pattern.h"

// The strings that a profile's functions and mappings use.
typedef struct {
    tp_candidates candidates;
    const tp_string_id *ids; // of the candidates
    const bool *is_function; // whether a candidate is a function's name
    size_t string_count;     // of the profile
} tp_frame_texts;

TP_MUST_USE tp_error *tp_frame_texts_collect(tp_frame_texts *texts, const tp_profile *profile, tp_arena *arena);

typedef struct {
    tp_identities identities;
    bool *strings; // whether the regexp selects each string of the profile; NULL without a regexp
    bool selects_strings;
} tp_frame_pattern;

#define TP_AUTO_FRAME_PATTERN TP_CLEANUP(tp_frame_pattern_free) tp_frame_pattern

// Reads the identities, as tp_identities_parse does. Free the pattern whatever the outcome.
TP_MUST_USE tp_error *tp_frame_pattern_parse(tp_frame_pattern *pattern, const char *text, const tp_query *query,
                                             tp_fields ignored);
// Tries the regexp, if there is one. `option` is as in tp_pattern.
TP_MUST_USE tp_error *tp_frame_pattern_run(tp_frame_pattern *pattern, const tp_context *context, const char *option,
                                           const tp_frame_texts *texts);
void tp_frame_pattern_free(tp_frame_pattern *pattern);

// Whether the pattern selects a line of a location. As for tp_identities_match, finish the identities afterwards.
bool tp_frame_pattern_matches(tp_frame_pattern *pattern, const tp_profile *profile, uint32_t location, uint32_t line);
