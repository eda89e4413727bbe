#include "stream/core/decimal.h"

typedef unsigned __int128 u128;

enum { LIMBS = 4, HALVES_A_UNIT = 2 };
#define EIGHT_DIGITS UINT64_C(100000000)
#define UNITS_IN_ONE UINT64_C(1000000000000)
#define ZERO_CHARS UINT64_C(0x3030303030303030)

/* The digits of a number below 10^8 as the values of eight bytes, the first in the lowest. */
TP_INLINE uint64_t spread_digits(uint64_t number) {
    const uint64_t fours = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    const uint64_t twos = (fours - 100 * hundreds) << 16 | hundreds;
    const uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return (twos - 10 * tens) << 8 | tens;
}

TP_INLINE void put_digits(uint64_t digits, char *out) {
    const uint64_t chars = GUINT64_TO_LE(digits | ZERO_CHARS);
    memcpy(out, &chars, sizeof chars);
}

TP_INLINE size_t put_short_count(uint64_t count, char *out) {
    const uint64_t digits = spread_digits(count);
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    put_digits(digits >> 8 * zeros, out);
    return 8 - zeros;
}

size_t tp_count_format(uint64_t count, char *out) {
    if (G_LIKELY(count < EIGHT_DIGITS)) return put_short_count(count, out);
    const uint64_t upper = count / EIGHT_DIGITS;
    size_t size = put_short_count(upper < EIGHT_DIGITS ? upper : upper / EIGHT_DIGITS, out);
    if (upper >= EIGHT_DIGITS) {
        put_digits(spread_digits(upper % EIGHT_DIGITS), out + size);
        size += 8;
    }
    put_digits(spread_digits(count % EIGHT_DIGITS), out + size);
    return size + 8;
}

TP_INLINE size_t put_fraction(uint64_t units, char *out) {
    if (units == 0) return 0;
    const uint64_t head = spread_digits(units / 10000);
    out[0] = '.';
    put_digits(head, out + 1);
    if (units % 10000 == 0) return 9 - (size_t)__builtin_clzll(head) / 8;
    const uint64_t tail = spread_digits(units % 10000) >> 32;
    put_digits(tail, out + 9);
    return 17 - (size_t)__builtin_clzll(tail) / 8;
}

TP_INLINE size_t put_units(bool negative, uint64_t units, char *out) {
    out[0] = '-';
    size_t size = negative && units != 0;
    size += put_short_count(units / UNITS_IN_ONE, out + size);
    return size + put_fraction(units % UNITS_IN_ONE, out + size);
}

static tp_wide wide_of(u128 value) { return (tp_wide){{(uint64_t)value, (uint64_t)(value >> 64)}}; }
static bool is_negative(const tp_wide *value) { return (int64_t)value->limb[LIMBS - 1] < 0; }
static bool fits_128(const tp_wide *value) { return (value->limb[2] | value->limb[3]) == 0; }
static bool fits_64(const tp_wide *value) { return fits_128(value) && value->limb[1] == 0; }

static tp_wide widen(const tp_sum *sum) {
    return (tp_wide){{sum->limb[0], sum->limb[1], sum->limb[2], -(sum->limb[2] >> 63)}};
}

static tp_wide negated(tp_wide value) {
    for (int i = 0; i < LIMBS; i++) value.limb[i] = ~value.limb[i];
    tp_wide_merge(&value, &(tp_wide){{1}});
    return value;
}

static tp_wide doubled(tp_wide value) {
    tp_wide twice = value;
    tp_wide_merge(&twice, &value);
    return twice;
}

static int compare(const tp_wide *a, const tp_wide *b) {
    for (int i = LIMBS - 1; i >= 0; i--)
        if (a->limb[i] != b->limb[i]) return a->limb[i] < b->limb[i] ? -1 : 1;
    return 0;
}

/* Both divisions leave the quotient in `value` and return the remainder. */
static uint64_t divide_by_limb(tp_wide *value, uint64_t divisor) {
    uint64_t rest = 0;
    for (int i = fits_128(value) ? 1 : LIMBS - 1; i >= 0; i--) {
        const u128 part = (u128)rest << 64 | value->limb[i];
        value->limb[i] = (uint64_t)(part / divisor);
        rest = (uint64_t)part - value->limb[i] * divisor;
    }
    return rest;
}

static tp_wide divide(tp_wide *value, const tp_wide *divisor) {
    if (fits_64(divisor)) return wide_of(divide_by_limb(value, divisor->limb[0]));
    const tp_wide less = negated(*divisor);
    tp_wide rest = {0};
    for (int bit = 0; bit < 64 * LIMBS; bit++) {
        rest = doubled(rest);
        rest.limb[0] |= is_negative(value);
        *value = doubled(*value);
        if (compare(&rest, divisor) < 0) continue;
        tp_wide_merge(&rest, &less);
        value->limb[0] |= 1;
    }
    return rest;
}

static size_t put_wide_units(bool negative, tp_wide units, char *out) {
    if (fits_64(&units)) return put_units(negative, units.limb[0], out);
    const uint64_t fraction = divide_by_limb(&units, UNITS_IN_ONE);
    uint64_t groups[2 * LIMBS];
    size_t group_count = 0;
    while (!fits_64(&units)) groups[group_count++] = divide_by_limb(&units, EIGHT_DIGITS);
    out[0] = '-';
    size_t size = negative + tp_count_format(units.limb[0], out + negative);
    for (; group_count > 0; size += 8) put_digits(spread_digits(groups[--group_count]), out + size);
    return size + put_fraction(fraction, out + size);
}

TP_INLINE size_t put_narrow_ratio(bool negative, u128 value, u128 divisor, char *out) {
    const u128 units = tp_round_ratio(value, divisor);
    return units >> 64 == 0 ? put_units(negative, (uint64_t)units, out)
                            : put_wide_units(negative, wide_of(units), out);
}

/* The ratio counts units of the last place. */
TP_INLINE size_t put_ratio(tp_wide value, tp_wide divisor, char *out) {
    const bool negative = is_negative(&value) != is_negative(&divisor);
    if (is_negative(&value)) value = negated(value);
    if (is_negative(&divisor)) divisor = negated(divisor);
    if (G_LIKELY(fits_128(&value) && fits_128(&divisor)))
        return put_narrow_ratio(negative, tp_limbs_join(value.limb), tp_limbs_join(divisor.limb),
                                out);
    tp_wide twice_rest = doubled(divide(&value, &divisor));
    twice_rest.limb[0] |= value.limb[0] & 1;
    if (compare(&twice_rest, &divisor) > 0) tp_wide_merge(&value, &(tp_wide){{1}});
    return put_wide_units(negative, value, out);
}

static u128 magnitude(tp_decimal value) { return value < 0 ? -(u128)value : (u128)value; }

size_t tp_decimal_format(tp_decimal value, char *out) {
    return put_narrow_ratio(value < 0, magnitude(value), HALVES_A_UNIT, out);
}

size_t tp_mean_format(const tp_sum *sum, uint64_t count, char *out) {
    return put_ratio(widen(sum), wide_of((u128)count * HALVES_A_UNIT), out);
}

size_t tp_products_format(const tp_wide *products, char *out) {
    return put_ratio(*products, wide_of((u128)TP_DECIMAL_ONE * HALVES_A_UNIT), out);
}

size_t tp_weighted_mean_format(const tp_wide *products, const tp_sum *weights, char *out) {
    return put_ratio(*products, doubled(widen(weights)), out);
}

tp_wide tp_wide_product(tp_decimal a, tp_decimal b) {
    const tp_wide left = wide_of(magnitude(a)), right = wide_of(magnitude(b));
    tp_wide product = {0};
    for (int i = 0; i < 2; i++) {
        u128 carry = 0;
        for (int j = 0; j < 2; j++, carry >>= 64) {
            carry += (u128)left.limb[i] * right.limb[j] + product.limb[i + j];
            product.limb[i + j] = (uint64_t)carry;
        }
        product.limb[i + 2] = (uint64_t)carry;
    }
    return (a < 0) != (b < 0) ? negated(product) : product;
}
