// SPDX-License-Identifier: Apache-2.0
#include "support/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folders.h"
#include "base/output.h"
#include "base/path.h"
#include "net/http.h"
#include "net/url.h"

// libFuzzer's own calls pass through the stand-ins too, so they refuse only while a target runs.
static bool is_inside, has_files;
static char scratch[PATH_MAX];
static int first_folder = -1;

static void remove_scratch(void)
{
    rmdir(scratch);
}

static void prepare(void)
{
    snprintf(scratch, sizeof scratch, "%s/trueprof-fuzz-XXXXXX", tp_temporary_folder());
    first_folder = open(".", O_RDONLY | O_DIRECTORY);
    int null = open("/dev/null", O_RDWR);
    if (!mkdtemp(scratch) || first_folder < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0) {
        perror("cannot prepare the sandbox");
        abort();
    }
    atexit(remove_scratch);
    clearenv();
    setenv("HOME", scratch, true);
    setenv("TMPDIR", scratch, true);
    setenv("XDG_CONFIG_HOME", scratch, true);
    setenv("TZ", "UTC0", true);
}

void sandbox_enter(void)
{
    if (!*scratch)
        prepare();
    if (chdir(scratch))
        abort();
    is_inside = true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

void sandbox_leave(void)
{
    is_inside = false;
    if (fchdir(first_folder) || (has_files && nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS)))
        abort();
    has_files = false;
}

// Nothing makes links in the folder, so a path's text tells where it leads. Sets errno for a refusal.
static bool is_allowed(const char *path)
{
    tp_str rest = tp_str_of(path), part;
    bool allowed = tp_str_eat(&rest, scratch) ? !rest.size || rest.data[0] == '/' : path[0] != '/';
    while (allowed && tp_str_next_item(&rest, '/', &part))
        allowed = !tp_str_is(part, "..");
    if (allowed || !is_inside)
        return true;
    errno = ENOENT;
    return false;
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker sets these names
#define STAND_IN(type, name, ...)    \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

STAND_IN(int, open, const char *path, int flags, ...)
{
    if (!is_allowed(path))
        return -1;
    has_files |= (flags & O_ACCMODE) != O_RDONLY;
    return __real_open(path, flags, 0600);
}

STAND_IN(int, mkdir, const char *path, mode_t mode)
{
    if (!is_allowed(path)) {
        errno = EEXIST; // right for the folders above the scratch folder, and harmless for others
        return -1;
    }
    has_files = true;
    return __real_mkdir(path, mode);
}

STAND_IN(int, stat, const char *path, struct stat *status)
{
    return is_allowed(path) ? __real_stat(path, status) : -1;
}

STAND_IN(DIR *, opendir, const char *path)
{
    return is_allowed(path) ? __real_opendir(path) : NULL;
}

STAND_IN(int, scandir, const char *path, struct dirent ***entries, void *filter, void *compare)
{
    return is_allowed(path) ? __real_scandir(path, entries, filter, compare) : -1;
}

STAND_IN(int, glob, const char *pattern, int flags, void *on_error, glob_t *matches)
{
    return __real_glob(is_allowed(pattern) ? pattern : "no such file", flags, on_error, matches);
}

STAND_IN(int, posix_spawnp, void)
{
    return ENOENT;
}

STAND_IN(int, socket, void)
{
    errno = EACCES;
    return -1;
}

// Without this there is no curl, debuginfod client or LLVM.
STAND_IN(tp_error *, tp_dynlib_load, void)
{
    return tp_error_new(TP_ERR_UNSUPPORTED, "no library is loaded in the sandbox");
}

// ASan knows the end of a block from malloc, but not that of a mapped file or of a buffer with room to spare.
static tp_error *fit_exactly(tp_blob *blob)
{
    size_t size = blob->bytes.size;
    if (!size)
        return NULL;
    void *copy = malloc(size);
    TP_TRY_ALLOC(copy);
    memcpy(copy, blob->bytes.data, size);
    tp_blob_free(blob);
    *blob = (tp_blob){{copy, size}, TP_BLOB_HEAP};
    return NULL;
}

STAND_IN(tp_error *, tp_file_map, const char *path, tp_blob *out, tp_file_identity *identity)
{
    TP_TRY(__real_tp_file_map(path, out, identity));
    return fit_exactly(out);
}

STAND_IN(tp_error *, tp_file_read, const tp_context *context, const char *path, tp_blob *out)
{
    TP_TRY(__real_tp_file_read(context, path, out));
    return fit_exactly(out);
}

STAND_IN(tp_error *, tp_http_client_new, const tp_tls_files *files, tp_http_client **out)
{
    (void)files;
    *out = (tp_http_client *)scratch; // never looked into
    return NULL;
}

STAND_IN(void, tp_http_client_free, void)
{
}

// Every server answers with the scratch file that has the last name in the URL's path.
STAND_IN(tp_error *, tp_http_request, const tp_http_client *client, const tp_context *context, const char *url,
         const tp_str *body, int64_t timeout, tp_blob *out)
{
    (void)client, (void)context, (void)body, (void)timeout;
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%.*s", TP_STR_ARGS(tp_path_base(tp_url_split(tp_str_of(url)).path)));
    return __wrap_tp_file_map(name, out, NULL);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
