/* More per-CPU primitives, as in block.h. */
#pragma once

#include "stream/core/block.h"

/* Fills each sixteen bytes with their ninth. */
TP_INLINE tp_bytes tp_bytes_spread_ninth(tp_bytes bytes) {
#if TP_VECTOR_BYTES == 64
    return (tp_bytes)_mm512_shuffle_epi8((__m512i)bytes, _mm512_set1_epi8(8));
#elif TP_VECTOR_BYTES == 32
    return (tp_bytes)_mm256_shuffle_epi8((__m256i)bytes, _mm256_set1_epi8(8));
#else
    return (tp_bytes){0} + bytes[8];
#endif
}

TP_INLINE tp_ints tp_ints_min(tp_ints a, tp_ints b) {
#if TP_VECTOR_BYTES == 64
    return (tp_ints)_mm512_min_epu32((__m512i)a, (__m512i)b);
#elif TP_VECTOR_BYTES == 32
    return (tp_ints)_mm256_min_epu32((__m256i)a, (__m256i)b);
#else
    return a ^ ((a ^ b) & (tp_ints)(b < a));
#endif
}

/* A bit for each int. */
TP_INLINE uint64_t tp_ints_equal(tp_ints a, tp_ints b) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
#elif TP_VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_ps((__m256)(a == b));
#else
    const tp_words bits = (tp_words)((tp_ints)(a == b) & (tp_ints){1, 2, 4, 8});
    const uint64_t both = bits[0] | bits[1];
    return (uint32_t)both | both >> 32;
#endif
}

/* In each sixteen bytes, the even or the odd ints: two of `a`, and then two of `b`. */
TP_INLINE tp_ints tp_ints_alternate(tp_ints a, tp_ints b, bool odd) {
#if TP_VECTOR_BYTES == 64
    return (tp_ints)(odd ? _mm512_shuffle_ps((__m512)a, (__m512)b, 0xDD)
                         : _mm512_shuffle_ps((__m512)a, (__m512)b, 0x88));
#elif TP_VECTOR_BYTES == 32
    return (tp_ints)(odd ? _mm256_shuffle_ps((__m256)a, (__m256)b, 0xDD)
                         : _mm256_shuffle_ps((__m256)a, (__m256)b, 0x88));
#else
    return odd ? __builtin_shufflevector(a, b, 1, 3, 5, 7)
               : __builtin_shufflevector(a, b, 0, 2, 4, 6);
#endif
}

/* Turns each square that sixteen bytes at one place of the four vectors make. */
TP_INLINE void tp_ints_transpose(tp_ints *four) {
    tp_ints half[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        half[i] = tp_ints_alternate(four[i % 2 * 2], four[i % 2 * 2 + 1], i / 2);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        four[i] = tp_ints_alternate(half[i % 2 * 2], half[i % 2 * 2 + 1], i / 2);
}

/* Entries of a table of sixteen. The numbers must be below that. */
TP_INLINE tp_bytes tp_bytes_look_up(const uint8_t *table, tp_bytes numbers) {
#if TP_VECTOR_BYTES == 64
    return (tp_bytes)_mm512_shuffle_epi8(
        _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table)), (__m512i)numbers);
#elif TP_VECTOR_BYTES == 32
    return (tp_bytes)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)), (__m256i)numbers);
#elif defined(__ARM_NEON) && !defined(__clang__)
    return __builtin_shuffle(tp_bytes_load((const char *)table), numbers);
#else
    /* Each step changes what differs from the entry before, and folds away if nothing does. */
    typedef int8_t signed_bytes __attribute__((vector_size(TP_VECTOR_BYTES)));
    tp_bytes found = (tp_bytes){0} + table[0];
#pragma GCC unroll 15
    for (int8_t i = 0; i < 15; i++)
        found ^= (tp_bytes)((signed_bytes)numbers > i) & (uint8_t)(table[i] ^ table[i + 1]);
    return found;
#endif
}
