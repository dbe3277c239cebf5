// SPDX-License-Identifier: Apache-2.0
// jit_map.h - perf-PID.map, in which a runtime lists the code that it generates.
#pragma once

#include "formats/format.h"
#include "formats/perf/address_map.h"

// A zeroed map is empty.
typedef struct {
    bool was_found;           // a file without entries counts as none
    tp_address_map_pool pool; // also holds the names
    tp_address_map code;
    TP_VEC(tp_str) names;
} tp_jit_map;

// Looks beside the profile, then on the binary search path, then at `path`, where perf looks.
// Finding none is no error.
TP_MUST_USE tp_error *tp_jit_map_load(const tp_read_context *reader, const char *path, tp_jit_map *out);

// Empty if no entry holds the address. A runtime reuses memory, so of several entries the last counts.
tp_str tp_jit_map_find(const tp_jit_map *map, uint64_t address);

void tp_jit_map_free(tp_jit_map *map);
