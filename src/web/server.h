// SPDX-License-Identifier: Apache-2.0
// server.h - the web UI.
#pragma once

#include "driver/session.h"

// Listens on session->settings.http ("host:port"; an empty host is localhost, an empty port a free one), announces
// the address on standard error, and opens a browser if standard output is a terminal and no_browser is not set.
// Handles SIGINT and SIGTERM itself, and returns NULL after either.
TP_MUST_USE tp_error *tp_web_serve(const tp_session *session);
