// SPDX-License-Identifier: Apache-2.0
// trace.h - what is gathered from a trace in Chrome's Trace Event Format before anything is counted.
//
// The events of a trace come in any order, and a thread's name often comes last. So chrome_trace.c first sorts them
// into the lists below. If the trace has stack samples, samples.c counts those: V8's, which come in pieces, or the
// ones in the trace's own lists "samples" and "stackFrames". Otherwise spans.c nests the spans and counts their time.
#pragma once

#include "formats/json/document.h"
#include "formats/json/threads.h"

typedef struct {
    tp_json_id pid, tid;
    tp_str name;
    uint32_t process;      // the entry of `threads` that has the process's name; TP_NONE in that entry
    int64_t counted_until; // the end of its samples so far
} tp_trace_thread;

typedef enum {
    TP_SPAN_PAIRED,   // a "B" event, and once it is paired its "E" event too
    TP_SPAN_COMPLETE, // an "X" event
    TP_SPAN_END,      // an "E" event
} tp_span_kind;

typedef struct {
    int64_t start, end; // the start comes first, as the key for sorting
    uint32_t thread;
    tp_string_id name, detail; // in the trace's `names`
    unsigned order : 30;       // in the file
    unsigned kind : 2;         // a tp_span_kind
} tp_span;

enum { TP_MOST_SPANS = (1 << 30) - 1 };

typedef enum {
    TP_PIECE_START, // a "Profile" event
    TP_PIECE_CHUNK, // a "ProfileChunk" event, which may come from another thread than the one that was sampled
    TP_PIECE_WHOLE, // a "CpuProfile" event
} tp_piece_kind;

// A part of a run of V8's profiler.
typedef struct {
    tp_piece_kind kind;
    uint32_t process, thread;
    tp_str id; // unique only within the process
    int64_t time;
    size_t data; // where "args.data" stands in the document
} tp_trace_piece;

typedef struct {
    tp_builder *into;
    tp_json_reader document;
    tp_json_frames frames;
    TP_VEC(tp_trace_thread) threads;
    tp_index threads_by_id;
    uint32_t last_thread;
    tp_strings names; // still escaped
    TP_VEC(tp_span) spans;
    TP_VEC(tp_trace_piece) pieces;
    size_t samples, stack_frames; // where these members stand in the document, or 0
} tp_trace;

void tp_trace_free(tp_trace *trace);

// Finds the entry of `threads`, or adds it.
TP_MUST_USE tp_error *tp_trace_find_thread(tp_trace *trace, tp_json_id pid, tp_json_id tid, uint32_t *index);
// Adds an entry of `threads` to the profile.
TP_MUST_USE tp_error *tp_trace_add_thread(tp_trace *trace, uint32_t index, tp_labelled_thread *out);

// Adds no sample type if the trace has no stack samples.
TP_MUST_USE tp_error *tp_trace_count_samples(tp_trace *trace, const tp_read_context *reader);
TP_MUST_USE tp_error *tp_trace_count_spans(tp_trace *trace, const tp_read_context *reader);
