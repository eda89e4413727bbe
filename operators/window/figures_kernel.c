#include "operators/window/figures.h"
#include "stream/core/lanes.h"

enum { POINT_AT = 16 };

/* The digits of numbers below 10^8 as the values of eight bytes, the first in the lowest. */
TP_INLINE tp_bytes spread_digits(tp_words numbers) {
    const tp_words upper = tp_words_multiply(numbers, 109951163) >> 40;
    const tp_shorts fours = (tp_shorts)(upper | (numbers - tp_words_multiply(upper, 10000)) << 32);
    const tp_shorts hundreds = fours / 100;
    const tp_shorts twos = hundreds | (tp_shorts)((tp_ints)(fours - hundreds * 100) << 16);
    const tp_shorts tens = twos * 103 >> 10;
    return (tp_bytes)(tens | (twos - tens * 10) << 8);
}

void TP_PER_TARGET(tp_figures_spell)(tp_figure *figures, tp_cell *const *cells, size_t count) {
    char *text = (char *)figures;
    for (size_t done = 0; done < count; done += TP_BLOCK_BYTES / sizeof *figures) {
        char *block = text + done * sizeof *figures;
        uint64_t zeros = 0;
#pragma GCC unroll 4
        for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES) {
            const tp_bytes digits = spread_digits(tp_words_load(block + at));
            zeros |= tp_bytes_match(digits, 0) << at;
            tp_words_store(block + at, (tp_words)(digits | '0'));
        }
#pragma GCC unroll 2
        for (size_t i = done; i < MIN(count, done + 2); i++, zeros >>= 32) {
            const uint32_t shown = ~(uint32_t)zeros | 1U << (POINT_AT - 1);
            const unsigned first = (unsigned)__builtin_ctz(shown);
            char *start = (char *)&figures[i];
            start[POINT_AT] = '.';
            *cells[i] = (tp_cell){.data = start + first,
                                  .size = 32 - (unsigned)__builtin_clz(shown) - first,
                                  .kind = TP_CELL_NUMBER};
        }
    }
}
