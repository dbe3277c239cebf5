// SPDX-License-Identifier: Apache-2.0
// locations.h - turns addresses of processes into the profile's locations, mappings and regions.
// Processes that map the same part of the same file share one mapping and its locations, which keep the addresses
// of the first. So a thousand processes cost little more than one.
#pragma once

#include "formats/format.h"
#include "formats/perf/jit_map.h"
#include "formats/perf/tasks.h"

typedef struct {
    uint64_t address;
    uint32_t tag; // the map's version, and the kind of address
    uint32_t location_plus_one;
} tp_perf_recent_address;

// Start with (tp_perf_locations){.reader = r, .tasks = t}, and call tp_perf_locations_start.
typedef struct {
    const tp_read_context *reader;
    const tp_perf_tasks *tasks;
    tp_perf_recent_address *recent;
    size_t recent_mask;
    TP_VEC(struct tp_perf_shown) shown; // for each of the profile's mappings
    tp_index shown_index, location_index;
    TP_VEC(tp_jit_map) jit_maps;
    tp_map jit_map_by_file;
} tp_perf_locations;

TP_MUST_USE tp_error *tp_perf_locations_start(tp_perf_locations *locations, size_t input_size);

// Used by tp_perf_locate.
TP_MUST_USE tp_error *tp_perf_locate_anew_(tp_perf_locations *locations, const tp_address_map *map, uint64_t address,
                                           bool is_return, uint32_t *out);

// Finds or adds the location of an address as it was recorded. A return address is shown as one less.
TP_MUST_USE static inline tp_error *tp_perf_locate(tp_perf_locations *locations, const tp_address_map *map,
                                                   uint64_t address, bool is_return, uint32_t *out)
{
    uint32_t tag = (uint32_t)map->version << 1 | is_return;
    tp_perf_recent_address *recent =
        &locations->recent[tp_hash_mix((uint64_t)tag << 32, address) & locations->recent_mask];
    if (recent->address != address || recent->tag != tag || !recent->location_plus_one) {
        TP_TRY(tp_perf_locate_anew_(locations, map, address, is_return, out));
        *recent = (tp_perf_recent_address){address, tag, *out + 1};
    }
    *out = recent->location_plus_one - 1;
    return NULL;
}

// Puts the main program's mapping first, and warns of generated code without names. Call it last.
TP_MUST_USE tp_error *tp_perf_locations_finish(tp_perf_locations *locations);
void tp_perf_locations_free(tp_perf_locations *locations);
