// SPDX-License-Identifier: Apache-2.0
// libraries.h - turns the libraries of a Firefox profile into mappings, and addresses in them into locations.
// The format's addresses count from a library's base, so each library is given 4 GiB of made-up addresses, which all
// processes share. Start with `frames` and `is_macos` set.
#pragma once

#include "formats/json/document.h"
#include "formats/json/frames.h"
#include "formats/range_index.h"

// An entry of a list of "libs".
typedef struct {
    tp_string_id path, build_id;
    uint64_t base; // in the process, where the format tells it
} tp_listed_library;

typedef struct {
    tp_json_frames *frames;
    bool is_macos;
    TP_VEC(tp_listed_library) listed; // the list that was read last
    tp_range_index ranges;            // of `listed`
    size_t listed_at;                 // where that list stands in the document
    tp_map mappings;                  // by build id, or else by path
    tp_u32_vec regions;               // for each mapping; TP_NONE until an address needs it
    tp_map locations, unmapped_locations;
    tp_buffer text;
} tp_libraries;

void tp_libraries_free(tp_libraries *libraries); // leaves the frames

// Replaces the current list with the one at an offset, which is 0 for an empty one.
TP_MUST_USE tp_error *tp_libraries_read(tp_libraries *libraries, const tp_json_reader *document, size_t offset);

// The mapping of an entry of the current list; TP_NONE if there is no such entry.
TP_MUST_USE tp_error *tp_libraries_mapping(tp_libraries *libraries, uint32_t entry, uint32_t *mapping);
// The mapping of a library of which only the name is known, still escaped.
TP_MUST_USE tp_error *tp_libraries_named_mapping(tp_libraries *libraries, tp_str name, uint32_t *mapping);
// Finds the library that holds an address of the process, and makes the address count from its base. Without one the
// mapping is TP_NONE and the address stays.
TP_MUST_USE tp_error *tp_libraries_find(tp_libraries *libraries, uint64_t *address, uint32_t *mapping);

// The location of an address that is still to be named. `mapping` may be TP_NONE.
TP_MUST_USE tp_error *tp_libraries_location(tp_libraries *libraries, uint32_t mapping, uint64_t address,
                                            tp_address_kind kind, uint32_t *location);
