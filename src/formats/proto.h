// SPDX-License-Identifier: Apache-2.0
// proto.h - writes profile.proto.
#pragma once

#include "base/buffer.h"
#include "formats/format.h"

// Appends the profile, gzipped. Origins that the mappings do not imply go into private fields,
// which other tools skip, as long as a location is unnamed. So do the facts and events of a profile of one input.
TP_MUST_USE tp_error *tp_proto_write(const tp_context *context, const tp_profile *profile, tp_buffer *out);
