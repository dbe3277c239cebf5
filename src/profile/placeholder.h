// SPDX-License-Identifier: Apache-2.0
// placeholder.h - what stands for the name of a function whose bounds are known but whose name is not.
// A placeholder is "[xz+0x1a2b0]": the file, and the file address of the function's start. It is stored as the name and
// the system name, so that it is filtered and saved like them. Yet its locations count as unnamed, and are looked up
// again whenever the profile is loaded.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

typedef struct {
    tp_str file;
    uint64_t start;
} tp_placeholder;

// "/usr/bin/xz" gives "xz", and "[vdso]" gives "vdso".
tp_str tp_file_in_placeholder(tp_str path);
void tp_put_placeholder(tp_buffer *out, tp_str path, uint64_t start);

bool tp_profile_has_placeholders(const tp_profile *profile);

// In these, `out` may be NULL.
bool tp_parse_placeholder(tp_str text, tp_placeholder *out);

static inline bool tp_function_has_placeholder(const tp_profile *profile, const tp_function *function,
                                               tp_placeholder *out)
{
    tp_string_id text = function->system_name ? function->system_name : function->name;
    return tp_parse_placeholder(tp_profile_string(profile, text), out);
}

// Whether the location's only function has a placeholder.
static inline bool tp_location_has_placeholder(const tp_profile *profile, const tp_location *location,
                                               tp_placeholder *out)
{
    return location->line_count == 1 &&
           tp_function_has_placeholder(
               profile, &profile->functions.items[profile->lines.items[location->first_line].function], out);
}
