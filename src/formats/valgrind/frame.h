// SPDX-License-Identifier: Apache-2.0
// frame.h - a frame as Valgrind's tools print it, and those that write their formats.
#pragma once

#include "formats/named_frames.h"

// Finds or adds the location of "ADDRESS: FUNCTION (PLACE)". The place is "FILE:LINE", "FILE:LINE:COLUMN" or
// "in MODULE", and may be missing. "???" stands for what is unknown.
TP_MUST_USE tp_error *tp_valgrind_locate(tp_named_frames *frames, tp_str text, uint32_t *location);
