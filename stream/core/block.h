/* The per-CPU primitives that kernels are written over, and the only home of intrinsics. Include it
 * in *_kernel.c files. Arithmetic and comparisons on the vector types are the compiler's own. */
#pragma once

#include "stream/core/kernel.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#if defined(__AVX512VBMI2__)
#define TP_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define TP_VECTOR_BYTES 32
#else
#define TP_VECTOR_BYTES 16
#endif

/* A block is 64 bytes; a mask has a bit for each, the first byte's lowest. */
enum { TP_BLOCK_BYTES = 64 };

typedef uint8_t tp_bytes __attribute__((vector_size(TP_VECTOR_BYTES)));
typedef uint16_t tp_shorts __attribute__((vector_size(TP_VECTOR_BYTES)));
typedef uint32_t tp_ints __attribute__((vector_size(TP_VECTOR_BYTES)));
typedef uint64_t tp_words __attribute__((vector_size(TP_VECTOR_BYTES)));

TP_INLINE tp_bytes tp_bytes_load(const char *text) {
    tp_bytes bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

/* The top bit of each byte. */
TP_INLINE uint64_t tp_bytes_mask(tp_bytes bytes) {
#if TP_VECTOR_BYTES == 64
    return _mm512_movepi8_mask((__m512i)bytes);
#elif TP_VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_epi8((__m256i)bytes);
#else
    const tp_words tops = (tp_words)bytes & 0x8080808080808080;
    const uint64_t gather = 0x0002040810204081;
    return (tops[0] * gather) >> 56 | (tops[1] * gather) >> 56 << 8;
#endif
}

/* Which bytes of a vector equal `byte`. */
TP_INLINE uint64_t tp_bytes_match(tp_bytes bytes, char byte) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmpeq_epi8_mask((__m512i)bytes, _mm512_set1_epi8(byte));
#else
    return tp_bytes_mask((tp_bytes)(bytes == (uint8_t)byte));
#endif
}

/* Which bytes of the block at `text` equal `byte`. */
TP_INLINE uint64_t tp_block_match(const char *text, char byte) {
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES)
        mask |= tp_bytes_match(tp_bytes_load(text + at), byte) << at;
    return mask;
}

/* Which bytes of a vector are `least` or more. */
TP_INLINE uint64_t tp_bytes_at_least(tp_bytes bytes, uint8_t least) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmpge_epu8_mask((__m512i)bytes, _mm512_set1_epi8((char)least));
#else
    return tp_bytes_mask((tp_bytes)(bytes >= least));
#endif
}

/* Which bytes of a block are below `limit` or outside ASCII. */
TP_INLINE uint64_t tp_block_below(const char *text, int8_t limit) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmplt_epi8_mask((__m512i)tp_bytes_load(text), _mm512_set1_epi8(limit));
#else
    typedef int8_t signed_bytes __attribute__((vector_size(TP_VECTOR_BYTES)));
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES)
        mask |= tp_bytes_mask((tp_bytes)((signed_bytes)tp_bytes_load(text + at) < limit)) << at;
    return mask;
#endif
}

/* A block's vectors, combined by OR. */
TP_INLINE tp_bytes tp_block_union(const char *text) {
    tp_bytes all = {0};
#pragma GCC unroll 4
    for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES) all |= tp_bytes_load(text + at);
    return all;
}

/* A vector for finding something near, where the wait for the answer counts more than width. */
#define TP_NEAR_BYTES (TP_VECTOR_BYTES < 32 ? 16 : 32)
typedef int8_t tp_near __attribute__((vector_size(TP_NEAR_BYTES)));

TP_INLINE tp_near tp_near_load(const char *text) {
    tp_near bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

TP_INLINE uint32_t tp_near_mask(tp_near bytes) {
#if TP_NEAR_BYTES == 32
    return (uint32_t)_mm256_movemask_epi8((__m256i)bytes);
#else
    return (uint32_t)tp_bytes_mask((tp_bytes)bytes);
#endif
}

/* Bit n is the parity of bits 0 to n. */
TP_INLINE uint64_t tp_mask_parity(uint64_t mask) {
#if defined(__PCLMUL__)
    const __m128i wide = _mm_cvtsi64_si128((int64_t)mask);
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(wide, _mm_set1_epi8(-1), 0));
#else
    for (int shift = 1; shift < 64; shift *= 2) mask ^= mask << shift;
    return mask;
#endif
}

/* The number of the lowest set bit; 64 if there is none. */
TP_INLINE unsigned tp_mask_first(uint64_t mask) {
#if defined(__BMI__)
    return (unsigned)_tzcnt_u64(mask);
#else
    return mask != 0 ? (unsigned)__builtin_ctzll(mask) : 64;
#endif
}

TP_INLINE unsigned tp_mask_count(uint64_t mask) { return (unsigned)__builtin_popcountll(mask); }

/* Writes `base` plus the number of each set bit. May write up to 72 entries in all. */
TP_INLINE void tp_mask_positions(uint64_t mask, uint32_t base, uint32_t *out) {
#if TP_VECTOR_BYTES == 64
    const __m512i numbers = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    /* On Zen, the form that zeroes waits for whatever its register held. */
    __m512i packed = _mm512_mask_compress_epi8(numbers, mask, numbers);
    for (int left = (int)tp_mask_count(mask);; left -= 16, out += 16) {
        const __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
        _mm512_storeu_si512(out, _mm512_add_epi32(wide, _mm512_set1_epi32((int)base)));
        if (G_LIKELY(left <= 16)) return;
        packed = _mm512_alignr_epi32(packed, packed, 4);
    }
#else
    /* Twelve at once cover most blocks without a branch that depends on the data. */
    do {
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++, mask &= mask - 1) {
            uint32_t position = base + tp_mask_first(mask);
            __asm__("" : "+r"(position)); /* Plain stores beat what the vectoriser makes of this. */
            *out++ = position;
        }
    } while (mask != 0);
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

/* The sum of each word's bytes, which must be below 256. */
TP_INLINE tp_words tp_words_sum_bytes(tp_words words) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_sad_epu8((__m512i)words, _mm512_setzero_si512());
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_sad_epu8((__m256i)words, _mm256_setzero_si256());
#else
    return words * 0x0101010101010101 >> 56;
#endif
}

/* Entries of a table of sixteen, by the low four bits of each word. */
TP_INLINE tp_words tp_words_look_up(const uint64_t *table, tp_words numbers) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_permutex2var_epi64(_mm512_loadu_si512(table), (__m512i)numbers,
                                               _mm512_loadu_si512(table + 8));
#else
    for (int lane = 0; lane < TP_VECTOR_BYTES / 8; lane++)
        numbers[lane] = table[numbers[lane] & 15];
    return numbers;
#endif
}
