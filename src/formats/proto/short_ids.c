// SPDX-License-Identifier: Apache-2.0
// short_ids.c - decodes the varint at each of eight bytes at once with AVX2, and keeps those that truly start one.
#include "formats/proto/short_ids.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <pthread.h>
#include <sys/platform/x86.h>

#include "base/sort.h"

enum { STEP = 8, MOST_ID = (1 << 28) - 1 };

// For each set of lanes, their numbers, and then the first of them again.
static uint8_t lanes_of_set[1 << STEP][STEP];

static void list_lanes(void)
{
    for (unsigned set = 1; set < TP_COUNT_OF(lanes_of_set); set++)
        for (unsigned i = 0, left = set; i < STEP; i++, left &= left - 1)
            lanes_of_set[set][i] = (uint8_t)__builtin_ctz(left ? left : set);
}

// Each lane holds four bytes. Gives the varint that they start, less one; all ones if it does not end there.
__attribute__((target("avx2"))) static inline __m256i decode_lanes(__m256i words)
{
    const __m256i ones = _mm256_set1_epi8(-1), payload = _mm256_set1_epi8(0x7f);
    __m256i ends = _mm256_xor_si256(_mm256_or_si256(words, payload), ones);
    words = _mm256_and_si256(_mm256_and_si256(words, payload), _mm256_xor_si256(ends, _mm256_add_epi32(ends, ones)));
    __m256i halves = _mm256_maddubs_epi16(_mm256_set1_epi16((short)(128 << 8 | 1)), words);
    __m256i ids = _mm256_madd_epi16(halves, _mm256_set1_epi32(128 * 128 << 16 | 1));
    return _mm256_or_si256(_mm256_add_epi32(ids, ones), _mm256_cmpeq_epi32(ends, _mm256_setzero_si256()));
}

__attribute__((target("avx2"))) static uint32_t *decode_with_avx2(tp_bytes packed, size_t highest, uint32_t *out)
{
    if (!packed.size || !highest || packed.data[packed.size - 1] & 0x80)
        return NULL;
    const __m256i words_at_each_byte = _mm256_setr_epi32(0x03020100, 0x04030201, 0x05040302, 0x06050403, 0x07060504,
                                                         0x08070605, 0x09080706, 0x0a090807);
    const __m256i last = _mm256_set1_epi32((int)TP_MIN(highest, MOST_ID) - 1);
    __m256i largest = last;
    unsigned follows_an_end = 1;
    for (size_t at = 0; at < packed.size; at += STEP) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(packed.data + at));
        unsigned starts = ~(unsigned)_mm_movemask_epi8(bytes) << 1 | follows_an_end;
        follows_an_end = starts >> STEP & 1;
        starts &= (1U << TP_MIN(packed.size - at, STEP)) - 1;
        __m256i ids = decode_lanes(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytes), words_at_each_byte));
        __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)lanes_of_set[starts]));
        ids = _mm256_permutevar8x32_epi32(ids, lanes);
        largest = _mm256_max_epu32(largest, ids);
        _mm256_storeu_si256((__m256i *)out, ids);
        out += __builtin_popcount(starts);
    }
    return _mm256_movemask_epi8(_mm256_cmpeq_epi32(largest, last)) == -1 ? out : NULL;
}

tp_short_ids_decoder *tp_find_short_ids_decoder(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_lanes);
    // The C library knows already. Asking the processor again is slow in a virtual machine.
    return CPU_FEATURE_ACTIVE(AVX2) ? decode_with_avx2 : NULL;
}
#else
tp_short_ids_decoder *tp_find_short_ids_decoder(void)
{
    return NULL;
}
#endif
