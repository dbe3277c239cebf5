// SPDX-License-Identifier: Apache-2.0
// context.c - delivers warnings, and words the errors of limits.
#include "base/context.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/warning_log.h"

// Falls back on the stack, so that a lack of memory shortens a warning but never loses it.
static void deliver(const tp_context *context, tp_warning_log *log, const char *format, va_list arguments)
{
    if (!context->warn && !log)
        return;
    va_list again;
    va_copy(again, arguments);
    char brief[1024];
    TP_AUTO_BUFFER whole = {0};
    if (vsnprintf(brief, sizeof brief, format, arguments) >= (int)sizeof brief)
        tp_vprintf(&whole, format, again);
    va_end(again);
    const char *message = whole.size ? tp_buffer_cstring(&whole) : brief;
    if (log)
        tp_warning_log_add(log, message);
    if (context->warn)
        context->warn(context->listener, message);
}

void tp_warn(const tp_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    deliver(context, context->log, format, arguments);
    va_end(arguments);
}

void tp_inform(const tp_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    deliver(context, NULL, format, arguments);
    va_end(arguments);
}

tp_error *tp_warn_or_fail(const tp_context *context, const char *format, ...)
{
    TP_AUTO_BUFFER message = {0};
    va_list arguments;
    va_start(arguments, format);
    tp_vprintf(&message, format, arguments);
    va_end(arguments);
    TP_TRY(tp_buffer_finish(&message));
    if (context->strict)
        return tp_error_new(TP_ERR_MALFORMED, "%s (an error under -strict)", tp_buffer_cstring(&message));
    tp_warn(context, "%s", tp_buffer_cstring(&message));
    return NULL;
}

tp_error *tp_error_limit(const char *name, int64_t limit)
{
    char words[32];
    snprintf(words, sizeof words, "%s", name);
    for (char *underscore = words; (underscore = strchr(underscore, '_'));)
        *underscore = ' ';
    return tp_error_new(TP_ERR_LIMIT, "the %s is past the limit of %" PRId64 "; -max_%s raises it", words, limit, name);
}
