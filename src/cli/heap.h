// SPDX-License-Identifier: Apache-2.0
// heap.h - sets up the C library's heap for the work of this program.
#pragma once

// Blocks of a small profile's size stay on the heap, so that each input reuses the pages of the one before.
// Without it, a merge of 1,000 profiles takes 8% longer, and a small report 20%.
void tp_heap_set_thresholds(void);

// One huge page saves hundreds of page faults, for a few MiB more memory. Without it, -top takes 13 to 17% longer on
// up to 100,000 samples, and naming one address up to 28%.
// Returns a block to free last, or NULL. It fills the heap up to the first huge page, and is never touched.
void *tp_heap_start_on_huge_pages(void);

// Gives freed memory back to the system. After a merge of 1,000 profiles that lowers the peak by 30%.
void tp_heap_return_free_memory(void);
