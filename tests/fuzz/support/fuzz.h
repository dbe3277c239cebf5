// SPDX-License-Identifier: Apache-2.0
// fuzz.h - what a fuzz target provides, and what it can use.
#pragma once

#include "base/context.h"
#include "base/str.h"

// Each target defines this. It runs in the sandbox. An error is a proper answer to bad input, and no finding.
tp_error *fuzz_target(tp_bytes input);

// Runs fuzz_target. libFuzzer and the replay program call it.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// One thread, and a limit on inflated data that is far below the fuzzer's limit on memory.
extern const tp_context fuzz_context;

// A finding that no sanitizer sees: prints the problem and aborts.
__attribute__((noreturn)) void fuzz_fail(const char *problem, const char *detail);

// Reads all of a result, so that ASan checks its bounds.
void fuzz_touch(tp_bytes bytes);
void fuzz_touch_string(const char *text);

// An input can hold more than one file or section: "\n@@NAME\n" starts another part.
typedef struct {
    char name[64]; // never has a slash
    tp_bytes bytes;
} fuzz_part;

// Consumes and returns the part before the first marker.
tp_bytes fuzz_first_part(tp_bytes *rest);
bool fuzz_next_part(tp_bytes *rest, fuzz_part *part);

// Both write to the scratch folder, which is the working directory.
TP_MUST_USE tp_error *fuzz_save(const char *name, tp_bytes bytes);
TP_MUST_USE tp_error *fuzz_save_parts(tp_bytes rest);
