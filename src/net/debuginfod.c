// SPDX-License-Identifier: Apache-2.0
// debuginfod.c - fetches files through libdebuginfod, which shares its cache and its settings with gdb.
#include "net/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/dynlib.h"
#include "base/file.h"
#include "base/folders.h"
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

enum { QUIET_MILLISECONDS = 1000, SHORT_PATIENCE_MILLISECONDS = 2000 };

typedef struct {
    const tp_context *context;
    const tp_fetch_request *request;
    int64_t start_milliseconds;
    bool is_impatient; // some server is dead, so silence is taken for a miss
    bool is_announced, has_given_up;
} transfer;

// The library calls back on the thread that asked.
static _Thread_local transfer *current;

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// It is also called while the library waits. A result other than 0 ends the request.
static int watch_progress(debuginfod_client *client, long done, long total)
{
    static const char *const kinds[] = {[TP_FETCH_EXECUTABLE] = "",
                                        [TP_FETCH_DEBUG_INFO] = "the debug information of ",
                                        [TP_FETCH_SOURCE] = "the source file "};
    (void)client, (void)done;
    int64_t waited = milliseconds_now() - current->start_milliseconds;
    if (!current->is_announced && waited > QUIET_MILLISECONDS) {
        const tp_fetch_request *request = current->request;
        current->is_announced = true;
        tp_inform(current->context, "Fetching %s%s from DEBUGINFOD_URLS", kinds[request->kind],
                  *request->name ? request->name : request->build_id);
    }
    // The total is known once a server has begun to send the file.
    current->has_given_up = current->is_impatient && total <= 0 && waited > SHORT_PATIENCE_MILLISECONDS;
    return current->has_given_up || (current->context->cancelled && atomic_load(current->context->cancelled));
}

// An open file, or a negative errno.
static int find(const library *lib, debuginfod_client *client, const tp_fetch_request *request, char **path)
{
    const unsigned char *id = (const unsigned char *)request->build_id; // with a size of 0, it is taken as hex
    if (request->kind == TP_FETCH_SOURCE)
        return lib->debuginfod_find_source(client, id, 0, request->name, path);
    if (request->kind == TP_FETCH_EXECUTABLE)
        return lib->debuginfod_find_executable(client, id, 0, path);
    return lib->debuginfod_find_debuginfo(client, id, 0, path);
}

static bool has_one_server(void)
{
    tp_str urls = tp_str_of(getenv("DEBUGINFOD_URLS")), url;
    return tp_str_next_word(&urls, &url) && !tp_str_next_word(&urls, &url);
}

static tp_error *no_answer(void)
{
    return tp_error_new(TP_ERR_IO, "a server of DEBUGINFOD_URLS does not answer");
}

// The folder in which the library keeps what it has fetched. NULL without memory.
static const char *cache_folder(tp_arena *arena)
{
    const char *stated = tp_folder_from_environment(arena, "DEBUGINFOD_CACHE_PATH", ".debuginfod_client_cache");
    if (!stated || getenv("DEBUGINFOD_CACHE_PATH") || tp_file_is_folder(stated))
        return stated;
    const char *caches = tp_folder_from_environment(arena, "XDG_CACHE_HOME", ".cache");
    return caches ? tp_path_in(arena, caches, "debuginfod_client") : NULL;
}

// An empty file there stands for one that no server had. The names of cached sources differ between releases.
static tp_error *find_in_cache(const tp_fetch_request *request, char **path)
{
    if (request->kind == TP_FETCH_SOURCE)
        return no_answer();
    TP_CLEANUP(tp_arena_release) tp_arena arena = {0};
    const char *folder = cache_folder(&arena),
               *name = request->kind == TP_FETCH_EXECUTABLE ? "executable" : "debuginfo";
    const char *cached = folder ? tp_arena_printf(&arena, "%s/%s/%s", folder, request->build_id, name) : NULL;
    TP_TRY_ALLOC(cached);
    struct stat status;
    if (stat(cached, &status) != 0 || status.st_size == 0)
        return no_answer();
    return (*path = strdup(cached)) ? NULL : tp_error_nomem();
}

// The library asks all servers at once, and does not tell which one is dead. With several, the others get a moment.
// With one, the library is not called again: it would cache each request that is stopped as a missing file.
static tp_error *fetch(const tp_context *context, const tp_fetch_request *request, char **path)
{
    if (!tp_build_id_is_hex(request->build_id) || (request->kind == TP_FETCH_SOURCE && *request->name != '/'))
        return tp_error_new(TP_ERR_NOT_FOUND, "debuginfod needs a build id and an absolute path");
    if (atomic_load(request->has_dead_server) && has_one_server())
        return find_in_cache(request, path);
    library lib;
    TP_TRY(load(&lib));
    debuginfod_client *client = lib.debuginfod_begin();
    TP_TRY_ALLOC(client);
    transfer state = {.context = context,
                      .request = request,
                      .start_milliseconds = milliseconds_now(),
                      .is_impatient = atomic_load(request->has_dead_server)};
    current = &state;
    lib.debuginfod_set_progressfn(client, watch_progress);
    int fd = find(&lib, client, request, path);
    lib.debuginfod_end(client);
    current = NULL;
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    TP_TRY(tp_check_cancelled(context));
    if (fd == -ETIME && !atomic_exchange(request->has_dead_server, true))
        tp_warn(context, "A server of DEBUGINFOD_URLS does not answer, and is not waited for again");
    if (fd == -ETIME || state.has_given_up)
        return no_answer();
    errno = -fd;
    return tp_error_errno("the request to DEBUGINFOD_URLS failed");
}

tp_fetch *tp_debuginfod_fetcher(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls)
        return NULL;
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false); // the library would wait out three time-outs for each file
    return fetch;
}
