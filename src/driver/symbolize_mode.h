// SPDX-License-Identifier: Apache-2.0
// symbolize_mode.h - the words of -symbolize.
#pragma once

#include "base/context.h"
#include "object/demangle.h"

typedef struct {
    bool local, remote; // with neither, names are not demangled either
    bool symbols_only, force;
    tp_demangle_mode demangle;
} tp_symbolize_mode;

// An unknown word draws a warning.
tp_symbolize_mode tp_parse_symbolize_mode(const tp_context *context, const char *text);
