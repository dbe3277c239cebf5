// SPDX-License-Identifier: Apache-2.0
// editor.h - line editing, history and completion on a terminal, through libedit.
#pragma once

#include "profile/profile.h"

#define TP_PROMPT "(pprof) "

typedef struct tp_editor tp_editor;

// Without libedit the error names its package.
TP_MUST_USE tp_error *tp_editor_new(const tp_profile *profile, tp_editor **out);
void tp_editor_free(tp_editor *editor); // accepts NULL

// Prompts for a line, which is valid until the next call. An interrupted one is empty. False at the end of input.
bool tp_editor_read(tp_editor *editor, tp_str *line);
