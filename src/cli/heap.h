// SPDX-License-Identifier: Apache-2.0
// heap.h - sets up the C library's heap for the work of this program.
#pragma once

// Blocks of a small profile's size stay on the heap, so that each input reuses the pages of the one before.
void tp_heap_set_thresholds(void);

// Page faults are a quarter of a small report's time, and one huge page saves hundreds, for a few MiB more memory.
// Returns a block to free last, or NULL. It fills the heap up to the first huge page, and is never touched.
void *tp_heap_start_on_huge_pages(void);

// Gives freed memory back to the system. After a merge of 1,000 profiles that lowers the peak by about a fifth.
void tp_heap_return_free_memory(void);
