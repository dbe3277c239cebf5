// SPDX-License-Identifier: Apache-2.0
// names.h - reads the comment lines in which Go's text profiles name the frames of each row.
#pragma once

#include "formats/lines.h"

// Records the names in the lines that remain. The profile has a sample for each row among them, in their order.
TP_MUST_USE tp_error *tp_go_read_names(tp_lines lines, tp_builder *into);
