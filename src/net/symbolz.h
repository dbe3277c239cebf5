// SPDX-License-Identifier: Apache-2.0
// symbolz.h - asks the servers that profiles came from to name addresses.
#pragma once

#include "net/http.h"
#include "profile/profile.h"

typedef struct {
    uint32_t url;   // in `urls`
    uint64_t start; // of the mapping in that server's process
} tp_served_mapping;

// Which server first showed each mapping. A zeroed one is empty.
typedef struct {
    TP_VEC(const char *) urls;          // where each fetched profile's server names addresses
    tp_strings keys;                    // a mapping's offset with its build id or file
    TP_VEC(tp_served_mapping) mappings; // for each key, from id 1
    tp_arena arena;
} tp_symbol_servers;

void tp_symbol_servers_free(tp_symbol_servers *servers);

// Call it for each fetched profile, before merging. A mapping with no name or build id is named after the URL,
// which keeps it apart from those of other servers.
TP_MUST_USE tp_error *tp_symbol_servers_add(tp_symbol_servers *servers, const char *profile_url, tp_profile *profile);

// One request for each mapping that has no names yet, or with `force` for each that has an unnamed location.
// `timeout` is the flag's value.
TP_MUST_USE tp_error *tp_symbolize_remotely(const tp_symbol_servers *servers, const tp_http_client *client,
                                            const tp_context *context, bool force, int64_t timeout,
                                            tp_profile *profile);

// Makes the mappings that are named after a URL nameless again.
void tp_forget_mapping_urls(tp_profile *profile);
