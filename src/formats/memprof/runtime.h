// SPDX-License-Identifier: Apache-2.0
// runtime.h - finds the frames of MemProf's own runtime.
#pragma once

#include "formats/memprof/memprof.h"

// Sets the flag of each location in the runtime, as far as the binary that holds it can be found. Unlike
// drop_frames, this also covers the frames that lie above the program's, as where a thread starts.
TP_MUST_USE tp_error *tp_memprof_find_runtime(const tp_read_context *reading, tp_profile *profile, bool *flags);
