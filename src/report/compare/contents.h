// SPDX-License-Identifier: Apache-2.0
// contents.h - what every format of -compare prints.
#pragma once

#include "analysis/compare.h"
#include "report/report.h"

typedef struct {
    const tp_view *view;
    tp_output_format format;
    tp_comparison comparison;
    tp_cost_kind shown; // the cost in the rows of tables for people: flat, or cum under -cum
    tp_u32_vec rows;    // entries: the causes, then what stands out, then the rest, each by the size of its change
    size_t dropped_rows;
    bool changed; // the total or some entry stands out from noise
    bool has_gate;
    double limit; // -fail_above, as a fraction
} tp_compare_contents;

// "grew", "shrank", "appeared", "vanished" or "noise". `entry` is NULL for the total.
const char *tp_verdict_name(const tp_compared *entry, tp_change change);
// "flat", "own" or "cum".
const char *tp_cost_name(tp_cost_kind kind);

// The entry that a frame of the view belongs to.
static inline const tp_compared *tp_entry_of_frame(const tp_compare_contents *contents, uint32_t frame)
{
    return &contents->comparison.entries.items[contents->comparison.entry_of_frame[frame]];
}

// Text, or Markdown if that is the format.
void tp_put_comparison(tp_buffer *out, const tp_compare_contents *contents);
void tp_put_comparison_json(tp_buffer *out, const tp_compare_contents *contents);
void tp_put_comparison_csv(tp_buffer *out, const tp_compare_contents *contents);
