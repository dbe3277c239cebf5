// SPDX-License-Identifier: Apache-2.0
// findings.h - what every format of -compare prints.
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
    tp_gate gate;
} tp_findings;

// "grew", "shrank", "appeared", "vanished" or "noise". `entry` is NULL for the total.
const char *tp_verdict_name(const tp_compared *entry, tp_change change);
// "flat", "own" or "cum".
const char *tp_cost_name(tp_cost_kind kind);

bool tp_is_cause(const tp_comparison *comparison, uint32_t entry);

// The entry that a frame of the view belongs to.
static inline const tp_compared *tp_findings_entry_of(const tp_findings *findings, uint32_t frame)
{
    return &findings->comparison.entries.items[findings->comparison.entry_of_frame[frame]];
}

// Text, or Markdown if that is the format.
void tp_put_findings(tp_buffer *out, const tp_findings *findings);
void tp_put_findings_json(tp_buffer *out, const tp_findings *findings);
void tp_put_findings_csv(tp_buffer *out, const tp_findings *findings);
