// SPDX-License-Identifier: Apache-2.0
// header.h - what a recording says about itself. A file has it in sections, a pipe among its records.
#pragma once

#include "base/strings.h"
#include "formats/perf/events.h"

// The name of the kernel's image in the table of build ids, and the start of it in a mapping.
#define TP_PERF_KERNEL "[kernel.kallsyms]"

// Where a field lies in a tracepoint's raw data. A size of 0 says that the recording does not describe it.
typedef struct {
    uint64_t offset, size;
} tp_perf_trace_field;

// A zeroed header is empty.
typedef struct tp_perf_header {
    bool is_live;     // the records come from the kernel, not from a file
    bool is_streamed; // the records come through a pipe, perhaps while perf makes them
    bool big_endian;
    uint64_t records_offset, records_size; // in the file; the size is UINT64_MAX if they run to its end
    uint64_t omitted_size;                 // see tp_perf_header_read
    bool is_unfinished;                    // perf never came back to state the size of the records
    bool is_cut_short;
    bool has_more_files; // perf record --threads wrote the samples to data.0, data.1 and so on
    bool has_trace;      // of a processor, such as Intel PT
    bool is_of_perf_stat;
    bool follows_some_threads;                          // perf did not record whole CPUs
    tp_perf_trace_field switch_state, switch_successor; // prev_state and next_pid of sched:sched_switch
    tp_string_id host;                                  // in `texts`
    uint16_t machine;                                   // EM_NONE if it is unknown
    uint64_t wall_clock; // the time of day less the time of records, in nanoseconds; 0 if it is unknown

    tp_perf_events events;
    tp_strings texts;
    tp_map build_ids; // from path to id, both in `texts`
} tp_perf_header;

bool tp_perf_has_magic(tp_bytes input);

// How many of a file's first bytes tp_perf_header_find_records looks at.
#define TP_PERF_START_SIZE 56
// Sets the byte order and the place of the records. True if it is the format for pipes, whose records hold the header.
bool tp_perf_header_find_records(tp_perf_header *header, tp_bytes start);
// Then this reads the rest. The input may lack the first `omitted_size` bytes of the records.
TP_MUST_USE tp_error *tp_perf_header_read(tp_perf_header *header, tp_bytes input);
// Takes in a record that stands for a part of the header, and ignores any other.
TP_MUST_USE tp_error *tp_perf_header_add_record(tp_perf_header *header, const tp_perf_record *record);
// Takes in the descriptions of the tracepoints that were recorded.
void tp_perf_header_add_tracing_data(tp_perf_header *header, tp_bytes data);
void tp_perf_header_free(tp_perf_header *header);

// The bytes of a file's build id, or none.
tp_bytes tp_perf_header_build_id(const tp_perf_header *header, tp_str path);
