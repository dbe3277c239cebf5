// SPDX-License-Identifier: Apache-2.0
// columns.h - changes to a profile's sample types, values and labels, made while loading.
#pragma once

#include "profile/builder.h"

// Leaves both profiles with the sample types that they have in common, in the order of `first`, each in the
// finer of its two units; likewise the period. If they have nothing in common, the error says what each measures.
TP_MUST_USE tp_error *tp_profiles_reconcile(tp_profile *first, const char *first_name, tp_profile *second,
                                            const char *second_name);

// Negates the samples' values, and with `is_labelled` gives them the label of -diff_base. Events and subtotals stay as
// they were recorded.
TP_MUST_USE tp_error *tp_profile_make_base(const tp_context *context, tp_profile *profile, bool is_labelled);

// Multiplies the value and rounds it to the nearest. Overflow is an error.
TP_MUST_USE tp_error *tp_scale_value(int64_t *value, double ratio);

// Gives every sample the label, in place of any text that it had under the key.
TP_MUST_USE tp_error *tp_profile_set_label(const tp_context *context, tp_profile *profile, tp_str key, tp_str text);
