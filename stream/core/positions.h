/* Listing the set bits of many masks. For *_kernel.c files. */
#pragma once

#include "stream/core/words.h"

#if TP_VECTOR_BYTES == 32
/* AVX2 cannot compress bytes, and a bit at a time is slow. So each half of a mask gets a lane, and
 * gives up eight bits a round. */
enum { TP_GROUP_MASKS = 4, TP_MOST_GROUPS = 8, TP_MOST_ROUNDS = 4, TP_FLOAT_BIAS = 127 };

/* Eight bytes for each half, of the halves 0 1 4 5 2 3 6 7. */
typedef struct tp_round {
    tp_ints vectors[2];
} tp_round;

/* Takes the four lowest bits out of each int. A power of two, as a float, is only its exponent, so
 * each byte is a bit's number plus the bias. Those after an int's last bit mean nothing. */
TP_INLINE tp_ints tp_ints_take_bits(tp_ints *ints) {
    typedef int32_t signed_ints __attribute__((vector_size(TP_VECTOR_BYTES)));
    typedef float floats __attribute__((vector_size(TP_VECTOR_BYTES)));
    tp_ints found = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const tp_ints rest = *ints & (*ints - 1);
        const tp_ints power =
            (tp_ints) __builtin_convertvector((signed_ints)(*ints ^ rest), floats);
        found |= i < 3 ? power >> (23 - 8 * i) : power + power;
        *ints = rest;
    }
    return found;
}

/* Returns whether any bits are `left`. */
TP_INLINE bool tp_round_play(const void *masks, size_t groups, tp_ints *left, tp_round *round) {
    tp_ints any = {0};
    for (size_t i = 0; i < groups; i++) {
        tp_ints bits = (tp_ints)tp_bytes_load((const char *)masks + i * sizeof bits);
        const tp_ints first = tp_ints_take_bits(&bits), second = tp_ints_take_bits(&bits);
        round[i].vectors[0] = __builtin_shufflevector(first, second, 0, 8, 1, 9, 4, 12, 5, 13);
        round[i].vectors[1] = __builtin_shufflevector(first, second, 2, 10, 3, 11, 6, 14, 7, 15);
        any |= left[i] = bits;
    }
    return !tp_near_is_zero((tp_near)any);
}

TP_INLINE uint32_t *tp_rounds_list(tp_round (*rounds)[TP_MOST_GROUPS], size_t round_count,
                                   const uint64_t *masks, size_t groups, uint32_t base,
                                   uint32_t *out) {
    tp_ints bases = (tp_ints){0} + (base - TP_FLOAT_BIAS);
    for (size_t i = 0; i < groups; i++, masks += TP_GROUP_MASKS) {
#pragma GCC unroll 8
        for (size_t half = 0; half < 8; half++, bases += 32) {
            const size_t place = (half & 1) | (half & 2) << 1 | (half & 4) >> 1;
            for (size_t round = 0; round < round_count; round++) {
                const tp_ints found = bases + tp_ints_widen((char *)&rounds[round][i] + 8 * place);
                memcpy(out + 8 * round, &found, sizeof found);
            }
            uint32_t bits;
            memcpy(&bits, (const char *)masks + half * sizeof bits, sizeof bits);
            out += tp_mask_count(bits);
            __asm__("" : "+x"(bases)); /* Or all eight are worked out ahead, and spill. */
        }
    }
    return out;
}

TP_INLINE uint32_t *tp_groups_positions(const uint64_t *masks, size_t groups, uint32_t base,
                                        uint32_t *out) {
    tp_round rounds[TP_MOST_ROUNDS][TP_MOST_GROUPS];
    tp_ints left[TP_MOST_GROUPS];
    if (!tp_round_play(masks, groups, left, rounds[0]))
        return tp_rounds_list(rounds, 1, masks, groups, base, out);
    if (!tp_round_play(left, groups, left, rounds[1]))
        return tp_rounds_list(rounds, 2, masks, groups, base, out);
    for (size_t i = 2; i < TP_MOST_ROUNDS; i++) tp_round_play(left, groups, left, rounds[i]);
    return tp_rounds_list(rounds, TP_MOST_ROUNDS, masks, groups, base, out);
}
#endif

/* As tp_mask_positions, for the masks of blocks that follow one another. Returns the list's end. */
TP_INLINE uint32_t *tp_masks_positions(const uint64_t *masks, size_t count, int usual,
                                       uint32_t base, uint32_t *out) {
    const uint64_t *const end = masks + count;
#if TP_VECTOR_BYTES == 32
    for (size_t groups; (groups = MIN((size_t)(end - masks) / TP_GROUP_MASKS, TP_MOST_GROUPS));) {
        out = tp_groups_positions(masks, groups, base, out);
        masks += groups * TP_GROUP_MASKS;
        base += (uint32_t)groups * TP_GROUP_MASKS * TP_BLOCK_BYTES;
    }
#endif
    for (; masks < end; masks++, base += TP_BLOCK_BYTES) {
        const uint64_t mask = *masks;
        tp_mask_positions(mask, usual, base, out);
        out += tp_mask_count(mask);
    }
    return out;
}
