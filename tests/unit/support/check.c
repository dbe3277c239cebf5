// SPDX-License-Identifier: Apache-2.0
#include "support/check.h"

#include "base/hash.h"

const tp_context test_context = {.limits = TP_DEFAULT_LIMITS};

void check_ok(tp_error *error, const char *file, int line)
{
    if (!error)
        return;
    print_error("unexpected error: %s\n", error->message);
    tp_error_free(error);
    _fail(file, line);
}

void check_fails(tp_error *error, const char *part_of_message, const char *file, int line)
{
    bool as_expected = error && strstr(error->message, part_of_message);
    if (!as_expected)
        print_error("wanted an error with \"%s\", got: %s\n", part_of_message, error ? error->message : "success");
    tp_error_free(error);
    if (!as_expected)
        _fail(file, line);
}

void check_str(tp_str text, const char *expected, const char *file, int line)
{
    if (tp_str_is(text, expected))
        return;
    print_error("wanted \"%s\", got \"%.*s\"\n", expected, TP_STR_ARGS(text));
    _fail(file, line);
}

uint64_t test_random(uint64_t *seed)
{
    return tp_hash_mix(1, ++*seed);
}
