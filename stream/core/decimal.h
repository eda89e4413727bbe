/* Exact numbers. The unit is half of 10^-12, so that the middle of a bid and an ask is exact too.
 * Values that were read are even and below 10^15. */
#pragma once

#include "stream/core/base.h"

typedef __int128 tp_decimal;

#define TP_DECIMAL_ONE INT64_C(2000000000000)
/* No price, or no size. Less than every number. */
#define TP_NO_VALUE ((tp_decimal)((unsigned __int128)1 << 127))

enum { TP_DECIMAL_PLACES = 12, TP_DECIMAL_CHARS = 96 };

/* Whether it can have been read. For what is loaded. */
TP_INLINE bool tp_decimal_is_sound(tp_decimal value) {
    const tp_decimal limit = (tp_decimal)1000000000000000 * TP_DECIMAL_ONE;
    return value > -limit && value < limit;
}

/* Writes `value`, rounded half to even at 12 places, without trailing zeros or a terminator.
 * `out` has room for TP_DECIMAL_CHARS. Returns the length. */
size_t tp_decimal_format(tp_decimal value, char *out);
/* The same for a count, with room for 24 characters. */
size_t tp_count_format(uint64_t count, char *out);

/* Signed integers, least limb first, wide enough that no sum of decimals (tp_sum) or of products
 * of two (tp_wide) wraps. Both start zeroed. */
typedef struct tp_sum {
    uint64_t limb[3];
} tp_sum;

typedef struct tp_wide {
    uint64_t limb[4];
} tp_wide;

/* Two limbs as one number. Put together from halves, it would take a detour through the stack. */
typedef unsigned __int128 __attribute__((aligned(8), may_alias)) tp_limb_pair;
static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "the least limb comes first");

TP_INLINE unsigned __int128 tp_limbs_join(const uint64_t *limb) {
    return *(const tp_limb_pair *)limb;
}

/* Adds to two limbs, and returns the carry. */
TP_INLINE bool tp_limbs_add(uint64_t *limb, unsigned __int128 value) {
    unsigned __int128 total;
    const bool carry = __builtin_add_overflow(tp_limbs_join(limb), value, &total);
    *(tp_limb_pair *)limb = total;
    return carry;
}

TP_INLINE void tp_sum_add(tp_sum *sum, tp_decimal value) {
    sum->limb[2] += (uint64_t)tp_limbs_add(sum->limb, (unsigned __int128)value) - (value < 0);
}

TP_INLINE void tp_sum_merge(tp_sum *sum, const tp_sum *more) {
    sum->limb[2] += more->limb[2] + tp_limbs_add(sum->limb, tp_limbs_join(more->limb));
}

TP_INLINE void tp_wide_merge(tp_wide *sum, const tp_wide *more) {
    const bool carry = tp_limbs_add(sum->limb, tp_limbs_join(more->limb));
    tp_limbs_add(sum->limb + 2, tp_limbs_join(more->limb + 2) + carry);
}

tp_wide tp_wide_product(tp_decimal a, tp_decimal b);

/* Most numbers are positive and fit one limb, and their sums seldom reach a third. */
TP_INLINE void tp_sum_add_small(tp_sum *sum, uint64_t value) {
    if (G_UNLIKELY(tp_limbs_add(sum->limb, value))) sum->limb[2]++;
}

TP_INLINE void tp_wide_add_small_product(tp_wide *sum, uint64_t a, uint64_t b) {
    if (G_UNLIKELY(tp_limbs_add(sum->limb, (unsigned __int128)a * b)))
        tp_limbs_add(sum->limb + 2, 1);
}

/* Rounds half to even. */
TP_INLINE unsigned __int128 tp_round_ratio(unsigned __int128 value, unsigned __int128 divisor) {
    if (G_UNLIKELY(divisor >> 64 != 0)) {
        const unsigned __int128 quotient = value / divisor, rest = value - quotient * divisor;
        return quotient + (rest + (quotient & 1) > divisor - rest);
    }
    /* In 64 bits, the compiler does not branch on the rounding. */
    const uint64_t narrow = (uint64_t)divisor;
    const unsigned __int128 quotient = value >> 64 == 0 ? (uint64_t)value / narrow : value / narrow;
    const uint64_t rest = (uint64_t)value - (uint64_t)quotient * narrow;
    return quotient + (rest + (uint64_t)(quotient & 1) > narrow - rest);
}

/* These write as tp_decimal_format does, rounding once. No divisor may be 0. */
size_t tp_mean_format(const tp_sum *sum, uint64_t count, char *out);
size_t tp_products_format(const tp_wide *products, char *out);
size_t tp_weighted_mean_format(const tp_wide *products, const tp_sum *weights, char *out);
