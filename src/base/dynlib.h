// SPDX-License-Identifier: Apache-2.0
// dynlib.h - loads an optional shared library on first use, since linking it would slow every start.
#pragma once

#include "base/error.h"

typedef struct {
    const char *name;
    size_t offset; // of its function pointer in the caller's table
} tp_dynlib_symbol;

// For a table whose members are named after the functions, and have the types that the library's header gives them.
#define TP_DYNLIB_MEMBER(function) __typeof__(function) *(function);
#define TP_DYNLIB_SYMBOL(table_type, function)    \
    {                                             \
#function, offsetof(table_type, function) \
    }

// Fills `table` from the first of the NULL-terminated `sonames` that loads and has every symbol. The library
// stays loaded. If none does, the error is TP_ERR_UNSUPPORTED and names the Debian `package` to install.
TP_MUST_USE tp_error *tp_dynlib_load(const char *const *sonames, const char *package, const tp_dynlib_symbol *symbols,
                                     size_t count, void *table);
