// SPDX-License-Identifier: Apache-2.0
// modules.h - the files that requests name. Each is opened on first use, and kept.
#pragma once

#include "base/strings.h"
#include "cli/symbolize/settings.h"
#include "symbolize/resolver.h"

typedef struct {
    tp_str name;
    const tp_object *object; // NULL if the file cannot be opened
    tp_resolver *resolver;
    const char *failure; // why the file cannot be opened
    uint64_t base;       // an amount to add to each address
} tp_symbolize_module;

typedef struct {
    tp_context context;
    const tp_symbolize_settings *settings;
    tp_binaries *binaries;
    tp_strings names;
    TP_VEC(tp_symbolize_module) list; // by the id of the name; the first is no file
    tp_arena arena;
} tp_symbolize_modules;

// Opens the file of --obj, if there is one, as module 1. Free the modules whatever the outcome.
TP_MUST_USE tp_error *tp_symbolize_modules_init(tp_symbolize_modules *modules, const tp_symbolize_settings *settings);
void tp_symbolize_modules_free(tp_symbolize_modules *modules);

// Opens the module on first use. A file that cannot be opened is no error here: it draws a message and has no object.
TP_MUST_USE tp_error *tp_symbolize_find_module(tp_symbolize_modules *modules, tp_str name, bool is_build_id,
                                               uint32_t *out);
