// SPDX-License-Identifier: Apache-2.0
// document.h - finds the JSON document in an input, and tells from its outermost members which format it is in.
#pragma once

#include "base/json_reader.h"
#include "formats/format.h"

typedef enum {
    TP_DOCUMENT_UNKNOWN,
    TP_DOCUMENT_V8_CPU,
    TP_DOCUMENT_V8_HEAP,
    TP_DOCUMENT_CHROME_TRACE,
    TP_DOCUMENT_FIREFOX,
    TP_DOCUMENT_SPEEDSCOPE,
} tp_document_kind;

tp_match tp_document_sniff(tp_bytes input, tp_document_kind kind);

// A reader that stands before the document, after any log lines.
tp_json_reader tp_document_open(const tp_read_context *reader, tp_bytes input);

// For a reader that has consumed the document: an error if the JSON was damaged or more follows it. Otherwise it lets
// the system take back the input's pages, so that they do not count beside the tables that are built next.
TP_MUST_USE tp_error *tp_document_close(const tp_read_context *reader, tp_json_reader *json);

// A reader of the same document that stands at an offset which tp_json_defer gave.
static inline tp_json_reader tp_document_at(const tp_json_reader *document, size_t offset)
{
    return (tp_json_reader){.context = document->context, .text = document->text, .at = offset};
}

// Stands inside the list at the offset. For the offset 0, and for any other value than a list, the list is empty.
static inline tp_json_reader tp_document_list_at(const tp_json_reader *document, size_t offset)
{
    tp_json_reader json = tp_document_at(document, offset);
    if (!offset || tp_json_peek(&json) != '[')
        json = (tp_json_reader){.context = document->context, .text = TP_STR("[]")};
    tp_json_enter(&json, '[');
    return json;
}

// Times beyond this many nanoseconds, 146 years, are refused, so that the sum or difference of two cannot overflow.
#define TP_DOCUMENT_LATEST_TIME (INT64_MAX / 2)

enum { TP_SECONDS = 9, TP_MILLISECONDS = 6, TP_MICROSECONDS = 3 }; // the decimals of a unit that nanoseconds keep

// Reads a time or a duration in the unit with these decimals. False if it is no number or out of range.
static inline bool tp_document_read_time(tp_json_reader *json, unsigned decimals, int64_t *nanos)
{
    int64_t value;
    if (!tp_json_read_scaled(json, decimals, &value) || value > TP_DOCUMENT_LATEST_TIME ||
        value < -TP_DOCUMENT_LATEST_TIME)
        return false;
    *nanos = value;
    return true;
}

// Adds one time to another. False if the sum is out of range.
static inline bool tp_document_add_time(int64_t *nanos, int64_t more)
{
    *nanos += more;
    return *nanos <= TP_DOCUMENT_LATEST_TIME && *nanos >= -TP_DOCUMENT_LATEST_TIME;
}

// Reads a line, a column or an index into a table. Any other value, such as null or -1, gives TP_NONE.
static inline uint32_t tp_document_read_index(tp_json_reader *json)
{
    tp_json_number number = tp_json_read_number(json);
    return number.is_integer && number.integer >= 0 && number.integer < TP_NONE ? (uint32_t)number.integer : TP_NONE;
}

// Reads a line or a column, which is 0 if it is not known.
static inline uint32_t tp_document_read_position(tp_json_reader *json)
{
    uint32_t position = tp_document_read_index(json);
    return position == TP_NONE ? 0 : position;
}
