// SPDX-License-Identifier: Apache-2.0
// ring.c - reads a buffer that the kernel writes at the same time.
#include "record/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool tp_ring_map(tp_ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        *ring = (tp_ring){.control = memory, .data = (const uint8_t *)memory + page, .size = size};
    return memory != MAP_FAILED;
}

void tp_ring_unmap(tp_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    *ring = (tp_ring){0};
}

void tp_ring_refresh(tp_ring *ring)
{
    if (ring->control)
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static size_t place_of(const tp_ring *ring, size_t offset)
{
    return (ring->tail + offset) & (ring->size - 1);
}

const struct perf_event_header *tp_ring_header(const tp_ring *ring)
{
    return ring->tail == ring->head ? NULL : (const struct perf_event_header *)(ring->data + place_of(ring, 0));
}

uint64_t tp_ring_word(const tp_ring *ring, size_t offset)
{
    uint64_t word;
    memcpy(&word, ring->data + place_of(ring, offset), sizeof word);
    return word;
}

tp_bytes tp_ring_record(const tp_ring *ring, uint8_t room[TP_LARGEST_RECORD])
{
    size_t size = tp_ring_header(ring)->size, start = place_of(ring, 0), before_end = ring->size - start;
    if (size <= before_end)
        return (tp_bytes){ring->data + start, size};
    memcpy(room, ring->data + start, before_end);
    memcpy(room + before_end, ring->data, size - before_end);
    return (tp_bytes){room, size};
}

void tp_ring_drop_record(tp_ring *ring)
{
    ring->tail += tp_ring_header(ring)->size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
