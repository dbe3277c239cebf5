// SPDX-License-Identifier: Apache-2.0
// reload.h - loads the inputs again while the server runs, so that a binary that was missing is found.
#pragma once

#include "web/exchange.h"

// Requests that have begun keep their site, which is freed after the last. Only the event thread counts its users.
struct tp_reloaded_site {
    tp_web_site site;
    tp_session session;
    tp_flame_cache flames;
    size_t users;
};

// Sets the exchange's `next_site`, with one user.
TP_MUST_USE tp_error *tp_web_reload(tp_exchange *exchange);

// Both accept NULL.
tp_reloaded_site *tp_reloaded_site_share(tp_reloaded_site *site);
void tp_reloaded_site_release(tp_reloaded_site **site);
