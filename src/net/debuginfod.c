// SPDX-License-Identifier: Apache-2.0
// debuginfod.c - fetches files through libdebuginfod, which shares its cache and its settings with gdb.
#include "net/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/dynlib.h"
#include "binaries/build_id.h"

// clang-format off
#define DEBUGINFOD_FUNCTIONS(X) \
    X(debuginfod_begin) X(debuginfod_end) X(debuginfod_set_progressfn) \
    X(debuginfod_find_executable) X(debuginfod_find_debuginfo) X(debuginfod_find_source)
// clang-format on
#define AS_SYMBOL(function) TP_DYNLIB_SYMBOL(library, function),

typedef struct {
    DEBUGINFOD_FUNCTIONS(TP_DYNLIB_MEMBER)
} library;

static tp_error *load(library *lib)
{
    static const char *const sonames[] = {"libdebuginfod.so.1", NULL};
    static const tp_dynlib_symbol symbols[] = {DEBUGINFOD_FUNCTIONS(AS_SYMBOL)};
    return tp_dynlib_load(sonames, "libdebuginfod1", symbols, TP_COUNT_OF(symbols), lib);
}

// The library calls back on the thread that asked.
static _Thread_local const tp_context *asking;

static int stop_if_cancelled(debuginfod_client *client, long done, long total)
{
    (void)client, (void)done, (void)total;
    return asking->cancelled && atomic_load(asking->cancelled);
}

// An open file, or a negative errno.
static int find(const library *lib, debuginfod_client *client, tp_fetch_kind kind, const char *build_id,
                const char *source, char **path)
{
    const unsigned char *id = (const unsigned char *)build_id; // with a size of 0, it is taken as hex
    if (kind == TP_FETCH_SOURCE)
        return lib->debuginfod_find_source(client, id, 0, source, path);
    return (kind == TP_FETCH_EXECUTABLE ? lib->debuginfod_find_executable : lib->debuginfod_find_debuginfo)(client, id,
                                                                                                            0, path);
}

static tp_error *fetch(const tp_context *context, tp_fetch_kind kind, const char *build_id, const char *source,
                       char **path)
{
    if (!tp_build_id_is_hex(build_id) || (kind == TP_FETCH_SOURCE && *source != '/'))
        return tp_error_new(TP_ERR_NOT_FOUND, "debuginfod needs a build id and an absolute path");
    library lib;
    TP_TRY(load(&lib));
    debuginfod_client *client = lib.debuginfod_begin();
    TP_TRY_ALLOC(client);
    asking = context;
    if (context->cancelled)
        lib.debuginfod_set_progressfn(client, stop_if_cancelled);
    int fd = find(&lib, client, kind, build_id, source, path);
    lib.debuginfod_end(client);
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    TP_TRY(tp_check_cancelled(context));
    errno = -fd;
    return tp_error_errno("the request to DEBUGINFOD_URLS failed");
}

tp_fetch *tp_debuginfod_fetcher(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && *urls ? fetch : NULL;
}
