// SPDX-License-Identifier: Apache-2.0
// context.h - what all work shares: limits, a place for warnings, and a way to be cancelled.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

// Each is raised by the flag of its name: -max_decompressed_size, -max_stack_depth and so on.
typedef struct {
    int64_t decompressed_size; // bytes of one input or section, inflated or read from a stream
    int64_t stack_depth;       // locations of one sample
    int64_t inline_depth;      // frames of one address
    int64_t name_length;       // bytes of one string
    int64_t nesting;           // depth of nested structures: compression, JSON
    int64_t expansion;         // a profile's size as text, as a multiple of its input's: see profile/expansion.h
    int64_t request_size;      // bytes of one request to the web UI
} tp_limits;

#define TP_DEFAULT_LIMITS                                                                                           \
    {                                                                                                               \
        .decompressed_size = (int64_t)2 << 30, .stack_depth = 100000, .inline_depth = 1024, .name_length = 1 << 20, \
        .nesting = 256, .expansion = 50000, .request_size = 1 << 20,                                                \
    }

typedef struct tp_warning_log tp_warning_log;

typedef struct {
    tp_limits limits;
    unsigned threads; // 0 means one for each processor
    bool strict;      // see tp_warn_or_fail
    // Gets each warning and notice, from any thread, without a final line end. It may hold untrusted text. NULL drops
    // them.
    void (*warn)(void *listener, const char *message);
    void *listener;
    tp_warning_log *log;          // keeps the warnings; may be NULL
    const atomic_bool *cancelled; // may be NULL
} tp_context;

// For what bears on the result. JSON reports and the web UI repeat it.
void tp_warn(const tp_context *context, const char *format, ...) TP_PRINTF(2, 3);
// For what only tells of the work, such as where a file was saved.
void tp_inform(const tp_context *context, const char *format, ...) TP_PRINTF(2, 3);

// A copy that drops warnings and doubts, for work that repeats what the user has been told of.
static inline tp_context tp_quiet_context(const tp_context *context)
{
    return (tp_context){.limits = context->limits, .threads = context->threads, .cancelled = context->cancelled};
}

// For a doubt about the result, such as an input that is cut short: a warning, or under -strict an error.
TP_MUST_USE tp_error *tp_warn_or_fail(const tp_context *context, const char *format, ...) TP_PRINTF(2, 3);

// Long loops poll this every few thousand steps.
TP_MUST_USE static inline tp_error *tp_check_cancelled(const tp_context *context)
{
    bool cancelled = context->cancelled && atomic_load_explicit(context->cancelled, memory_order_relaxed);
    return cancelled ? tp_error_new(TP_ERR_CANCELLED, "interrupted") : NULL;
}

// An error that names the limit and its flag, if `value` is past it: TP_CHECK_LIMIT(context, stack_depth, depth).
#define TP_CHECK_LIMIT(context, limit, value) \
    ((uint64_t)(value) > (uint64_t)(context)->limits.limit ? tp_error_limit(#limit, (context)->limits.limit) : NULL)
TP_MUST_USE __attribute__((returns_nonnull, cold)) tp_error *tp_error_limit(const char *name, int64_t limit);
