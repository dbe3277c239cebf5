// SPDX-License-Identifier: Apache-2.0
// server.h - the web UI.
#pragma once

#include "driver/load.h"

// Listens on session->settings.http ("host:port"; an empty host is localhost, an empty port a free one), announces
// the address on standard error, and opens a browser if standard output is a terminal and no_browser is not set.
// Handles SIGINT and SIGTERM itself, and returns NULL after either. `load` is how the session was loaded, which the
// page can ask to repeat.
TP_MUST_USE tp_error *tp_web_serve(const tp_session *session, const tp_load_request *load);
