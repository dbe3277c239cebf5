// SPDX-License-Identifier: Apache-2.0
// goroutines.h - the tracebacks that Go prints with debug=2, on a panic and on SIGQUIT.
#pragma once

#include "formats/format.h"

// Searches all of the text, whereas the format's sniff looks only at its two ends.
bool tp_has_goroutines(tp_bytes text);
