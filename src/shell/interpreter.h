// SPDX-License-Identifier: Apache-2.0
// interpreter.h - carries out the shell's lines, wherever they come from.
#pragma once

#include "driver/deliver.h"
#include "driver/session.h"

typedef struct {
    const tp_session *session;
    const tp_context *context; // its listener also gets help and lists of options
    tp_settings settings;
    tp_arena strings; // of the settings
    tp_delivery delivery;
    size_t width; // of help
    bool finished;
    bool gate_failed, gate_was_undecided; // in any comparison so far
} tp_interpreter;

tp_interpreter tp_interpreter_start(const tp_session *session, const tp_context *context);
void tp_interpreter_free(tp_interpreter *interpreter);

TP_MUST_USE tp_error *tp_interpret(tp_interpreter *interpreter, tp_str line);
