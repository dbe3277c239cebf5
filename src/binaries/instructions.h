// SPDX-License-Identifier: Apache-2.0
// instructions.h - decodes the functions of an x86 file, for where their instructions start and what they call.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "object/function_bounds.h"
#include "object/go_table.h"

// A direct call, or a direct jump to another function.
typedef struct {
    uint64_t target;
    bool is_call;
} tp_direct_exit;

typedef struct {
    uint64_t start, end;
    const uint8_t *starts; // a bit for each byte, set where an instruction starts
    const tp_direct_exit *exits;
    size_t exit_count;
    bool has_unknown_exit; // it calls or jumps through a pointer, or runs on past its end
} tp_decoded_function;

// Start with the first three members set.
typedef struct {
    const tp_context *context;
    const tp_object *object;
    const tp_go_table *go_table; // or NULL

    tp_arena arena;
    tp_map by_start;
    TP_VEC(const tp_decoded_function *) functions; // NULL for one that cannot be decoded with certainty
    uint64_t decoded_bytes;
} tp_decoder;

void tp_decoder_free(tp_decoder *decoder);

// The function that holds an address. *out is NULL if the CPU is not x86, if no table gives the function's bounds, if
// it may hold data among its instructions, or if very much code has been decoded already.
TP_MUST_USE tp_error *tp_decode_function(tp_decoder *decoder, uint64_t address, const tp_decoded_function **out);

// The address must lie in the function, or at its end.
static inline bool tp_starts_instruction(const tp_decoded_function *function, uint64_t address)
{
    uint64_t at = address - function->start;
    return function->starts[at / 8] >> at % 8 & 1;
}

typedef enum {
    TP_REACH_POSSIBLE,     // it does lead there, or goes where the code does not show
    TP_REACH_ONLY_IMPORTS, // it could lead there only by way of a library that calls back
    TP_REACH_NEVER,
} tp_reach;

// Whether a call of `target` can lead to `function`, by any chain of calls and jumps.
TP_MUST_USE tp_error *tp_call_reaches(tp_decoder *decoder, uint64_t target, const tp_decoded_function *function,
                                      tp_reach *out);
