// SPDX-License-Identifier: Apache-2.0
// dynlib.c - finds a library and its symbols with dlopen.
#include "base/dynlib.h"

#include <dlfcn.h>
#include <errno.h>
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

// Why dlopen has just failed, or NULL if the library is only absent. dlerror sets errno to the loader's own cause.
static tp_error *load_failure(void)
{
    bool lacks_memory = errno == ENOMEM;
    const char *cause = dlerror();
    if (lacks_memory || errno == ENOMEM)
        return tp_error_nomem();
    return errno == ENOENT || !cause ? NULL : tp_error_new(TP_ERR_UNSUPPORTED, "cannot load %s", cause);
}

tp_error *tp_dynlib_load(const char *const *sonames, const char *package, const tp_dynlib_symbol *symbols, size_t count,
                         void *table)
{
    tp_error *failure = NULL;
    for (const char *const *soname = sonames; *soname && !tp_error_is_fatal(failure); soname++) {
        errno = 0;
        void *library = dlopen(*soname, RTLD_LAZY | RTLD_LOCAL);
        if (library && bind_all(library, symbols, count, table)) {
            tp_error_free(failure);
            return NULL;
        }
        if (!library && !failure)
            failure = load_failure();
    }
    return failure ? failure
                   : tp_error_new(TP_ERR_UNSUPPORTED, "cannot load %s; install the package %s", sonames[0], package);
}
