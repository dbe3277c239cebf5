// SPDX-License-Identifier: Apache-2.0
// constants.h - turns a chunk's stacks, threads and classes into a profile's records, each when it is first used.
// Start with (tp_jfr_resolver){.chunk = c, .frames.into = builder}.
#pragma once

#include "formats/jfr/chunk.h"
#include "formats/named_frames.h"

typedef struct {
    size_t first, depth; // in `locations`, leaf first
    bool is_truncated;
} tp_jfr_stack;

// A frame that was decoded, by its bytes. Stacks repeat the same few frames.
typedef struct {
    uint64_t words[2];
    uint32_t location;
    uint32_t generation; // it holds only while this is the resolver's
} tp_jfr_known_frame;

typedef struct {
    tp_jfr_chunk *chunk;
    tp_named_frames frames;
    tp_buffer text, class_text;
    tp_map first_methods;        // by name, the system name of the first that was met
    TP_VEC(tp_jfr_stack) stacks; // of the current chunk
    tp_u32_vec locations;
    TP_VEC(struct tp_jfr_thread) threads;
    TP_VEC(tp_jfr_known_frame) known_frames; // a cache, by hash
    uint32_t generation, frame_type;
} tp_jfr_resolver;

typedef struct tp_jfr_thread {
    uint32_t index; // in the profile, or TP_NONE
    tp_string_id name;
} tp_jfr_thread;

void tp_jfr_resolver_free(tp_jfr_resolver *resolver);
// Call it whenever another chunk is opened.
void tp_jfr_resolver_reset(tp_jfr_resolver *resolver);

// Each reads a field of an event. One that is null gives an empty stack, no thread, or the empty string.
TP_MUST_USE tp_error *tp_jfr_resolve_stack(tp_jfr_resolver *resolver, const tp_jfr_record *event, tp_jfr_stack *out);
TP_MUST_USE tp_error *tp_jfr_resolve_thread(tp_jfr_resolver *resolver, const tp_jfr_record *event, int64_t pid,
                                            tp_jfr_thread *out);
// As Java's source spells it: "java.lang.String[]".
TP_MUST_USE tp_error *tp_jfr_resolve_class(tp_jfr_resolver *resolver, const tp_jfr_record *event, tp_string_id *out);
