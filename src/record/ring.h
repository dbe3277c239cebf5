// SPDX-License-Identifier: Apache-2.0
// ring.h - one of the kernel's circular buffers of perf records. Records are read where they lie.
#pragma once

#include <linux/perf_event.h>

#include "base/str.h"

// A record states its size in 16 bits.
#define TP_LARGEST_RECORD 65536

// A zeroed ring is not mapped.
typedef struct {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint64_t head, tail; // positions that never wrap
} tp_ring;

// `size` is a power of two, and no less than a page. False, with errno, if the kernel refuses.
bool tp_ring_map(tp_ring *ring, int fd, size_t size);
void tp_ring_unmap(tp_ring *ring);

// Takes note of the records that the kernel has written since the last call.
void tp_ring_refresh(tp_ring *ring);

// The header of the oldest record, or NULL if there is none.
const struct perf_event_header *tp_ring_header(const tp_ring *ring);
// The word at an offset in the oldest record, which is a multiple of 8.
uint64_t tp_ring_word(const tp_ring *ring, size_t offset);
// The whole of the oldest record. One that wraps around the end is copied to `room`.
tp_bytes tp_ring_record(const tp_ring *ring, uint8_t room[TP_LARGEST_RECORD]);
// Gives the oldest record's space back to the kernel.
void tp_ring_drop_record(tp_ring *ring);
