// SPDX-License-Identifier: Apache-2.0
// decoder.h - turns the records of Linux's perf_event interface into a profile, wherever they come from.
//
// Two callers feed it: container.c, which splits a perf.data into records, and the recorder, which takes them from the
// kernel's buffers. A "perf event" is what perf_event_open counts, such as cpu-clock. A record goes this way:
//
//   order.c          holds it until no older record can come
//   tasks.c          follows threads, processes and memory maps through COMM, FORK and MMAP records
//   sample_fields.c  splits a sample into the fields that its perf event asked for
//   chains.c         puts its stack together; user_stack.c unwinds a copy of the user's stack
//   locations.c      turns each address into a location of the profile; generated.c names code that no file holds
//   waits.c          pairs each switch of a thread off a CPU with the next switch back
//   samples.c        chooses the sample types and labels; tally.c sums the values and adds the profile's events
//
// Memory follows the distinct stacks, the events and two rounds of records, not the length of the recording.
// This header does not include abi.h, so it can be used beside <linux/perf_event.h>.
#pragma once

#include "formats/format.h"

typedef struct tp_perf_decoder tp_perf_decoder;

// `reader` and `into` must outlive the decoder.
TP_MUST_USE tp_error *tp_perf_decoder_new(const tp_read_context *reader, tp_builder *into, tp_perf_decoder **out);
void tp_perf_decoder_free(tp_perf_decoder **decoder); // suits TP_CLEANUP

// What is known of the recording apart from its records, for the container to fill.
struct tp_perf_header *tp_perf_decoder_header(tp_perf_decoder *decoder);

// Says that the records are being made now, on this machine. The sample types are then samples, cpu, off_cpu and wall,
// and generated code is named at the end. `wall_clock` is the time of day less the records' time, in nanoseconds.
void tp_perf_decoder_set_live(tp_perf_decoder *decoder, uint16_t elf_machine, uint64_t wall_clock);

// Adds a perf event from the bytes of its perf_event_attr. All must be added before the first sample, and are numbered
// from 0 in that order. If there are several, each needs PERF_SAMPLE_IDENTIFIER and sample_id_all.
TP_MUST_USE tp_error *tp_perf_decoder_add_event(tp_perf_decoder *decoder, tp_bytes attribute);
// Says that the records with this id are of that perf event. Ids may be added at any time.
TP_MUST_USE tp_error *tp_perf_decoder_add_id(tp_perf_decoder *decoder, uint32_t event, uint64_t id);

typedef struct {
    tp_bytes bytes;  // one whole record, from its perf_event_header on
    uint64_t offset; // the record's place in its input, for errors
    bool stays;      // the bytes stay valid until the second end of a round from now; otherwise they are copied
} tp_perf_raw_record;

// Records may come in any order within a round. One without a time takes effect at once.
TP_MUST_USE tp_error *tp_perf_decoder_add(tp_perf_decoder *decoder, tp_perf_raw_record record);

// A round is one pass over all the kernel's buffers. This decodes the records that are no newer than the newest of the
// round before, since none older can still come.
TP_MUST_USE tp_error *tp_perf_decoder_end_round(tp_perf_decoder *decoder);

// Decodes the records that still wait, completes the profile, and warns of what the recording lacks.
TP_MUST_USE tp_error *tp_perf_decoder_finish(tp_perf_decoder *decoder);
