// SPDX-License-Identifier: Apache-2.0
// vec.c - grows arrays.
#include "base/vec.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/sort.h"

enum { HUGE_PAGE = 2 << 20 };

// The advice covers the block's first and last page too, so that its mapping stays in one piece and
// realloc can still move it without copying.
static void advise_huge_pages(void *block, size_t size)
{
    if (!block || size < (size_t)2 * HUGE_PAGE)
        return;
    size_t into_page = (uintptr_t)block & ((size_t)getpagesize() - 1);
    madvise((char *)block - into_page, size + into_page, MADV_HUGEPAGE);
}

void *tp_alloc_large(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX)
        return NULL;
    void *block = malloc(total ? total : 1);
    advise_huge_pages(block, total);
    return block;
}

bool tp_vec_grow_(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
    size_t needed, total;
    if (__builtin_add_overflow(count, extra, &needed))
        return false;
    size_t wanted = TP_MAX(needed, TP_MAX(*capacity * 2, 8));
    if (__builtin_mul_overflow(wanted, item_size, &total) || total > PTRDIFF_MAX)
        return false;
    void *block;
    memcpy(&block, items, sizeof block);
    block = realloc(block, total);
    if (!block)
        return false;
    advise_huge_pages(block, total);
    memcpy(items, &block, sizeof block);
    *capacity = wanted;
    return true;
}

bool tp_vec_append_(void *items, size_t *count, size_t *capacity, const void *more, size_t extra, size_t item_size)
{
    if (!extra)
        return true;
    if (*capacity - *count < extra && !tp_vec_grow_(items, capacity, *count, extra, item_size))
        return false;
    char *block;
    memcpy(&block, items, sizeof block);
    if (more)
        memcpy(block + *count * item_size, more, extra * item_size);
    else
        memset(block + *count * item_size, 0, extra * item_size);
    *count += extra;
    return true;
}
