// SPDX-License-Identifier: Apache-2.0
// owners.h - charges each sample to its owner: the innermost function of the user's own code in its stack.
// A stack without such code belongs to its innermost function outside the kernel. Unlike -own_code, this keeps the
// library's frames in the view, so that a report can tell what an owner was calling.
#pragma once

#include "analysis/view.h"

typedef enum { TP_CODE_OWN, TP_CODE_LIBRARY, TP_CODE_KERNEL } tp_code_kind;

// A function, or under another granularity a line, file or address.
typedef struct {
    tp_frame frame;
    tp_str name; // as reports print the frame
    tp_code_kind kind;
} tp_owner;

// The owner of the samples that have no stack.
#define TP_STACKLESS_OWNER 0

// All but `owner` are frames of the view, or TP_NONE.
typedef struct {
    uint32_t owner;
    uint32_t place;  // the owner's own frame, with its line
    uint32_t callee; // what that frame was calling
    uint32_t leaf;
} tp_charge;

typedef struct {
    tp_view view;           // its frames have lines and binaries
    TP_VEC(tp_owner) items; // of all frames, whether or not they own a sample
    uint32_t *owner_of_frame;
    uint8_t *kind_of_frame; // a tp_code_kind
    tp_charge *charges;     // for each of the view's samples
    tp_arena arena;
} tp_owners;

#define TP_AUTO_OWNERS TP_CLEANUP(tp_owners_close) tp_owners

// Opens a view with the sides of a comparison apart. Refuses -mean, since costs by owner are sums.
// Close the owners whatever the outcome; closing zeroed ones is safe.
TP_MUST_USE tp_error *tp_owners_open(tp_owners *owners, const tp_context *context, const tp_profile *profile,
                                     const tp_query *query);
// The same for inputs that may each be a later build than the one before.
TP_MUST_USE tp_error *tp_owners_open_series(tp_owners *owners, const tp_context *context, const tp_profile *profile,
                                            const tp_query *query);
void tp_owners_close(tp_owners *owners);

// An owner, a frame or a thread, with its part of some cost.
typedef struct {
    uint32_t index;
    double cost;
} tp_ranked;

// Fills `ranks` with at most `most` of the positive costs, the greatest first, and returns their number.
size_t tp_rank_costs(const double *costs, size_t count, tp_ranked *ranks, size_t most);
