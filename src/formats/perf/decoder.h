// SPDX-License-Identifier: Apache-2.0
// decoder.h - turns the records of Linux's perf_event interface into a profile, wherever they come from.
//
// container.c splits a perf.data into records and feeds them in. A "perf event" is what perf_event_open counts, such as
// cpu-clock; the profile's own events are what happened at a time. A record goes this way:
//
//   order.c          holds it until no older record can come
//   tasks.c          follows threads, processes and memory maps through COMM, FORK and MMAP records
//   sample_fields.c  splits a sample into the fields that its perf event asked for
//   chains.c         puts its stack together; user_stack.c unwinds a copy of it, and stack_check.c counts broken ones
//   locations.c      turns each address into a location of the profile; generated.c names code that no file holds
//   waits.c          pairs each switch of a thread off a CPU with the next switch back
//   samples.c        decides what each sample and wait adds, to the sample types that columns.c lays out
//   tally.c          labels and sums the samples, and adds the profile's events
//   unwound_files.c  at the end, takes back the callers that were found with the tables of a wrong file
//
// Memory follows the distinct stacks, the events and two rounds of records, not the length of the recording.
#pragma once

#include "formats/format.h"

typedef struct tp_perf_decoder tp_perf_decoder;

// `reader` and `into` must outlive the decoder.
TP_MUST_USE tp_error *tp_perf_decoder_new(const tp_read_context *reader, tp_builder *into, tp_perf_decoder **out);
void tp_perf_decoder_free(tp_perf_decoder **decoder); // suits TP_CLEANUP

// What is known of the recording apart from its records, for the container to fill.
struct tp_perf_header *tp_perf_decoder_header(tp_perf_decoder *decoder);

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
