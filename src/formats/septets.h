// SPDX-License-Identifier: Apache-2.0
// septets.h - decodes a varint of up to eight bytes without a branch on its size.
#pragma once

#include <stdint.h>

// Joins the low seven bits of each byte of a word, the lowest byte first.
static inline uint64_t tp_join_septets(uint64_t word)
{
    word &= 0x7f7f7f7f7f7f7f7fU;
    word -= (word >> 1) & 0x3f803f803f803f80U;
    word = (word & 0x00003fff00003fffU) | ((word >> 2) & 0x0fffc0000fffc000U);
    return (word & 0x0fffffff) | (word >> 32 << 28);
}
