// SPDX-License-Identifier: Apache-2.0
// locations.h - turns addresses of processes into the profile's locations, mappings and regions.
// Processes that map the same part of the same file share one mapping and its locations, which keep the addresses
// of the first. So a thousand processes cost little more than one.
#pragma once

#include "formats/format.h"
#include "formats/perf/generated.h"

// Addresses of one version of a map that lie in one mapping, and whose locations have consecutive keys.
typedef struct {
    uint64_t version;
    uint64_t start, size;
    uint64_t first_key;
} tp_perf_window;

// A return address in one version of a map. A few thousand make up most stacks.
typedef struct {
    uint64_t address, version;
    uint32_t location;
} tp_perf_caller;

#define TP_PERF_WINDOWS 1024
#define TP_PERF_CALLERS 4096

// Start with (tp_perf_locations){.reader = r, .tasks = t}.
typedef struct {
    const tp_read_context *reader;
    const tp_perf_tasks *tasks;
    tp_perf_window windows[TP_PERF_WINDOWS]; // those that were used lately
    tp_perf_caller callers[TP_PERF_CALLERS]; // likewise
    // A location's key has 31 bits for a block, 32 for its offset in that, and one for its kind.
    tp_map location_by_key;
    tp_u64_vec blocks;                  // each is a mapping, above the upper half of an offset in it
    tp_map block_numbers;               // of those that are not a mapping's first
    TP_VEC(struct tp_perf_shown) shown; // for each of the profile's mappings
    tp_index shown_index;
    tp_perf_generated generated;
} tp_perf_locations;

// Finds or adds the location of an address as it was recorded. A return address is shown as one less.
TP_MUST_USE tp_error *tp_perf_locate(tp_perf_locations *locations, const tp_address_map *map, uint64_t address,
                                     bool is_return, uint32_t *out);

// Appends the locations of 64-bit addresses: that of an instruction, and then return addresses.
// Unless `met_stray` is NULL, this stops before the first address that is no code, and says whether there is one.
TP_MUST_USE tp_error *tp_perf_locate_chain(tp_perf_locations *locations, const tp_address_map *map, tp_cursor addresses,
                                           tp_u32_vec *out, bool *met_stray);

// Names generated code, and puts the main program's mapping first. Call it last.
TP_MUST_USE tp_error *tp_perf_locations_finish(tp_perf_locations *locations);
void tp_perf_locations_free(tp_perf_locations *locations);
