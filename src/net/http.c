// SPDX-License-Identifier: Apache-2.0
// http.c - sets up libcurl as Go's client behaves, and words its failures.
#include "net/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/dynlib.h"
#include "base/folders.h"
#include "net/url.h"

enum { MAX_REDIRECTS = 10, QUOTED_BODY = 1024 };

// clang-format off
#define CURL_FUNCTIONS(X) \
    X(curl_global_init) X(curl_global_cleanup) X(curl_easy_init) X(curl_easy_cleanup) \
    X(curl_easy_setopt) X(curl_easy_perform) X(curl_easy_getinfo) X(curl_easy_strerror)
// clang-format on

#define AS_SYMBOL(function) TP_DYNLIB_SYMBOL(tp_http_client, function),

// curl.h wraps these two in macros.
#undef curl_easy_setopt
#undef curl_easy_getinfo

struct tp_http_client {
    CURL_FUNCTIONS(TP_DYNLIB_MEMBER)
    tp_tls_files tls;
    tp_buffer authorities; // the certificates that SSL_CERT_FILE and SSL_CERT_DIR name, in PEM form
    bool replaces_folder;  // SSL_CERT_DIR is set, so the system's folder of authorities does not count
};

// A file that is missing, or holds no certificate, adds nothing.
static tp_error *add_authorities(tp_buffer *pem, const char *path)
{
    TP_AUTO_BLOB file = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_map(path, &file, NULL)));
    if (tp_str_contains(tp_bytes_as_str(file.bytes), "-----BEGIN CERTIFICATE-----")) {
        tp_put(pem, tp_bytes_as_str(file.bytes));
        tp_put_char(pem, '\n');
    }
    return NULL;
}

// Where Linux distributions keep their bundle of authorities.
static const char *system_authorities(void)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < TP_COUNT_OF(bundles); i++)
        if (tp_file_is_regular(bundles[i]))
            return bundles[i];
    return "";
}

// As in Go, each variable replaces only its own default, and every file in a folder counts. libcurl would take only
// those that are named by their hash.
static tp_error *read_authorities(tp_http_client *client)
{
    const char *file = getenv("SSL_CERT_FILE");
    tp_str folders = tp_str_of(getenv("SSL_CERT_DIR"));
    client->replaces_folder = folders.size > 0;
    if (*client->tls.authorities || !(folders.size || (file && *file)))
        return NULL;
    TP_AUTO_ARENA scratch = {0};
    TP_TRY(add_authorities(&client->authorities, file && *file ? file : system_authorities()));
    for (tp_str item; tp_str_next_item(&folders, ':', &item);) {
        TP_AUTO_FREE tp_path_vec paths = {0};
        const char *folder = tp_arena_string(&scratch, item);
        TP_TRY_ALLOC(folder);
        TP_TRY(tp_error_keep_fatal(tp_list_folder(&scratch, folder, &paths)));
        for (size_t i = 0; i < paths.count; i++)
            TP_TRY(add_authorities(&client->authorities, paths.items[i]));
    }
    return tp_buffer_finish(&client->authorities);
}

tp_error *tp_http_client_new(const tp_tls_files *tls, tp_http_client **out)
{
    static const char *const sonames[] = {"libcurl.so.4", "libcurl-gnutls.so.4", NULL};
    static const tp_dynlib_symbol symbols[] = {CURL_FUNCTIONS(AS_SYMBOL)};
    tp_http_client client = {.tls = *tls};
    TP_TRY(tp_error_wrap(tp_dynlib_load(sonames, "libcurl4", symbols, TP_COUNT_OF(symbols), &client),
                         "cannot fetch over HTTP"));
    if (client.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return tp_error_new(TP_ERR_IO, "cannot fetch over HTTP: libcurl failed to start");
    *out = malloc(sizeof client);
    if (!*out) {
        client.curl_global_cleanup();
        return tp_error_nomem();
    }
    **out = client;
    tp_error *error = read_authorities(*out);
    if (error) {
        tp_http_client_free(*out);
        *out = NULL;
    }
    return error;
}

void tp_http_client_free(tp_http_client *client)
{
    if (!client)
        return;
    client->curl_global_cleanup();
    tp_buffer_free(&client->authorities);
    free(client);
}

typedef struct {
    const tp_http_client *client;
    const tp_context *context;
    CURL *handle;
    CURLcode setup; // the first option that failed
    tp_buffer url, body, status;
    bool from_go, is_plain_text;
    char message[CURL_ERROR_SIZE];
} transfer;

static void free_transfer(transfer *self)
{
    self->client->curl_easy_cleanup(self->handle);
    tp_buffer_free(&self->url);
    tp_buffer_free(&self->body);
    tp_buffer_free(&self->status);
}

#define SET(self, option, value) \
    ((self)->setup =             \
         (self)->setup ? (self)->setup : (self)->client->curl_easy_setopt((self)->handle, (option), (value)))

static size_t receive_body(char *data, size_t one, size_t size, void *target)
{
    transfer *self = target;
    tp_buffer_fail(&self->body, TP_CHECK_LIMIT(self->context, decompressed_size, self->body.size + size));
    tp_put(&self->body, (tp_str){data, one * size});
    return self->body.error ? 0 : size;
}

static size_t receive_header(char *data, size_t one, size_t size, void *target)
{
    transfer *self = target;
    tp_str line = tp_str_trim((tp_str){data, one * size}), name, value;
    if (tp_str_starts_with(line, "HTTP/") && tp_str_cut(line, " ", &name, &value)) {
        self->status.size = 0;
        self->from_go = self->is_plain_text = false;
        tp_put(&self->status, value);
    } else if (tp_str_cut(line, ":", &name, &value)) {
        self->from_go |= tp_str_is_ignoring_case(name, "X-Go-Pprof");
        self->is_plain_text |= tp_str_is_ignoring_case(name, "Content-Type") && tp_str_contains(value, "text/plain");
    }
    return size;
}

static bool is_loopback(tp_str authority)
{
    size_t at = tp_str_find_last_byte(authority, '@');
    tp_str host = at < authority.size ? tp_str_skip(authority, at + 1) : authority;
    if (tp_str_starts_with(host, "[::1]"))
        return true;
    host = tp_str_head(host, tp_str_find_byte(host, ':'));
    uint64_t part;
    bool numeric = tp_str_eat(&host, "127.");
    while (numeric && tp_str_eat_uint(&host, 10, &part))
        tp_str_eat(&host, ".");
    return numeric ? !host.size : tp_str_is_ignoring_case(host, "localhost");
}

// Unlike libcurl, Go reads HTTP_PROXY in upper case too, and never sends loopback to a proxy. libcurl applies NO_PROXY.
static const char *choose_proxy(tp_str authority, bool secure)
{
    const char *upper = getenv(secure ? "HTTPS_PROXY" : "HTTP_PROXY"),
               *lower = getenv(secure ? "https_proxy" : "http_proxy");
    return is_loopback(authority) ? "" : upper && *upper ? upper : lower ? lower : "";
}

static void set_tls(transfer *self, bool verify)
{
    const tp_tls_files *tls = &self->client->tls;
    SET(self, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
    SET(self, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    if (*tls->certificate) {
        SET(self, CURLOPT_SSLCERT, tls->certificate);
        SET(self, CURLOPT_SSLKEY, tls->key);
    }
    if (*tls->authorities) {
        SET(self, CURLOPT_CAINFO, tls->authorities);
        SET(self, CURLOPT_CAPATH, (const char *)NULL);
    } else if (self->client->authorities.size) {
        const tp_buffer *pem = &self->client->authorities;
        SET(self, CURLOPT_CAINFO_BLOB,
            (&(struct curl_blob){.data = pem->data, .len = pem->size, .flags = CURL_BLOB_COPY}));
        if (self->client->replaces_folder)
            SET(self, CURLOPT_CAPATH, (const char *)NULL);
    }
}

static tp_error *set_target(transfer *self, const char *url)
{
    tp_url_parts parts = tp_url_split(tp_str_of(url));
    bool unverified = tp_str_is_ignoring_case(parts.scheme, "https+insecure");
    bool secure = unverified || tp_str_is_ignoring_case(parts.scheme, "https");
    if (!secure && !tp_str_is_ignoring_case(parts.scheme, "http"))
        return tp_error_new(TP_ERR_USAGE, "invalid URL: the scheme must be http, https or https+insecure");
    if (!parts.authority.size)
        return tp_error_new(TP_ERR_USAGE, "invalid URL: it has no host");
    tp_puts(&self->url, secure ? "https://" : "http://");
    for (const char *c = parts.authority.data; *c; c++)
        tp_put(&self->url, *c == ' ' ? TP_STR("%20") : (tp_str){c, 1});
    TP_TRY(tp_buffer_finish(&self->url));
    SET(self, CURLOPT_URL, tp_buffer_cstring(&self->url));
    SET(self, CURLOPT_PROXY, choose_proxy(parts.authority, secure));
    SET(self, CURLOPT_FOLLOWLOCATION, 1L);
    SET(self, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
#if LIBCURL_VERSION_NUM >= 0x075500
    SET(self, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
#else
    SET(self, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    set_tls(self, !unverified);
    return NULL;
}

static tp_error *transfer_failure(const transfer *self, CURLcode code, int64_t timeout_seconds)
{
    // libcurl's message about a proxy may quote the proxy's password.
    bool is_detailed = self->message[0] && !strchr(self->message, '@');
    const char *cause = is_detailed ? self->message : self->client->curl_easy_strerror(code);
    switch (code) {
    case CURLE_OUT_OF_MEMORY:
        return tp_error_nomem();
    case CURLE_OPERATION_TIMEDOUT:
        return tp_error_new(
            TP_ERR_IO, "timeout: the server gave no whole answer within %" PRId64 " seconds; -timeout waits longer",
            timeout_seconds);
    case CURLE_URL_MALFORMAT:
        return tp_error_new(TP_ERR_USAGE, "invalid URL: %s", cause);
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
        return tp_error_new(TP_ERR_IO, "%s; check the host and port, and that the server is running", cause);
    case CURLE_PEER_FAILED_VERIFICATION:
        return tp_error_new(TP_ERR_IO,
                            "%s; name its certificate authority with -tls_ca, or skip the check with https+insecure://",
                            cause);
    case CURLE_PARTIAL_FILE:
        return tp_error_new(TP_ERR_IO, "the answer is cut short: %s", cause);
    default:
        return tp_error_new(TP_ERR_IO, "http fetch: %s", cause);
    }
}

static tp_error *status_failure(transfer *self, const char *url, long status)
{
    tp_str said = self->from_go && self->is_plain_text ? tp_buffer_str(&self->body) : TP_STR("");
    said = tp_text_has_url_secret(said, url) ? TP_STR("") : tp_str_trim(tp_str_head(said, QUOTED_BODY));
    if (tp_text_has_url_secret(tp_str_skip(tp_buffer_str(&self->status), strlen("404")), url))
        self->status.size = strlen("404");
    const char *advice = status == 404 ? "; check the path: a Go server has its profiles under /debug/pprof/" : "";
    return tp_error_new(TP_ERR_IO, "server response: %s%s%.*s%s", tp_buffer_cstring(&self->status),
                        said.size ? " - " : "", TP_STR_ARGS(said), advice);
}

tp_error *tp_http_request(const tp_http_client *client, const tp_context *context, const char *url, const tp_str *body,
                          int64_t timeout_seconds, tp_blob *out)
{
    TP_CLEANUP(free_transfer)
    transfer self = {.client = client, .context = context, .handle = client->curl_easy_init()};
    TP_TRY_ALLOC(self.handle);
    TP_TRY(set_target(&self, url));
    SET(&self, CURLOPT_NOSIGNAL, 1L);
    SET(&self, CURLOPT_TIMEOUT, (long)timeout_seconds);
    SET(&self, CURLOPT_USERAGENT, "trueprof");
    SET(&self, CURLOPT_ERRORBUFFER, self.message);
    SET(&self, CURLOPT_WRITEFUNCTION, receive_body);
    SET(&self, CURLOPT_WRITEDATA, &self);
    SET(&self, CURLOPT_HEADERFUNCTION, receive_header);
    SET(&self, CURLOPT_HEADERDATA, &self);
    struct curl_slist no_wait = {"Expect:", NULL}, headers = {"Content-Type: application/octet-stream", &no_wait};
    if (body) {
        SET(&self, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
        SET(&self, CURLOPT_POSTFIELDS, body->data);
        SET(&self, CURLOPT_HTTPHEADER, &headers);
    }
    errno = 0;
    CURLcode code = self.setup ? self.setup : client->curl_easy_perform(self.handle);
    if (code != CURLE_OK && errno == ENOMEM) // libcurl takes some failed allocations for an unknown host or a bad URL
        return tp_error_nomem();
    TP_TRY(tp_buffer_finish(&self.body));
    TP_TRY(tp_buffer_finish(&self.status));
    if (code != CURLE_OK)
        return transfer_failure(&self, code, timeout_seconds);
    long status = 0;
    client->curl_easy_getinfo(self.handle, CURLINFO_RESPONSE_CODE, &status);
    if (status != 200)
        return status_failure(&self, url, status);
    *out = (tp_blob){{(const uint8_t *)self.body.data, self.body.size}, TP_BLOB_HEAP};
    self.body = (tp_buffer){0};
    return NULL;
}
