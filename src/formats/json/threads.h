// SPDX-License-Identifier: Apache-2.0
// threads.h - a thread of a JSON document, as the labels of its samples and as the owner of its events.
#pragma once

#include "base/json_reader.h"
#include "formats/json/frames.h"

// A process's or a thread's id. Some writers put a name in its place.
typedef struct {
    int64_t number;
    bool has_number;
    tp_str text; // still escaped; empty if the id is only a number
} tp_json_id;

tp_json_id tp_json_read_id(tp_json_reader *json);

typedef struct {
    tp_json_id pid, tid;
    tp_str process_name, name; // still escaped; may be empty
} tp_json_thread;

enum { TP_THREAD_LABELS = 4 };

typedef struct {
    uint32_t index; // in the profile's threads
    uint32_t label_set;
    tp_label labels[TP_THREAD_LABELS]; // `pid`, `tid`, `process` and `thread`, as far as they are known
    size_t label_count;
} tp_labelled_thread;

// Each call for a thread that lacks a number adds a thread.
TP_MUST_USE tp_error *tp_json_add_thread(tp_json_frames *frames, tp_json_thread thread, tp_labelled_thread *out);
