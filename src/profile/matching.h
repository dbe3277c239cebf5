// SPDX-License-Identifier: Apache-2.0
// matching.h - when a record of an input equals one of the result. Private to the importer.
#pragma once

#include "profile/importer.h"

// One input being imported. Each array takes an index in the input to one in the result, TP_NONE until known.
typedef struct {
    tp_importer *importer;
    tp_builder *builder;
    const tp_profile *from;
    tp_profile *to;
    uint32_t *strings, *functions, *mappings, *regions, *locations, *label_sets, *samples, *event_kinds;
} tp_import;

// Each gives the result's equal of the input's record, or TP_NONE, and the hash to add it under.
// What the record refers to must be known.
uint32_t tp_match_mapping(const tp_import *import, uint32_t index, uint64_t *hash);
uint32_t tp_match_location(const tp_import *import, uint32_t index, uint64_t *hash);

// The location's address in the result, whose mapping may start elsewhere.
uint64_t tp_shifted_address(const tp_import *import, const tp_location *location);

// Finds, in bulk, nearly all the strings, functions, mappings and locations that the result has already. Among
// profiles of one program that is most of them, and looking them up one by one would wait on memory at every step.
void tp_match_in_bulk(const tp_import *import);

// Asks for the memory that importing some dozens of the input's locations will read. They come by first use, and so
// from all over its arrays. Without it, -base on 50,000 functions takes 25% longer.
void tp_prefetch_locations(const tp_import *import, const uint32_t *indexes, size_t count);
