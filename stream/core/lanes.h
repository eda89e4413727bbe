/* Rows side by side, a word of each in the lanes of a vector. For *_kernel.c files. */
#pragma once

#include "stream/core/words.h"

enum { TP_LANES = TP_VECTOR_BYTES / 8 };

#define TP_SIGN_BIT (UINT64_C(1) << 63)

#if TP_VECTOR_BYTES == 64
#define TP_EACH_LANE(of) of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)
#elif TP_VECTOR_BYTES == 32
#define TP_EACH_LANE(of) of(0), of(1), of(2), of(3)
#else
#define TP_EACH_LANE(of) of(0), of(1)
#endif

/* The row that a lane holds of cells and other pairs of words, and the other way round. AVX2 is
 * slow to move words between the halves of a vector, so there the middle two trade places. */
#if TP_VECTOR_BYTES == 32
#define TP_ROW_OF(lane) ((lane) / 2 + (lane) % 2 * 2)
#else
#define TP_ROW_OF(lane) (lane)
#endif

/* From the order of rows to that of lanes, or back. */
TP_INLINE tp_words tp_words_reorder(tp_words words) {
    return __builtin_shufflevector(words, words, TP_EACH_LANE(TP_ROW_OF));
}

TP_INLINE tp_words tp_words_all(uint64_t value) { return (tp_words){0} + value; }
TP_INLINE tp_words tp_words_load(const void *from) { return (tp_words)tp_bytes_load(from); }
TP_INLINE void tp_words_store(void *to, tp_words words) { memcpy(to, &words, sizeof words); }

/* Whether the top bit of any byte is set. */
TP_INLINE bool tp_words_any(tp_words flags) { return tp_bytes_mask((tp_bytes)flags) != 0; }

TP_INLINE bool tp_words_none(tp_words words) {
#if TP_VECTOR_BYTES == TP_NEAR_BYTES
    return tp_near_is_zero((tp_near)words);
#else
    return tp_words_equal(words, (tp_words){0}) == (1 << TP_LANES) - 1;
#endif
}

/* All ones where a lane, taken as signed, is greater. */
TP_INLINE tp_words tp_words_above(tp_words a, tp_words b) {
    typedef int64_t signed_words __attribute__((vector_size(TP_VECTOR_BYTES)));
    return (tp_words)((signed_words)a > (signed_words)b);
}

TP_INLINE tp_words tp_words_pick(tp_words mask, tp_words yes, tp_words no) {
    return (mask & yes) | (~mask & no);
}

/* Ones in the first `count` bytes of each word, or in all. */
TP_INLINE tp_words tp_words_first_bytes(tp_words count) {
    return ~tp_words_shift_up(tp_words_all(UINT64_MAX), count * 8);
}

/* One multiplication beats the shifts that the compiler makes of a factor that it can see. */
TP_INLINE tp_shorts tp_shorts_times(tp_shorts shorts, uint16_t factor) {
    __asm__("" : "+r"(factor));
    return shorts * factor;
}

/* The digits of numbers below 10^8 as the values of eight bytes, the first in the lowest. */
TP_INLINE tp_bytes tp_words_spread_digits(tp_words numbers) {
    const tp_words upper = tp_words_multiply(numbers, 109951163) >> 40;
    const tp_shorts fours = (tp_shorts)(upper | (numbers - tp_words_multiply(upper, 10000)) << 32);
    const tp_shorts hundreds = fours / 100;
    const tp_shorts twos =
        hundreds | (tp_shorts)((tp_ints)(fours - tp_shorts_times(hundreds, 100)) << 16);
    const tp_shorts tens = twos * 103 >> 10;
    /* The tens in the low byte, and the twos less ten times that in the high one. */
    return (tp_bytes)((twos << 8) - tp_shorts_times(tens, 10 * 256 - 1));
}

/* Writes TP_LANES pairs of words, such as cells or decimals. */
TP_INLINE void tp_words_store_pairs(void *to, tp_words first, tp_words second) {
#define TP_LOW_PAIRS(lane) (TP_ROW_OF((lane) / 2) + (lane) % 2 * TP_LANES)
#define TP_HIGH_PAIRS(lane) TP_LOW_PAIRS((lane) + TP_LANES)
    tp_words_store(to, __builtin_shufflevector(first, second, TP_EACH_LANE(TP_LOW_PAIRS)));
    tp_words_store((char *)to + TP_VECTOR_BYTES,
                   __builtin_shufflevector(first, second, TP_EACH_LANE(TP_HIGH_PAIRS)));
}

typedef struct tp_word_pairs {
    tp_words first, second;
} tp_word_pairs;

/* Reads what that writes. */
TP_INLINE tp_word_pairs tp_words_split_pairs(const void *from) {
#define TP_EVEN(lane) (2 * TP_ROW_OF(lane))
#define TP_ODD(lane) (TP_EVEN(lane) + 1)
    const tp_words low = tp_words_load(from);
    const tp_words high = tp_words_load((const char *)from + TP_VECTOR_BYTES);
    return (tp_word_pairs){__builtin_shufflevector(low, high, TP_EACH_LANE(TP_EVEN)),
                           __builtin_shufflevector(low, high, TP_EACH_LANE(TP_ODD))};
}

TP_INLINE tp_words tp_cells_sizes(const tp_cell *cells) {
    static_assert(sizeof(tp_cell) == 16 && offsetof(tp_cell, size) == 8, "sizes are odd words");
    return tp_words_split_pairs(cells).second & UINT32_MAX;
}

/* The eight bytes at `at` from the start, or from the end, of each cell. */
TP_INLINE tp_words tp_cells_words(const tp_cell *cells, bool from_end, int32_t at) {
#define TP_PLACE(lane)                                                                             \
    (cells[TP_ROW_OF(lane)].data + (from_end ? cells[TP_ROW_OF(lane)].size : 0) + at)
    return tp_words_load_each((const void *[]){TP_EACH_LANE(TP_PLACE)});
}

/* The same cells, but the compiler loads their fields again rather than keep all in registers. */
TP_INLINE const tp_cell *tp_cells_anew(const tp_cell *cells) {
    __asm__("" : "+r"(cells));
    return cells;
}
