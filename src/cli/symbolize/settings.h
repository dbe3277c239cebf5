// SPDX-License-Identifier: Apache-2.0
// settings.h - what the command line of llvm-symbolizer or addr2line asks for.
#pragma once

#include "base/context.h"
#include "object/demangle.h"

typedef enum { TP_STYLE_LLVM, TP_STYLE_GNU, TP_STYLE_JSON, TP_STYLE_ADDR2LINE } tp_symbolize_style;
typedef enum { TP_NAMES_NONE, TP_NAMES_SHORT, TP_NAMES_LINKAGE } tp_symbolize_names;

typedef struct {
    const char *program;                 // the name that messages start with
    const char *object, *arch, *package; // the file, its Mach-O slice and its .dwp; each may be NULL
    const char *section;                 // the section that addresses are counted from, or NULL
    tp_buffer debug_path;                // folders joined by colons
    uint64_t adjustment;                 // an amount to take from each address
    tp_limits limits;
    tp_symbolize_style style;
    tp_symbolize_names names;
    tp_demangle_mode demangling;
    bool inlines, addresses, pretty, verbose, base_names, relative_names, relative_addresses, debuginfod;
    bool by_build_id; // `object` is a build id
} tp_symbolize_settings;

// To standard error, after the program's name.
void tp_symbolize_complain(const tp_symbolize_settings *settings, const char *format, ...) TP_PRINTF(2, 3);
