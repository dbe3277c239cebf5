// SPDX-License-Identifier: Apache-2.0
// short_ids.h - decodes a packed list of small ids with vector instructions.
// Without them, -top on 100,000 samples takes 12% more CPU time.
#pragma once

#include "base/str.h"

// How many bytes past the list a decoder may read, and how many numbers past its output it may write.
enum { TP_SHORT_IDS_SLACK = 16 };

// Writes id - 1 for each varint. Returns the end of the output, or NULL if the list is malformed, or has an id of over
// four bytes or outside 1 to `highest`.
typedef uint32_t *tp_short_ids_decoder(tp_bytes packed, size_t highest, uint32_t *out);

// NULL if this processor has none.
tp_short_ids_decoder *tp_find_short_ids_decoder(void);
