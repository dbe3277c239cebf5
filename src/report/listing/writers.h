// SPDX-License-Identifier: Apache-2.0
// writers.h - the forms of a listing, and what they share. Private to this folder.
#pragma once

#include "report/common.h"
#include "report/listing.h"

void tp_listing_put_source_text(const tp_listing *listing, tp_buffer *out);
void tp_listing_put_code_text(const tp_listing *listing, tp_buffer *out);
TP_MUST_USE tp_error *tp_listing_put_json(const tp_listing *listing, tp_buffer *out);
TP_MUST_USE tp_error *tp_listing_put_page(const tp_listing *listing, tp_buffer *out);

// These two build a text in `scratch`, which has no sink and latches any failure.
// An instruction for readers that have no tab stops: the operands start in one column.
tp_str tp_instruction_without_tab(const tp_instruction *instruction, tp_buffer *scratch);
tp_str tp_frame_function_name(const tp_source_frame *frame, tp_buffer *scratch);

// The source text at one of an instruction's frames, without its indentation. False if it is not known.
bool tp_frame_text(const tp_listing *listing, const tp_listed_instruction *instruction, uint32_t depth, tp_str *text);

static inline const tp_routine *tp_shown_routine(const tp_listing *listing, size_t index)
{
    return &listing->routines.items[listing->shown.items[index]];
}

// The side whose cost a routine's lines show as their own.
static inline tp_listed_side tp_routine_own_side(const tp_routine *routine)
{
    return routine->side == TP_SIDE_BOTH ? TP_SIDE_NEW : TP_SIDE_ALL;
}
