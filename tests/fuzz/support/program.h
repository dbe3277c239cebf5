// SPDX-License-Identifier: Apache-2.0
// program.h - runs parts of the program as its front ends do.
#pragma once

#include "cli/flags.h"
#include "driver/session.h"
#include "support/fuzz.h"

// A zeroed one is empty.
typedef struct {
    tp_arena arena;
    TP_VEC(char *) words; // a NULL follows the last
    tp_command_line line;
    tp_session session;
} fuzz_program;

#define AUTO_FUZZ_PROGRAM TP_CLEANUP(fuzz_program_free) fuzz_program
void fuzz_program_free(fuzz_program *program);

// Splits a command line at tabs or, if it has none, at spaces.
TP_MUST_USE tp_error *fuzz_split(fuzz_program *program, tp_str command_line);
// Parses the words, and loads the sources that they name.
TP_MUST_USE tp_error *fuzz_load(fuzz_program *program);

// Runs the report that the flags ask for. Output that does not parse in its format is a finding.
TP_MUST_USE tp_error *fuzz_report(const tp_session *session, const char *flags);

// Answers each line, "[METHOD ]PATH?QUERY". A reply from the API that is not JSON is a finding.
void fuzz_requests(const tp_session *session, tp_str lines);

// Reads the first part as a profile, with the other parts as files beside it, then merges it and reports on it.
// The input's size picks the flags, so that most mutations keep them.
TP_MUST_USE tp_error *fuzz_profile(tp_bytes input);

// Writes the profiles "cpu", "perf" and "heap", and the source file "main.js".
TP_MUST_USE tp_error *fuzz_save_examples(void);
