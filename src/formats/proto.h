// SPDX-License-Identifier: Apache-2.0
// proto.h - writes profile.proto.
#pragma once

#include "base/buffer.h"
#include "formats/format.h"

typedef struct tp_bundle tp_bundle;

extern const tp_format tp_format_proto;

// Appends the profile, gzipped. Origins that the mappings do not imply go into private fields,
// which other tools skip, as long as a location is unnamed. So do the facts and events of a profile of one input.
TP_MUST_USE tp_error *tp_proto_write(const tp_context *context, const tp_profile *profile, tp_buffer *out);

// Likewise, with a bundle that has a site for each of the profile's locations, or with NULL.
TP_MUST_USE tp_error *tp_proto_write_bundle(const tp_context *context, const tp_profile *profile,
                                            const tp_bundle *bundle, tp_buffer *out);

// Whether a decompressed profile.proto has the field of a bundle.
bool tp_proto_has_bundle(tp_bytes message);
