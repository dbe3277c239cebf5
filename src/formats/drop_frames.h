// SPDX-License-Identifier: Apache-2.0
// drop_frames.h - the frames of profilers, allocators and locks, which reports leave out by default.
#pragma once

#include "profile/builder.h"

typedef enum {
    TP_DROP_PROFILER,
    TP_DROP_ALLOCATOR,
    TP_DROP_JEMALLOC,
    TP_DROP_MEMPROF,
    TP_DROP_LOCKS,
    TP_DROP_ENTRY_POINTS,
} tp_drop_rule;

// Sets the profile's drop_frames and keep_frames.
TP_MUST_USE tp_error *tp_set_drop_frames(tp_builder *into, tp_drop_rule rule);

// Adds the entry points of a jemalloc that was configured with a prefix, which must be a C identifier.
TP_MUST_USE tp_error *tp_drop_jemalloc_entries(tp_builder *into, tp_str prefix);
