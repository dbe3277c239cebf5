// SPDX-License-Identifier: Apache-2.0
// check.h - cmocka, with assertions on errors and strings.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/context.h"
#include "base/str.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

// Default limits, and no listener for warnings.
extern const tp_context test_context;

// Both consume the error.
#define assert_ok(call) check_ok((call), __FILE__, __LINE__)
#define assert_fails(call, part_of_message) check_fails((call), (part_of_message), __FILE__, __LINE__)
#define assert_str(text, expected) check_str((text), (expected), __FILE__, __LINE__)

void check_ok(tp_error *error, const char *file, int line);
void check_fails(tp_error *error, const char *part_of_message, const char *file, int line);
void check_str(tp_str text, const char *expected, const char *file, int line);

// The next number of a seeded sequence, for property tests.
uint64_t test_random(uint64_t *seed);
