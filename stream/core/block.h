/* The per-CPU primitives on bytes and masks that kernels are written over. This and words.h are the
 * only homes of intrinsics, and are for *_kernel.c files. Arithmetic and comparisons on the vector
 * types are the compiler's own. */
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

/* Says yes or no of each byte of a vector, in the form that is quickest to combine with & | ~. */
#if TP_VECTOR_BYTES == 64
typedef __mmask64 tp_flags;
#else
typedef int8_t tp_flags __attribute__((vector_size(TP_VECTOR_BYTES)));
#endif

TP_INLINE tp_flags tp_flags_equal(tp_bytes bytes, char byte) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmpeq_epi8_mask((__m512i)bytes, _mm512_set1_epi8(byte));
#else
    return (tp_flags)(bytes == (uint8_t)byte);
#endif
}

/* Below `limit`, or outside ASCII. */
TP_INLINE tp_flags tp_flags_below(tp_bytes bytes, int8_t limit) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmplt_epi8_mask((__m512i)bytes, _mm512_set1_epi8(limit));
#elif TP_VECTOR_BYTES == 32
    __m256i limits = _mm256_set1_epi8(limit);
    __asm__("" : "+x"(limits)); /* The compiler takes two steps to compare with a constant. */
    return (tp_flags)_mm256_cmpgt_epi8(limits, (__m256i)bytes);
#else
    return (tp_flags)((tp_flags)bytes < limit);
#endif
}

TP_INLINE uint64_t tp_flags_mask(tp_flags flags) {
#if TP_VECTOR_BYTES == 64
    return flags;
#else
    return tp_bytes_mask((tp_bytes)flags);
#endif
}

/* Adds 1 to each byte that is flagged. */
TP_INLINE tp_bytes tp_flags_tally(tp_bytes counts, tp_flags flags) {
#if TP_VECTOR_BYTES == 64
    return (tp_bytes)_mm512_mask_sub_epi8((__m512i)counts, flags, (__m512i)counts,
                                          _mm512_set1_epi8(-1));
#else
    return counts - (tp_bytes)flags;
#endif
}

/* Which bytes of a vector equal `byte`. */
TP_INLINE uint64_t tp_bytes_match(tp_bytes bytes, char byte) {
    return tp_flags_mask(tp_flags_equal(bytes, byte));
}

/* Which bytes of the block at `text` equal `byte`. */
TP_INLINE uint64_t tp_block_match(const char *text, char byte) {
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES)
        mask |= tp_bytes_match(tp_bytes_load(text + at), byte) << at;
    return mask;
}

/* Which bytes of the block at `text` equal one of two. */
TP_INLINE uint64_t tp_block_either(const char *text, char one, char other) {
#if TP_VECTOR_BYTES == 64
    __mmask64 mask = tp_block_match(text, other);
    /* The compiler would move both masks to other registers, and the result back. */
    __asm__("korq %1, %0, %0" : "+k"(mask) : "k"((__mmask64)tp_block_match(text, one)));
    return mask;
#else
    return tp_block_match(text, one) | tp_block_match(text, other);
#endif
}

/* Which bytes of a vector are `least` or more. */
TP_INLINE uint64_t tp_bytes_at_least(tp_bytes bytes, uint8_t least) {
#if TP_VECTOR_BYTES == 64
    return _mm512_cmpge_epu8_mask((__m512i)bytes, _mm512_set1_epi8((char)least));
#else
    return tp_bytes_mask((tp_bytes)(bytes >= least));
#endif
}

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

/* Sorts ASCII bytes into kinds, a bit for each: those that one table of sixteen gives to a byte's
 * high four bits, and the other to its low four. */
TP_INLINE tp_bytes tp_bytes_kinds(tp_bytes bytes, const uint8_t *by_high, const uint8_t *by_low) {
    /* The wider vectors' look-up pays no heed to the upper bits of ASCII. */
    const tp_bytes low = TP_VECTOR_BYTES > 16 ? bytes : bytes & 15;
    return tp_bytes_look_up(by_high, bytes >> 4) & tp_bytes_look_up(by_low, low);
}

/* Which bytes of a vector have none of `bits`. */
TP_INLINE uint64_t tp_bytes_without(tp_bytes bytes, uint8_t bits) {
#if TP_VECTOR_BYTES == 64
    return _mm512_testn_epi8_mask((__m512i)bytes, _mm512_set1_epi8((char)bits));
#else
    return tp_bytes_match(bytes & bits, 0);
#endif
}

/* Which bytes of a block are below `limit` or outside ASCII. */
TP_INLINE uint64_t tp_block_below(const char *text, int8_t limit) {
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES)
        mask |= tp_flags_mask(tp_flags_below(tp_bytes_load(text + at), limit)) << at;
    return mask;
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

/* How far each byte is above its limit, both taken as unsigned; 0 if it is not. */
TP_INLINE tp_near tp_near_excess(tp_near bytes, tp_near limits) {
#if TP_NEAR_BYTES == 32
    return (tp_near)_mm256_subs_epu8((__m256i)bytes, (__m256i)limits);
#else
    return (tp_near)((tp_bytes)bytes > (tp_bytes)limits);
#endif
}

TP_INLINE bool tp_near_is_zero(tp_near bytes) {
#if TP_NEAR_BYTES == 32
    return _mm256_testz_si256((__m256i)bytes, (__m256i)bytes) != 0;
#else
    return (((tp_words)bytes)[0] | ((tp_words)bytes)[1]) == 0;
#endif
}

/* a - b, wrapping. */
TP_INLINE tp_near tp_near_subtract(tp_near a, tp_near b) {
    typedef uint8_t unsigned_near __attribute__((vector_size(TP_NEAR_BYTES)));
    return (tp_near)((unsigned_near)a - (unsigned_near)b);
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

/* Writes `base` plus the number of each set bit. May write up to 72 entries in all. `usual`, 8 or
 * 12, is how many are done at once: enough for most blocks to need no branch on the data. */
TP_INLINE void tp_mask_positions(uint64_t mask, int usual, uint32_t base, uint32_t *out) {
#if TP_VECTOR_BYTES == 64
    (void)usual;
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
    do {
#pragma GCC unroll 12
        for (int i = 0; i < usual; i++, mask &= mask - 1) {
            *out++ = base + tp_mask_first(mask);
            __asm__("" : "+m"(out[-1])); /* Plain stores beat what the vectoriser makes of this. */
        }
    } while (mask != 0);
#endif
}
