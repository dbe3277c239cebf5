// SPDX-License-Identifier: Apache-2.0
// heap.c - sets up the C library's heap.
#include "cli/heap.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, FIRST_GROWTH = 16 * HUGE_PAGE, USUAL_GROWTH = 128 << 10 };

void tp_heap_set_thresholds(void)
{
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 4 * HUGE_PAGE);
}

// The spare room counts toward a limit, and under a tight one it would crowd out mappings.
static bool is_tight(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < (rlim_t)64 * FIRST_GROWTH;
}

void *tp_heap_start_on_huge_pages(void)
{
    if (is_tight(RLIMIT_AS) || is_tight(RLIMIT_DATA))
        return NULL;
    mallopt(M_TRIM_THRESHOLD, FIRST_GROWTH + HUGE_PAGE);
    mallopt(M_TOP_PAD, FIRST_GROWTH);
    char *block = malloc((size_t)2 * USUAL_GROWTH);
    mallopt(M_TOP_PAD, USUAL_GROWTH);
    uintptr_t start = (uintptr_t)block, end = (uintptr_t)sbrk(0);
    uintptr_t first_page = (start + (uintptr_t)3 * USUAL_GROWTH + HUGE_PAGE - 1) & -(uintptr_t)HUGE_PAGE;
    bool is_on_heap = first_page < end && end - start < (uintptr_t)2 * FIRST_GROWTH; // not under another allocator
    if (!is_on_heap || madvise(block + (first_page - start), end - first_page, MADV_HUGEPAGE))
        return block;
    char *filler = realloc(block, first_page - start);
    return filler ? filler : block;
}

void tp_heap_return_free_memory(void)
{
    malloc_trim(0);
}
