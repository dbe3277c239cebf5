// SPDX-License-Identifier: Apache-2.0
// sample_labels.h - the labels of samples as reports that list samples print them, worked out once for each set.
#pragma once

#include "analysis/view.h"

// Writes one key with its values: labels[0] to labels[count - 1], which are all text or all numbers.
typedef void tp_put_label_group(tp_buffer *out, const tp_view *view, const tp_label *labels, size_t count);

// Start with the first members set and the rest zero.
typedef struct {
    const tp_view *view;
    tp_put_label_group *put_group;
    const char *before, *between, *after; // around the groups of one kind, if there are any

    tp_str *of_set;
    TP_VEC(tp_str) groups;
    tp_buffer text;
    tp_arena arena;
} tp_label_printer;

#define TP_AUTO_LABEL_PRINTER TP_CLEANUP(tp_label_printer_free) tp_label_printer
void tp_label_printer_free(tp_label_printer *printer);

// The text labels of a set and then its numeric ones, each kind sorted as printed. TP_NONE gives "".
TP_MUST_USE tp_error *tp_label_printer_text(tp_label_printer *printer, uint32_t set, tp_str *text);
