// SPDX-License-Identifier: Apache-2.0
// pathless.h - gives paths to regions that record none, and that are each one whole code segment, as MemProf's are.
// Their files are then found and judged like any other.
#pragma once

#include "binaries/translator.h"

// Whether a region is a code segment of the object, and if so its bias. A region with a stated bias is told by its
// build id if either has one. Any other is told by its place and size.
bool tp_region_is_segment_of(const tp_profile *profile, const tp_region *region, const tp_object *object,
                             uint64_t *bias);

// Tries the named binary, then the libraries that it needs, then any file near by that has a wanted build id.
// *first_named is the first region of the named binary, or TP_NONE.
TP_MUST_USE tp_error *tp_guess_region_paths(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                            tp_profile *profile, uint32_t *first_named);
