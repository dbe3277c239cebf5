// SPDX-License-Identifier: Apache-2.0
// debuginfod.h - fetches binaries, debug files and sources from the servers in DEBUGINFOD_URLS.
#pragma once

#include "binaries/binaries.h"

// For tp_binaries_options.fetch: NULL unless DEBUGINFOD_URLS is set. libdebuginfod is loaded on the first fetch.
// Call it before any thread starts: it sets DEBUGINFOD_RETRY_LIMIT, unless the user has.
tp_fetch *tp_debuginfod_fetcher(void);
