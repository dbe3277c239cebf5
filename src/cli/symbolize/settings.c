// SPDX-License-Identifier: Apache-2.0
// settings.c - prints messages under the name that the program was called by.
#include "cli/symbolize/settings.h"

#include <unistd.h>

#include "base/escape.h"
#include "base/output.h"

void tp_symbolize_complain(const tp_symbolize_settings *settings, const char *format, ...)
{
    TP_AUTO_BUFFER message = {0};
    TP_AUTO_BUFFER line = {0};
    va_list arguments;
    va_start(arguments, format);
    tp_printf(&message, "%s: ", settings->program);
    tp_vprintf(&message, format, arguments);
    va_end(arguments);
    tp_put_printable(&line, tp_buffer_str(&message));
    tp_put_char(&line, '\n');
    tp_str text = line.error || message.error ? TP_STR("trueprof: out of memory\n") : tp_buffer_str(&line);
    tp_error_free(tp_write_all(STDERR_FILENO, tp_str_as_bytes(text)));
}
