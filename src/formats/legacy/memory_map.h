// SPDX-License-Identifier: Apache-2.0
// memory_map.h - reads the memory map that ends a legacy profile.
#pragma once

#include "formats/lines.h"

// Adds a region for each entry in the lines that remain, gives each location's origin its region, and then
// calls tp_mappings_from_regions. Without any entry, one region stands for the whole address space.
TP_MUST_USE tp_error *tp_memory_map_read(const tp_read_context *reading, tp_lines *lines, tp_builder *into);

// Adds the mappings that pprof shows for the profile's regions, and gives each location its mapping.
TP_MUST_USE tp_error *tp_mappings_from_regions(tp_builder *into);
