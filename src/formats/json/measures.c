// SPDX-License-Identifier: Apache-2.0
// measures.c - adds a sample type for each measure in use.
#include "formats/json/measures.h"

tp_error *tp_measures_add_types(tp_measures *measures, tp_builder *builder)
{
    static const char *const types[TP_MEASURES] = {"samples", "time", "space"};
    const char *units[TP_MEASURES] = {measures->count_unit ? measures->count_unit : "count", "nanoseconds", "bytes"};
    tp_profile *profile = builder->profile;
    measures->is_used[measures->shown] = true;
    for (int i = 0; i < TP_MEASURES; i++) {
        measures->columns[i] = (uint32_t)profile->sample_types.count;
        if (measures->is_used[i])
            TP_TRY(tp_builder_add_sample_type(builder, types[i], units[i]));
    }
    profile->default_sample_type = profile->sample_types.items[measures->columns[measures->shown]].type;
    return NULL;
}
