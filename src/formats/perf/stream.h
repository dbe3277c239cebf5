// SPDX-License-Identifier: Apache-2.0
// stream.h - hands over the records of a recording in the order of their times.
#pragma once

#include "formats/format.h"
#include "formats/perf/header.h"

// The record's bytes are valid only during the call.
typedef tp_error *tp_perf_handler(void *target, const tp_perf_record *record);

// Inflates compressed records, and adds those that describe the recording to the header. The handler gets the
// kernel's records. If the last record is incomplete, it marks the header as cut short.
// The sizes of the other files of a recording are added to *input_size.
TP_MUST_USE tp_error *tp_perf_stream_read(const tp_read_context *reader, tp_bytes input, tp_perf_header *header,
                                          uint64_t *input_size, tp_perf_handler *handler, void *target);
