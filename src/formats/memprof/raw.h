// SPDX-License-Identifier: Apache-2.0
// raw.h - parses the dumps of a MemProf raw file.
#pragma once

#include "formats/memprof/memprof.h"

bool tp_memprof_has_magic(tp_bytes input);

// Fills *out, and gives the profile its regions and locations. Dumps in a row that have the same segments
// are of one process: they share a space, and the blocks of one stack merge.
TP_MUST_USE tp_error *tp_memprof_parse(tp_bytes input, tp_builder *into, tp_memprof *out);
