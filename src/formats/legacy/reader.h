// SPDX-License-Identifier: Apache-2.0
// reader.h - what the readers of legacy formats share: rows of counters and addresses, then a memory map.
#pragma once

#include "formats/legacy/header.h"

// Other formats embed these.
extern const tp_format tp_format_legacy_cpu, tp_format_legacy_heap, tp_format_threads, tp_format_contention;

enum { TP_LEGACY_COLUMNS = 4 }; // at most

typedef struct {
    const tp_read_context *reading;
    tp_builder *into;
    tp_lines lines;
    tp_u64_vec addresses;                   // of the current sample, as recorded, leaf first
    tp_u32_vec stack;                       // their locations
    tp_map locations;                       // by address
    size_t wrapped_line[TP_LEGACY_COLUMNS]; // the first with a wrapped counter, or 0
    bool has_wrapped;
} tp_legacy;

#define TP_AUTO_LEGACY TP_CLEANUP(tp_legacy_free) tp_legacy
void tp_legacy_free(tp_legacy *reader);

// A reader whose current line is the input's header.
tp_legacy tp_legacy_at_header(const tp_read_context *reading, tp_bytes input, tp_builder *into);

// Moves to the next line that is neither blank nor a comment, and drops its log prefix. False at the end.
bool tp_legacy_next_line(tp_legacy *reader);

// Whether the current line is past the rows: the end, a "---" section or the start of the memory map.
bool tp_legacy_rows_ended(const tp_legacy *reader);

// Replaces reader->addresses with those that lead the text. *valid is false if one is malformed.
TP_MUST_USE tp_error *tp_legacy_parse_addresses(tp_legacy *reader, tp_str text, bool *valid);

// For a line that is not a row. NULL, after a warning, if the end of the file has merely cut it short.
TP_MUST_USE tp_error *tp_legacy_bad_row(tp_legacy *reader, const char *expected);

// Warns, once, if the rows add up to less than the header's total.
TP_MUST_USE tp_error *tp_legacy_check_total(tp_legacy *reader, const char *what, int64_t sum, int64_t total);

// Tells of all wrapped counters in one line.
TP_MUST_USE tp_error *tp_legacy_check_wraps(const tp_legacy *reader);

// After the rows of a format that always has a memory map: warns, once, if the file ends there.
TP_MUST_USE tp_error *tp_legacy_expect_map(tp_legacy *reader);

typedef enum {
    TP_STACK_RETURNS,      // all are return addresses
    TP_STACK_LEAF_RUNNING, // the leaf was running; the unwinder may have reported it again, which is dropped
    TP_STACK_IDS,          // they are keys of a table of names, and stay as they are
} tp_stack_kind;

// Adds a sample whose stack is reader->addresses.
TP_MUST_USE tp_error *tp_legacy_add_sample(tp_legacy *reader, tp_stack_kind kind, const int64_t *values,
                                           uint32_t labels);

// Checks for wraps. Then reads the memory map, if any, and puts each location in its region and mapping.
TP_MUST_USE tp_error *tp_legacy_finish(tp_legacy *reader);
