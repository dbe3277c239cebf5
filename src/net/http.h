// SPDX-License-Identifier: Apache-2.0
// http.h - HTTP and HTTPS requests through libcurl, which is loaded with the first client.
#pragma once

#include "base/file.h"

// Paths of PEM files; each may be empty. Without `authorities`, SSL_CERT_FILE and SSL_CERT_DIR are honoured.
typedef struct {
    const char *certificate, *key, *authorities;
} tp_tls_files;

typedef struct tp_http_client tp_http_client;

// Borrows the paths. Make the client before other threads start; then any number may share it.
TP_MUST_USE tp_error *tp_http_client_new(const tp_tls_files *tls, tp_http_client **out);
void tp_http_client_free(tp_http_client *client); // accepts NULL

// GET, or POST if there is a body. The scheme https+insecure skips verification. Proxies are chosen as Go chooses
// them. Any status but 200 is an error. Errors do not repeat the URL.
TP_MUST_USE tp_error *tp_http_request(const tp_http_client *client, const tp_context *context, const char *url,
                                      const tp_str *body, int64_t timeout_seconds, tp_blob *out);
