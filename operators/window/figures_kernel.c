#include "operators/window/figures.h"
#include "stream/core/lanes.h"

enum { POINT_AT = 16 };

TP_INLINE void trim(const tp_figure *figure, uint32_t zeros, tp_cell *cell) {
    const uint32_t shown = ~zeros | 1U << (POINT_AT - 1);
    const unsigned first = (unsigned)__builtin_ctz(shown), last = __builtin_clz(shown) ^ 31;
    cell->data = (const char *)figure + first;
    cell->size = last + 1 - first;
    cell->column = 0;
    cell->kind = TP_CELL_NUMBER;
}

void TP_PER_TARGET(tp_figures_spell)(tp_figure *figures, tp_cell *const *cells, size_t count) {
    static const char blank[] = "0000000000000000.000000000000000"
                                "0000000000000000.000000000000000";
    for (size_t done = 0; done < count; done += 2) {
        char *block = (char *)&figures[done];
        uint64_t zeros = 0;
#pragma GCC unroll 4
        for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES) {
            const tp_bytes digits = tp_words_spread_digits(tp_words_load(block + at));
            zeros |= tp_bytes_match(digits, 0) << at;
            tp_words_store(block + at, (tp_words)(digits | tp_bytes_load(blank + at)));
        }
        trim(&figures[done], (uint32_t)zeros, cells[done]);
        if (done + 1 < count) trim(&figures[done + 1], (uint32_t)(zeros >> 32), cells[done + 1]);
    }
}
