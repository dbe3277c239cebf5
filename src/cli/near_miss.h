// SPDX-License-Identifier: Apache-2.0
// near_miss.h - tells when a command line that failed was probably meant to record something.
#pragma once

#include "base/error.h"

// Consumes `error`, and returns it with a line that points to trueprof record if that fits. NULL stays NULL.
TP_MUST_USE tp_error *tp_point_to_record(tp_error *error, char *const *words, size_t count);
