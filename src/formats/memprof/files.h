// SPDX-License-Identifier: Apache-2.0
// files.h - finds the files of a MemProf profile's segments, whose paths it does not record.
#pragma once

#include "formats/memprof/memprof.h"

// Gives regions the paths of their files. *main_region is the first of the named binary, or else 0.
TP_MUST_USE tp_error *tp_memprof_find_files(const tp_read_context *source, tp_builder *into, uint32_t *main_region);
