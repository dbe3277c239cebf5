// SPDX-License-Identifier: Apache-2.0
// request.h - one line of input, parsed.
#pragma once

#include "cli/symbolize/modules.h"

typedef enum { TP_REQUEST_CODE, TP_REQUEST_DATA, TP_REQUEST_FRAME } tp_request_kind;

typedef struct {
    uint64_t address;
    const tp_resolution *answer;
    const char *symbol; // a name that was given in place of an address; in the batch's arena
    uint32_t module;
    uint8_t kind;     // a tp_request_kind
    bool has_address; // false for a line that makes no sense, and for an unknown symbol
} tp_symbolize_request;

// A line that makes no sense draws a message, and still gets an answer: the caller is waiting for one.
TP_MUST_USE tp_error *tp_symbolize_parse(tp_symbolize_modules *modules, tp_str line, tp_arena *arena,
                                         tp_symbolize_request *out);

// Decimal, or with 0x, 0b, 0o or 0 in front. With `hex`, always hexadecimal.
bool tp_symbolize_parse_number(tp_str text, bool hex, uint64_t *out);
