// SPDX-License-Identifier: Apache-2.0
// java.h - the table of names that ends the Java agent's profiles.
#pragma once

#include "formats/legacy/reader.h"

// Names the locations from the current line on, and clears their addresses, which are mere keys.
TP_MUST_USE tp_error *tp_java_read_names(tp_legacy *reader);
