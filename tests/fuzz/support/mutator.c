// SPDX-License-Identifier: Apache-2.0
// mutator.c - adds to libFuzzer's mutations one that puts a number at the edge of its type, in text or in binary.
// Coverage does not lead to an overflow, so libFuzzer alone is slow to find one.
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/str.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static uint64_t pick(uint64_t *state, uint64_t count)
{
    return tp_hash_mix(1, ++*state) % count;
}

// Near 0, or near a power of two at which an integer of that many bytes ends.
static uint64_t edge(uint64_t *state, unsigned bytes)
{
    uint64_t power = pick(state, 2) ? 0 : (uint64_t)1 << (8 * bytes - 1 - pick(state, 2));
    return power + pick(state, 4) - 2;
}

static size_t replace_digits(uint8_t *data, size_t size, size_t capacity, size_t start, uint64_t *state)
{
    static const char *const forms[] = {"%" PRIu64, "%" PRId64, "%" PRIx64};
    char text[24];
    size_t length = (size_t)snprintf(text, sizeof text, forms[pick(state, 3)], edge(state, pick(state, 4) ? 8 : 4));
    size_t end = start;
    while (end < size && isdigit(data[end]))
        end++;
    while (start > 0 && isdigit(data[start - 1]))
        start--;
    if (size - (end - start) + length > capacity)
        return size;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, text, length);
    return size - (end - start) + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    uint64_t state = (uint64_t)seed << 16;
    if (size < 8 || pick(&state, 4))
        return LLVMFuzzerMutate(data, size, capacity);
    size_t at = pick(&state, size - 7);
    if (!memchr(data, 0, size)) {
        while (at < size && !isdigit(data[at]))
            at++;
        return replace_digits(data, size, capacity, at, &state);
    }
    unsigned bytes = 2U << pick(&state, 3);
    uint64_t value = edge(&state, bytes);
    at -= pick(&state, 2) ? at % bytes : 0;
    for (unsigned i = 0; i < bytes; i++)
        data[at + i] = (uint8_t)(value >> 8 * i);
    return size;
}
