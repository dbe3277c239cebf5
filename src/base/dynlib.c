// SPDX-License-Identifier: Apache-2.0
// dynlib.c - finds a library and its symbols with dlopen.
#include "base/dynlib.h"

#include <dlfcn.h>
#include <string.h>

static bool bind_all(void *library, const tp_dynlib_symbol *symbols, size_t count, void *table)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return false;
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return true;
}

tp_error *tp_dynlib_load(const char *const *sonames, const char *package, const tp_dynlib_symbol *symbols, size_t count,
                         void *table)
{
    for (const char *const *soname = sonames; *soname; soname++) {
        void *library = dlopen(*soname, RTLD_LAZY | RTLD_LOCAL);
        if (library && bind_all(library, symbols, count, table))
            return NULL;
    }
    return tp_error_new(TP_ERR_UNSUPPORTED, "cannot load %s; install the package %s", sonames[0], package);
}
