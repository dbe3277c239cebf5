// SPDX-License-Identifier: Apache-2.0
// printer.h - formats one answer.
#pragma once

#include "cli/symbolize/service.h"

// One for each thread.
typedef struct {
    _Alignas(128) const tp_symbolize_settings *settings; // apart from its neighbours' cache lines
    tp_buffer out, name;
} tp_symbolize_printer;

// What to show of an answer: always at least one frame, which may be blank.
size_t tp_symbolize_frames(const tp_symbolize_printer *printer, const tp_symbolize_request *request,
                           const tp_source_frame **frames);
// Demangled if so asked. It lasts until the next call.
tp_str tp_symbolize_name(tp_symbolize_printer *printer, const tp_source_frame *frame, bool is_data);
tp_str tp_symbolize_path(const tp_symbolize_printer *printer, const char *path);

void tp_symbolize_put_text(tp_symbolize_printer *printer, const tp_symbolize_module *module,
                           const tp_symbolize_request *request);
// One compact value, without a line end.
void tp_symbolize_put_json(tp_symbolize_printer *printer, const tp_symbolize_module *module,
                           const tp_symbolize_request *request);
// Lays out compact JSON with a member on each line. `depth` carries over from one piece to the next.
void tp_symbolize_indent_json(tp_buffer *out, tp_str json, size_t *depth);
