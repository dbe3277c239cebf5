// SPDX-License-Identifier: Apache-2.0
// section_cache.h - keeps inflated debug sections on disk, so that later runs map them.
#pragma once

// Turns the cache on for this process, unless the environment forbids it. Call it before any thread starts.
void tp_section_cache_start(void);
