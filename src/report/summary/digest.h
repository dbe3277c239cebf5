// SPDX-License-Identifier: Apache-2.0
// digest.h - what every form of -summary prints: the model, with its doubts, source lines and next commands.
#pragma once

#include "analysis/summary.h"
#include "report/report.h"

#define TP_MOST_SUGGESTIONS 3

typedef struct {
    const char *kind;    // for programs, such as "few_samples"
    tp_str text, remedy; // clauses without a full stop, not yet escaped
} tp_doubt;

typedef struct {
    const char *purpose;
    const char *command;
    tp_str argument;                 // empty if the command takes none
    const char *time, *sample_index; // in place of the query's, unless NULL
} tp_suggestion;

typedef struct {
    const tp_report_request *request;
    tp_summary summary;
    TP_VEC(tp_doubt) doubts;
    // The text of each row's heaviest line; empty if its source was not found, or is in doubt.
    tp_str cost_lines[TP_SUMMARY_ROWS], blocked_lines[TP_SUMMARY_ROWS];
    tp_suggestion next[TP_MOST_SUGGESTIONS];
    size_t next_count;
    tp_arena arena;
} tp_digest;

TP_MUST_USE tp_error *tp_find_doubts(tp_digest *digest);
// Needs the doubts and the source lines.
TP_MUST_USE tp_error *tp_suggest_commands(tp_digest *digest);

// The words of a command line, from "trueprof" on, not yet quoted, and without the pattern of files.
// They are allocated in the arena.
typedef TP_VEC(tp_str) tp_words;
TP_MUST_USE tp_error *tp_suggestion_words(const tp_digest *digest, const tp_suggestion *suggestion, tp_arena *arena,
                                          tp_words *words);

// Whether threads were blocked for long enough to deserve a section.
bool tp_digest_has_waits(const tp_digest *digest);
// Whether that says more about the recording than the view's own column does.
bool tp_digest_mostly_waits(const tp_digest *digest);
// Whether the program ran so little that its cost shows only how it started.
bool tp_digest_hardly_runs(const tp_digest *digest);

// Text, or Markdown if that is the request's format.
TP_MUST_USE tp_error *tp_put_digest(tp_buffer *out, const tp_digest *digest);
TP_MUST_USE tp_error *tp_put_short_digest(tp_buffer *out, const tp_digest *digest);
TP_MUST_USE tp_error *tp_put_digest_json(tp_buffer *out, const tp_digest *digest);
