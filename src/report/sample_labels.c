// SPDX-License-Identifier: Apache-2.0
// sample_labels.c - prints and caches label sets.
#include "report/sample_labels.h"

#include "base/texts.h"

void tp_label_printer_free(tp_label_printer *printer)
{
    tp_vec_free(&printer->groups);
    tp_buffer_free(&printer->text);
    tp_arena_release(&printer->arena);
}

static tp_error *print_set(tp_label_printer *printer, tp_label_set set, tp_str *text)
{
    TP_AUTO_ARENA scratch = {0};
    const tp_label *labels = printer->view->profile.labels.items;
    size_t text_groups = 0;
    printer->groups.count = 0;
    for (size_t first = set.first, end = first; first < set.first + set.count; first = end) {
        while (end < set.first + set.count && labels[end].key == labels[first].key &&
               !labels[end].text == !labels[first].text)
            end++;
        tp_str group;
        printer->put_group(&printer->text, printer->view, labels + first, end - first);
        TP_TRY(tp_buffer_take(&printer->text, &scratch, &group));
        TP_TRY_ALLOC(tp_vec_push(&printer->groups, group));
        text_groups += labels[first].text != 0;
    }
    const size_t bounds[] = {0, text_groups, printer->groups.count};
    for (size_t kind = 0; kind < 2; kind++) {
        size_t first = bounds[kind], end = bounds[kind + 1];
        if (first == end)
            continue;
        tp_sort_texts(printer->groups.items + first, end - first);
        for (size_t i = first; i < end; i++) {
            tp_puts(&printer->text, i == first ? printer->before : printer->between);
            tp_put(&printer->text, printer->groups.items[i]);
        }
        tp_puts(&printer->text, printer->after);
    }
    return tp_buffer_take(&printer->text, &printer->arena, text);
}

tp_error *tp_label_printer_text(tp_label_printer *printer, uint32_t set, tp_str *text)
{
    const tp_profile *profile = &printer->view->profile;
    *text = TP_STR("");
    if (set == TP_NONE)
        return NULL;
    if (!printer->of_set)
        TP_TRY_ALLOC(printer->of_set = TP_NEW(&printer->arena, tp_str, profile->label_sets.count));
    if (!printer->of_set[set].data)
        TP_TRY(print_set(printer, profile->label_sets.items[set], &printer->of_set[set]));
    *text = printer->of_set[set];
    return NULL;
}
