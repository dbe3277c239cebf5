// SPDX-License-Identifier: Apache-2.0
// error.c - makes errors, each in one block with its message.
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const tp_error no_memory = {TP_ERR_NOMEM, "out of memory"};

tp_error *tp_error_nomem(void)
{
    return (tp_error *)&no_memory;
}

// The message lives in the same block as the error.
static tp_error *compose(tp_error_kind kind, const char *cause, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = (size_t)length + (cause ? strlen(cause) + 2 : 0) + 1;
    tp_error *error = length < 0 ? NULL : malloc(sizeof *error + size);
    if (!error)
        return tp_error_nomem();
    char *message = (char *)(error + 1);
    vsnprintf(message, size, format, arguments);
    if (cause)
        snprintf(message + length, size - (size_t)length, ": %s", cause);
    *error = (tp_error){kind, message};
    return error;
}

tp_error *tp_error_new(tp_error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tp_error *error = compose(kind, NULL, format, arguments);
    va_end(arguments);
    return error;
}

tp_error *tp_error_errno(const char *format, ...)
{
    int code = errno;
    char text[128];
    tp_error_kind kind = code == ENOENT ? TP_ERR_NOT_FOUND : code == ENOMEM ? TP_ERR_NOMEM : TP_ERR_IO;
    va_list arguments;
    va_start(arguments, format);
    tp_error *error = compose(kind, strerror_r(code, text, sizeof text), format, arguments);
    va_end(arguments);
    return error;
}

tp_error *tp_error_wrap(tp_error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    tp_error *error = compose(cause->kind, cause->message, format, arguments);
    va_end(arguments);
    tp_error_free(cause);
    return error;
}

void tp_error_free(tp_error *error)
{
    if (error != &no_memory)
        free(error);
}

tp_error *tp_error_keep_fatal(tp_error *error)
{
    if (tp_error_is_fatal(error))
        return error;
    tp_error_free(error);
    return NULL;
}
