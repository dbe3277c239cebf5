// SPDX-License-Identifier: Apache-2.0
// rounding.c - scales whole numbers so that their sums by function stay true.
// Each product is rounded up or down, whichever leaves the smaller squared errors in the sums that it is part of.
#include <math.h>

#include "analysis/selection/steps.h"

// How much an error counts in each kind of sum.
enum { TOTAL_WEIGHT = 16, FLAT_WEIGHT = 4, CUM_WEIGHT = 1 };

// The errors so far of one function, or of one location that has none.
typedef struct {
    double flat, cum;
    size_t last_sample; // plus one, so that a recursive function counts once in a stack
} rounding_errors;

static size_t entry_of_location(const tp_profile *profile, uint32_t index)
{
    const tp_location *location = &profile->locations.items[index];
    return location->line_count ? profile->lines.items[location->first_line].function
                                : profile->functions.count + index;
}

tp_error *tp_scale_column_evenly(const tp_profile *profile, int64_t *rows, size_t column, double factor)
{
    TP_AUTO_FREE rounding_errors *errors =
        calloc(profile->functions.count + profile->locations.count + 1, sizeof *errors);
    TP_AUTO_FREE TP_VEC(size_t) entries = {0}; // those of one stack, leaf first
    TP_TRY_ALLOC(errors);
    double total_error = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t *value = &rows[i * profile->sample_types.count + column];
        double product = (double)*value * factor, whole = floor(product), fraction = product - whole;
        if (!(fabs(product) < 0x1p62))
            return tp_selection_overflow();
        *value = (int64_t)whole;
        if (fraction == 0)
            continue;
        const tp_sample *sample = &profile->samples.items[i];
        entries.count = 0;
        for (size_t depth = 0; depth < sample->depth; depth++) {
            size_t entry = entry_of_location(profile, tp_sample_stack(profile, sample)[depth]);
            if (errors[entry].last_sample != i + 1)
                TP_TRY_ALLOC(tp_vec_push(&entries, entry));
            errors[entry].last_sample = i + 1;
        }
        // Rounding up is the better choice for a sum whose error would be negative halfway between the two.
        double halfway = 0.5 - fraction, lean = TOTAL_WEIGHT * (total_error + halfway);
        for (size_t j = 0; j < entries.count; j++) {
            const rounding_errors *of = &errors[entries.items[j]];
            lean += CUM_WEIGHT * (of->cum + halfway) + (j == 0 ? FLAT_WEIGHT * (of->flat + halfway) : 0);
        }
        double error = (lean <= 0) - fraction;
        *value += lean <= 0;
        total_error += error;
        for (size_t j = 0; j < entries.count; j++) {
            errors[entries.items[j]].cum += error;
            errors[entries.items[j]].flat += j == 0 ? error : 0;
        }
    }
    return NULL;
}
