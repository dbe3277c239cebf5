// SPDX-License-Identifier: Apache-2.0
// address.h - where the web UI listens, and whom it answers.
#pragma once

#include <netdb.h>

#include "base/error.h"
#include "base/str.h"

typedef struct {
    int fd;                // listening, and not blocking
    char host[NI_MAXHOST]; // as the user gave it, without brackets
    char url[NI_MAXHOST + 32];
    bool is_loopback;
} tp_listener;

// `address` is the value of -http. The caller closes the socket.
TP_MUST_USE tp_error *tp_listen(const char *address, tp_listener *listener);

bool tp_is_loopback(const struct sockaddr *address);

// Whether a Host header names this machine: any other name is a site that has pointed itself at 127.0.0.1.
// The port is not judged, since a tunnel changes it.
bool tp_host_is_local(const tp_listener *listener, const char *host_header);

// Whether a browser sent a request for another site. Each header may be NULL; scripts send neither of the first two.
bool tp_is_cross_origin(const char *fetch_site, const char *origin, const char *host);
