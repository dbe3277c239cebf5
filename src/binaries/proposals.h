// SPDX-License-Identifier: Apache-2.0
// proposals.h - lists the biases under which a loader could have made each region of a file. For layout.c.
#pragma once

#include "binaries/layout.h"

// Sets the layout's page size, and adds each region with its proposals.
TP_MUST_USE tp_error *tp_propose_biases(tp_layout *layout, const tp_region *regions, size_t count, bool certain);

// Whether an ELF file's program headers no longer tell where its segments lay in the file that ran.
bool tp_has_lost_offsets(const tp_object *object);
