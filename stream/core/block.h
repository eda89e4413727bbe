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
    __m512i packed = _mm512_maskz_compress_epi8(mask, numbers);
    for (int left = (int)tp_mask_count(mask);; left -= 16, out += 16) {
        const __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
        _mm512_storeu_si512(out, _mm512_add_epi32(wide, _mm512_set1_epi32((int)base)));
        if (left <= 16) return;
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

/* Multiplies the low 32 bits of each word. */
TP_INLINE tp_words tp_words_multiply(tp_words words, uint32_t factor) {
#if TP_VECTOR_BYTES == 64
    return (tp_words)_mm512_mul_epu32((__m512i)words, _mm512_set1_epi64(factor));
#elif TP_VECTOR_BYTES == 32
    return (tp_words)_mm256_mul_epu32((__m256i)words, _mm256_set1_epi64x(factor));
#else
    return (words & UINT32_MAX) * factor;
#endif
}
