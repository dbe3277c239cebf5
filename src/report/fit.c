// SPDX-License-Identifier: Apache-2.0
// fit.c - shortens printable text at the boundaries of characters.
#include "report/fit.h"

#include "base/compare.h"
#include "base/escape.h"
#include "base/utf8.h"

tp_str tp_first_characters(tp_str text, size_t count)
{
    size_t size = 0;
    for (; count > 0 && size < text.size; count--) {
        size_t next = tp_utf8_size(tp_str_skip(text, size));
        size += TP_MAX(next, 1);
    }
    return tp_str_head(text, size);
}

size_t tp_put_fitted(tp_buffer *out, tp_str text, size_t columns)
{
    TP_AUTO_BUFFER printable = {0};
    tp_put_printable(&printable, text);
    tp_buffer_fail(out, tp_buffer_finish(&printable));
    for (size_t i = 0; i < printable.size; i++)
        if (printable.data[i] == '\t')
            printable.data[i] = ' ';
    text = tp_buffer_str(&printable);
    size_t count = tp_utf8_count(text);
    if (count <= columns) {
        tp_put(out, text);
        return count;
    }
    if (columns == 0)
        return 0;
    size_t tail = (columns - 1) / 2;
    tp_put(out, tp_first_characters(text, columns - 1 - tail));
    tp_puts(out, "…");
    tp_put(out, tp_str_skip(text, tp_first_characters(text, count - tail).size));
    return columns;
}

size_t tp_fitted_columns(tp_buffer *out, tp_str text)
{
    TP_AUTO_BUFFER fitted = {0};
    size_t columns = tp_put_fitted(&fitted, text, SIZE_MAX);
    tp_buffer_fail(out, tp_buffer_finish(&fitted));
    return columns;
}
