// SPDX-License-Identifier: Apache-2.0
// error.h - the error value.
// A function that can fail returns tp_error *; NULL means success. The caller passes it on or frees it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TP_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TP_MUST_USE __attribute__((warn_unused_result))
#define TP_CLEANUP(function) __attribute__((cleanup(function)))
#define TP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    TP_ERR_NOMEM = 1,
    TP_ERR_IO,
    TP_ERR_NOT_FOUND,
    TP_ERR_MALFORMED,
    TP_ERR_UNSUPPORTED,
    TP_ERR_LIMIT,
    TP_ERR_USAGE, // a bad flag, option value, pattern or parameter
    TP_ERR_CANCELLED,
} tp_error_kind;

typedef struct tp_error {
    tp_error_kind kind;
    const char *message;
} tp_error;

// None of these returns NULL: without memory for the message, they give tp_error_nomem().
TP_MUST_USE __attribute__((returns_nonnull, cold)) tp_error *tp_error_new(tp_error_kind kind, const char *format, ...)
    TP_PRINTF(2, 3);
// Appends ": " and the text of errno. ENOENT gives TP_ERR_NOT_FOUND, ENOMEM TP_ERR_NOMEM, the rest TP_ERR_IO.
TP_MUST_USE __attribute__((returns_nonnull, cold)) tp_error *tp_error_errno(const char *format, ...) TP_PRINTF(1, 2);
// Static, yet safe to free.
TP_MUST_USE __attribute__((returns_nonnull, cold)) tp_error *tp_error_nomem(void);

// Consumes `cause` and returns it as "prefix: message". NULL stays NULL.
TP_MUST_USE tp_error *tp_error_wrap(tp_error *cause, const char *format, ...) TP_PRINTF(2, 3);
void tp_error_free(tp_error *error);

// For optional work: frees an error that only spoils that work, and returns one that must end
// the run (no memory, cancelled).
TP_MUST_USE tp_error *tp_error_keep_fatal(tp_error *error);

static inline bool tp_error_is_fatal(const tp_error *error)
{
    return error && (error->kind == TP_ERR_NOMEM || error->kind == TP_ERR_CANCELLED);
}

#define TP_TRY(call)                                 \
    do {                                             \
        tp_error *try_error_ = (call);               \
        if (__builtin_expect(try_error_ != NULL, 0)) \
            return try_error_;                       \
    } while (0)

// For calls that report a lack of memory by NULL or false.
#define TP_TRY_ALLOC(succeeded)                \
    do {                                       \
        if (__builtin_expect(!(succeeded), 0)) \
            return tp_error_nomem();           \
    } while (0)
