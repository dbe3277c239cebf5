// SPDX-License-Identifier: Apache-2.0
// document.h - the JSON of a V8 CPU profile, as a tree of nodes and the places of its long lists.
#pragma once

#include "base/hash.h"
#include "base/json_reader.h"
#include "base/vec.h"

typedef struct {
    tp_str name, url;      // still escaped
    uint32_t line, column; // from 1, or 0 if unknown
    uint32_t parent;       // or TP_NONE
    int64_t hits;
} tp_v8_node;

// A list of numbers that was only counted. `items` stands just inside its bracket.
typedef struct {
    tp_json_reader items;
    size_t count;
} tp_v8_list;

// It borrows from the JSON text.
typedef struct {
    TP_VEC(tp_v8_node) nodes; // the parents may form a cycle
    // V8 numbers its nodes as it lists them. The first `in_order` count up from `first_id`; the others are in `by_id`.
    uint64_t first_id;
    size_t in_order;
    tp_map by_id;
    tp_v8_list samples, time_deltas, timestamps;
    double start_time, end_time;
    bool is_nested; // the layout before 2016, which v8-profiler still writes: lines count from 1, times are seconds
} tp_v8_document;

TP_MUST_USE tp_error *tp_v8_parse(tp_json_reader json, tp_v8_document *out);
void tp_v8_document_free(tp_v8_document *document);

// The node with an id that was found in the member called `list`.
TP_MUST_USE tp_error *tp_v8_find_node(const tp_v8_document *document, tp_json_number id, const char *list,
                                      uint32_t *node);
