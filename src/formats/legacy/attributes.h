// SPDX-License-Identifier: Apache-2.0
// attributes.h - the "key = value" lines and the rows that contention and Java profiles have in common.
#pragma once

#include "formats/legacy/reader.h"

typedef struct {
    int64_t cycles_per_second, period, duration_nanos;
    bool has_period, is_java;
    tp_str resolution; // Java's unit
} tp_attributes;

// Reads the lines after the header, and stops at the first row. False, at its line, if one is unknown or malformed.
bool tp_attributes_parse(tp_legacy *reader, tp_attributes *attributes);

// Parses the current line as "AMOUNT COUNT @ ADDRESSES". The addresses go to reader->addresses.
TP_MUST_USE tp_error *tp_parse_amount_row(tp_legacy *reader, int64_t *amount, int64_t *count, bool *valid);

// Whether the input is a Java heap or contention profile. Those and native contention share a header.
bool tp_has_java_attributes(tp_bytes input);
