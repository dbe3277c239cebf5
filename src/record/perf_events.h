// SPDX-License-Identifier: Apache-2.0
// perf_events.h - opens the kernel's perf events on threads, and gives their records in the order of time.
// Each processor has a buffer for each stream, so that large samples never crowd out the small records on which the
// totals rest.
#pragma once

#include <poll.h>

#include "record/proc.h"
#include "record/ring.h"

typedef enum {
    TP_STREAM_TASKS,         // switches, forks, exits, names and mappings
    TP_STREAM_CPU_SAMPLES,   // a stack for each period of CPU time
    TP_STREAM_SWITCH_STACKS, // a stack whenever a thread leaves a processor; only with the kernel's frames
} tp_stream;

typedef struct {
    tp_ring ring;
    tp_stream stream;
    int cpu, fd;
    uint64_t next_time; // of its oldest record
} tp_stream_buffer;

// Start with the first three members set.
typedef struct {
    bool with_kernel, starts_at_exec;
    uint64_t period;

    size_t cpu_count;
    TP_VEC(tp_stream_buffer) buffers;
    TP_VEC(struct pollfd) polls; // a spare one for tp_target_sleep, and then one for each buffer
    TP_VEC(struct tp_open_event) events;
    TP_VEC(tp_stream_buffer *) due; // those with records up to `horizon`
    uint64_t horizon;
    uint8_t *wrapped_record;
} tp_perf_streams;

// What the records of a stream are made by. The two streams of samples have one layout.
struct perf_event_attr tp_perf_streams_attribute(const tp_perf_streams *streams, tp_stream stream);

// In both, a refusal by the system is no error: *refusal is then its errno, and otherwise 0.
TP_MUST_USE tp_error *tp_perf_streams_open(tp_perf_streams *streams, int *refusal);
// Follows the thread and all that it starts from now on.
TP_MUST_USE tp_error *tp_perf_streams_attach(tp_perf_streams *streams, pid_t tid, int *refusal);
void tp_perf_streams_close(tp_perf_streams *streams);

void tp_perf_streams_enable(const tp_perf_streams *streams, tp_stream stream, bool on);

typedef struct {
    tp_stream stream;
    uint32_t type;
    uint16_t misc;
    pid_t pid, tid; // of the thread that was running
    uint64_t time;
    tp_bytes bytes; // from the header on, aligned to 8
} tp_stream_record;

// Starts a pass over the records that were made before `horizon`, which must not lie in the future.
// It says whether a buffer of CPU samples is full, and so may have lost some.
bool tp_perf_streams_start_pass(tp_perf_streams *streams, uint64_t horizon);
// The oldest record of the pass, or false. tp_perf_streams_drop must follow once it has been used.
bool tp_perf_streams_next(tp_perf_streams *streams, tp_stream_record *out);
void tp_perf_streams_drop(tp_perf_streams *streams);

// The user's registers in a sample, or NULL if it has none of 64 bits.
const uint64_t *tp_sample_registers(const tp_stream_record *record);
