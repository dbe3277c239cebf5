// SPDX-License-Identifier: Apache-2.0
// anonymous.h - functions that have no name, as in JavaScript, and are known by where they start.
// Such a function's system name is "(anonymous PATH:LINE:COLUMN)", and its name is as much of that as tells it apart.
#pragma once

#include "profile/builder.h"

// Finds the function or adds it, with the whole system name for a name. A line or a column of 0 is not known.
TP_MUST_USE tp_error *tp_builder_anonymous_function(tp_builder *builder, tp_string_id file, uint32_t line,
                                                    uint32_t column, uint32_t *index);

// Whether it is such a function. If so, gives the column at which it starts.
bool tp_is_anonymous_function(const tp_profile *profile, const tp_function *function, uint32_t *column);

// Names each "(anonymous FILE:LINE)". The name keeps the file's folder or the column where the profile has another
// function that differs only in that. So a profile that was merged needs this again.
TP_MUST_USE tp_error *tp_name_anonymous_functions(tp_profile *profile);

// Gives each anonymous function of the base the name that it has in the profile, although its lines may have moved.
// One that has no counterpart, and whose name another function has taken, gains " in the base".
TP_MUST_USE tp_error *tp_match_anonymous_functions(const tp_profile *profile, tp_profile *base);

bool tp_has_anonymous_functions(const tp_profile *profile);

// The same for two builds that were merged into one profile, each given by its samples. `renamed` is a copy of the
// profile's functions. In it, one that only the earlier build has takes the name of its counterpart.
TP_MUST_USE tp_error *tp_follow_anonymous_functions(const tp_profile *profile, const tp_u32_vec *earlier,
                                                    const tp_u32_vec *later, tp_function *renamed);
