// SPDX-License-Identifier: Apache-2.0
// timeline.h - the parts of -timeline that -summary shares.
#pragma once

#include "analysis/phases.h"
#include "analysis/timeline.h"
#include "base/json.h"

// "worker 4121", or for several threads "worker* x16"; not yet escaped.
void tp_put_track_name(tp_buffer *out, const tp_track *track);

// The amount of an activity that the timeline records, right-aligned in `width` columns.
void tp_put_activity(tp_buffer *out, const tp_view *view, const tp_timeline *timeline, tp_activity activity,
                     double amount, size_t width);

// The value of -time that selects the phase: "1.2-2.25". The last phase of a recording has no end: "2.25-".
void tp_put_phase_range(tp_buffer *out, const tp_view *view, const tp_phase *phase);

// "parse 61%, hash 22%; blocked in flush", not yet escaped. Names are shortened to fit the columns.
void tp_put_phase_leaders(tp_buffer *out, const tp_owners *owners, const tp_phase *phase, size_t columns);

// Add `measures`, `dropped_tracks` and `tracks`, and `phases`, to the open object.
void tp_json_track_members(tp_json *json, const tp_view *view, const tp_timeline *timeline);
void tp_json_phases(tp_json *json, const tp_owners *owners, const tp_phases *phases);
