// SPDX-License-Identifier: Apache-2.0
// ledger.h - enters the time of threads into the profile: its sample types, labels and events.
#pragma once

#include "profile/builder.h"

// Frames that stand for what a recording could not see.
typedef enum {
    TP_MARK_KERNEL,    // CPU time in the kernel, where a clock without privileges takes no samples
    TP_MARK_UNSAMPLED, // time that was measured, though no stack was seen for it
    TP_MARK_TRUNCATED, // the callers that a stack lacks
    TP_MARK_COUNT,
} tp_mark;

typedef enum {
    TP_ENTRY_CPU_SAMPLE,
    TP_ENTRY_CPU_TIME, // between samples
    TP_ENTRY_BLOCKED,
    TP_ENTRY_RUNNABLE,
    TP_ENTRY_KIND_COUNT,
} tp_entry_kind;

// Locations, leaf first.
typedef struct {
    const uint32_t *frames;
    size_t depth;
} tp_stack;

// A stretch of time, or the sum of several that starts with the first.
typedef struct {
    uint64_t start, nanos;
} tp_span;

// The thread whose time is entered.
typedef struct {
    int32_t pid, tid;
    tp_string_id name;
    uint32_t thread;                      // in the profile; TP_NONE until its first entry
    uint32_t labels[TP_ENTRY_KIND_COUNT]; // likewise
} tp_entry_owner;

typedef struct {
    tp_builder *builder;
    uint64_t wall_clock; // the time of day less tp_now()
    uint32_t event_kinds[TP_ENTRY_KIND_COUNT];
    uint32_t marks[TP_MARK_COUNT]; // locations, or TP_NONE
    tp_u32_vec frames;
} tp_ledger;

TP_MUST_USE tp_error *tp_ledger_start(tp_ledger *ledger, tp_builder *builder);
TP_MUST_USE tp_error *tp_ledger_finish(tp_ledger *ledger, tp_span recording, uint64_t period);
void tp_ledger_free(tp_ledger *ledger);

TP_MUST_USE tp_error *tp_ledger_name_owner(tp_ledger *ledger, tp_entry_owner *owner, tp_str name);
TP_MUST_USE tp_error *tp_ledger_mark(tp_ledger *ledger, tp_mark mark, uint32_t *location);

// Both add the time to the sample with this stack, which may be another sample's. `sample` may be NULL.
TP_MUST_USE tp_error *tp_ledger_enter(tp_ledger *ledger, tp_entry_owner *owner, tp_entry_kind kind, tp_span span,
                                      tp_stack stack, uint32_t *sample);
// The mark becomes the leaf, called from `callers`.
TP_MUST_USE tp_error *tp_ledger_enter_marked(tp_ledger *ledger, tp_entry_owner *owner, tp_entry_kind kind, tp_span span,
                                             tp_mark mark, tp_stack callers);

// It is valid until the next entry.
tp_stack tp_ledger_stack(const tp_ledger *ledger, uint32_t sample);
