/* The per-CPU primitives on vectors of 64-bit words and 32-bit ints. See block.h. */
#pragma once

#include "stream/core/block.h"

/* Each word's forerunner; that of the first is the last of `before`. */
TP_INLINE tp_words tp_words_earlier(tp_words words, tp_words before) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_alignr_epi64((__m512i)words, (__m512i)before, 7);
#elif TP_VECTOR_BYTES == 32
    return __builtin_shufflevector(before, words, 3, 4, 5, 6);
#else
    return __builtin_shufflevector(before, words, 1, 2);
#endif
}

/* Shifts each word up by one, and brings in the top bit of the one in `from`. */
TP_INLINE tp_words tp_words_shift_in(tp_words words, tp_words from) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_shldi_epi64((__m512i)words, (__m512i)from, 1);
#else
    return (words + words) | from >> 63;
#endif
}

/* A bit for each word. */
TP_INLINE uint64_t tp_words_equal(tp_words a, tp_words b) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmpeq_epi64_mask((__m512i)a, (__m512i)b);
#elif TP_VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_pd((__m256d)(a == b));
#else
    return (uint64_t)(a[0] == b[0]) | (uint64_t)(a[1] == b[1]) << 1;
#endif
}

/* A word from each of the places. */
TP_INLINE tp_words tp_words_load_each(const void *const *places) {
#define TP_WORD_AT(lane) tp_load64(places[lane])
#if TP_VECTOR_BYTES == 64
    return (tp_words){TP_WORD_AT(0), TP_WORD_AT(1), TP_WORD_AT(2), TP_WORD_AT(3),
                      TP_WORD_AT(4), TP_WORD_AT(5), TP_WORD_AT(6), TP_WORD_AT(7)};
#elif TP_VECTOR_BYTES == 32
    /* A load can fill all lanes at no cost, and blending is quicker than inserting. */
#define TP_SPREAD(lane) _mm256_set1_epi64x((int64_t)TP_WORD_AT(lane))
    return (tp_words)_mm256_blend_epi32(_mm256_blend_epi32(TP_SPREAD(0), TP_SPREAD(1), 0x0C),
                                        _mm256_blend_epi32(TP_SPREAD(2), TP_SPREAD(3), 0xC0), 0xF0);
#else
    return (tp_words){TP_WORD_AT(0), TP_WORD_AT(1)};
#endif
}

/* Two words from each of the places. */
TP_INLINE tp_words tp_words_load_pairs(const void *const *places) {
#if TP_VECTOR_BYTES == 64
    __m512i words = _mm512_castsi128_si512(_mm_loadu_si128(places[0]));
    words = _mm512_inserti32x4(words, _mm_loadu_si128(places[1]), 1);
    words = _mm512_inserti32x4(words, _mm_loadu_si128(places[2]), 2);
    return (tp_words)_mm512_inserti32x4(words, _mm_loadu_si128(places[3]), 3);
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_loadu2_m128i(places[1], places[0]);
#else
    return (tp_words)tp_bytes_load(places[0]);
#endif
}

/* A word of each number. */
TP_INLINE tp_words tp_words_widen(const uint32_t *numbers) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)numbers));
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)numbers));
#else
    return (tp_words){numbers[0], numbers[1]};
#endif
}

#if TP_VECTOR_BYTES == 32
/* An int of each byte. */
TP_INLINE tp_ints tp_ints_widen(const char *bytes) {
    return (tp_ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)bytes));
}
#endif

/* Gives 0 for 64 bits or more. */
TP_INLINE tp_words tp_words_shift_up(tp_words words, tp_words bits) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_sllv_epi64((__m512i)words, (__m512i)bits);
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_sllv_epi64((__m256i)words, (__m256i)bits);
#else
    return words << (bits & 63) & (tp_words)(bits < 64);
#endif
}

/* Gives 0 for 64 bits or more. */
TP_INLINE tp_words tp_words_shift_down(tp_words words, tp_words bits) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_srlv_epi64((__m512i)words, (__m512i)bits);
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_srlv_epi64((__m256i)words, (__m256i)bits);
#else
    return words >> (bits & 63) & (tp_words)(bits < 64);
#endif
}

/* Not 0 in each byte that is above its limit, both taken as unsigned. */
TP_INLINE tp_words tp_words_excess(tp_words bytes, tp_words limits) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_subs_epu8((__m512i)bytes, (__m512i)limits);
#else
    return (tp_words)tp_near_excess((tp_near)bytes, (tp_near)limits);
#endif
}

/* Multiplies the low 32 bits of each pair of words. */
TP_INLINE tp_words tp_words_multiply_halves(tp_words a, tp_words b) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

TP_INLINE tp_words tp_words_multiply(tp_words words, uint32_t factor) {
    return tp_words_multiply_halves(words, (tp_words){0} + factor);
}

/* In each half of a word, the sum of its digits, each times its byte of `by_byte` and its pair's
 * short of `by_pair`. */
TP_INLINE tp_words tp_words_weigh(tp_words digits, uint64_t by_byte, uint64_t by_pair) {
    const tp_words bytes = (tp_words){0} + by_byte, pairs = (tp_words){0} + by_pair;
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_madd_epi16(_mm512_maddubs_epi16((__m512i)digits, (__m512i)bytes),
                                       (__m512i)pairs);
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_madd_epi16(_mm256_maddubs_epi16((__m256i)digits, (__m256i)bytes),
                                       (__m256i)pairs);
#else
    const tp_ints twos = (tp_ints)(((tp_shorts)digits & 0xFF) * ((tp_shorts)bytes & 0xFF) +
                                   ((tp_shorts)digits >> 8) * ((tp_shorts)bytes >> 8));
    return (tp_words)((twos & 0xFFFF) * ((tp_ints)pairs & 0xFFFF) +
                      (twos >> 16) * ((tp_ints)pairs >> 16));
#endif
}

/* The number that each word's eight bytes make as decimal digits, the first the highest. */
TP_INLINE tp_words tp_words_digits(tp_words digits) {
    const tp_words fours = tp_words_weigh(digits, 0x010A010A010A010A, 0x0001006400010064);
    return tp_words_multiply(fours, 10000) + (fours >> 32);
}

/* The sum of each word's bytes. */
TP_INLINE tp_words tp_words_sum_bytes(tp_words words) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_sad_epu8((__m512i)words, _mm512_setzero_si512());
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_sad_epu8((__m256i)words, _mm256_setzero_si256());
#else
    const tp_shorts pairs = ((tp_shorts)words & 0xFF) + ((tp_shorts)words >> 8);
    const tp_words fours = (tp_words)pairs + ((tp_words)pairs >> 16);
    return (fours + (fours >> 32)) & 0xFFFF;
#endif
}

TP_INLINE uint64_t tp_bytes_sum(tp_bytes bytes) {
    const tp_words sums = tp_words_sum_bytes((tp_words)bytes);
    uint64_t sum = 0;
    for (int lane = 0; lane < TP_VECTOR_BYTES / 8; lane++) sum += sums[lane];
    return sum;
}

/* Entries of a table of sixteen, by the low four bits of each word. */
TP_INLINE tp_words tp_words_look_up(const uint64_t *table, const tp_words *numbers) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_permutex2var_epi64(_mm512_loadu_si512(table), (__m512i)*numbers,
                                               _mm512_loadu_si512(table + 8));
#else
    const void *entries[TP_VECTOR_BYTES / 8];
#pragma GCC unroll 4
    for (size_t lane = 0; lane < G_N_ELEMENTS(entries); lane++)
        entries[lane] = &table[((const uint8_t *)numbers)[8 * lane] & 15];
    return tp_words_load_each(entries);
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
