/* The cells of rows as they are being made. Most numbers become figures, and their cells are set
 * only when those are spelled. Negative and very large ones are written at once. */
#pragma once

#include "operators/window/figures.h"
#include "stream/core/calendar.h"

typedef struct tp_result {
    int64_t start_ns;
    tp_cell key;
    const void *state;
    bool filled;   /* The window is empty, and follows that of the state. */
    uint32_t rank; /* Of the key, where keys have been ranked. */
} tp_result;

typedef struct tp_fold_cells {
    const tp_calendar *calendar;
    bool zoned;
    uint32_t others; /* Cells of each row that are not the fold's, and are skipped. */
    tp_cell *next;
    char *space; /* TP_DECIMAL_CHARS for each. */
    tp_figure *next_figure;
    tp_cell **next_owner; /* Each figure's cell. */
} tp_fold_cells;

/* Takes what was just written at `space` as the next cell. */
TP_INLINE void tp_fold_cells_take(tp_fold_cells *cells, size_t size, tp_cell_kind kind) {
    *cells->next++ = (tp_cell){.data = cells->space, .size = (uint32_t)size, .kind = kind};
    cells->space += TP_DECIMAL_CHARS;
}

TP_INLINE void tp_fold_cells_figure(tp_fold_cells *cells, uint64_t whole, uint64_t fraction) {
    *cells->next_figure++ = tp_figure_of(whole, fraction);
    *cells->next_owner++ = cells->next++;
}

TP_INLINE void tp_fold_cells_count(tp_fold_cells *cells, uint64_t count) {
    if (G_LIKELY(count < TP_FIGURE_LIMIT))
        tp_fold_cells_figure(cells, count, 0);
    else
        tp_fold_cells_take(cells, tp_count_format(count, cells->space), TP_CELL_NUMBER);
}

/* The ratio counts units of the last place. Returns false if it is too large for a figure. */
TP_INLINE bool tp_fold_cells_ratio(tp_fold_cells *cells, unsigned __int128 value,
                                   unsigned __int128 divisor) {
    const uint64_t one = TP_DECIMAL_ONE / 2;
    const unsigned __int128 units = tp_round_ratio(value, divisor);
    if (G_LIKELY(units >> 64 == 0)) {
        tp_fold_cells_figure(cells, (uint64_t)units / one, (uint64_t)units % one);
        return true;
    }
    if (units >= (unsigned __int128)TP_FIGURE_LIMIT * one) return false;
    const uint64_t whole = (uint64_t)(units / one);
    tp_fold_cells_figure(cells, whole, (uint64_t)units - whole * one);
    return true;
}

/* These give what the functions of decimal.h write. */
TP_INLINE void tp_fold_cells_number(tp_fold_cells *cells, tp_decimal value) {
    if (G_UNLIKELY(value < 0 || !tp_fold_cells_ratio(cells, (unsigned __int128)value, 2)))
        tp_fold_cells_take(cells, tp_decimal_format(value, cells->space), TP_CELL_NUMBER);
}

TP_INLINE void tp_fold_cells_mean(tp_fold_cells *cells, const tp_sum *sum, uint64_t count) {
    if (G_UNLIKELY(sum->limb[2] != 0 || !tp_fold_cells_ratio(cells, tp_limbs_join(sum->limb),
                                                             (unsigned __int128)count * 2)))
        tp_fold_cells_take(cells, tp_mean_format(sum, count, cells->space), TP_CELL_NUMBER);
}

TP_INLINE void tp_fold_cells_products(tp_fold_cells *cells, const tp_wide *products) {
    if (G_UNLIKELY((products->limb[2] | products->limb[3]) != 0 ||
                   !tp_fold_cells_ratio(cells, tp_limbs_join(products->limb), 2 * TP_DECIMAL_ONE)))
        tp_fold_cells_take(cells, tp_products_format(products, cells->space), TP_CELL_NUMBER);
}

TP_INLINE void tp_fold_cells_weighted_mean(tp_fold_cells *cells, const tp_wide *products,
                                           const tp_sum *weights) {
    const uint64_t beyond =
        products->limb[2] | products->limb[3] | weights->limb[2] | weights->limb[1] >> 63;
    if (G_UNLIKELY(beyond != 0 || !tp_fold_cells_ratio(cells, tp_limbs_join(products->limb),
                                                       2 * tp_limbs_join(weights->limb))))
        tp_fold_cells_take(cells, tp_weighted_mean_format(products, weights, cells->space),
                           TP_CELL_NUMBER);
}

/* The body of a fold's `write`. It works on a copy of `cells`, which then stays in registers. */
TP_INLINE void tp_fold_cells_each(tp_fold_cells *cells, const tp_result *results, size_t count,
                                  void (*write)(const void *state, bool filled, tp_fold_cells *)) {
    tp_fold_cells own = *cells;
    for (const tp_result *result = results; result < results + count; result++) {
        write(result->state, result->filled, &own);
        own.next += own.others;
    }
    *cells = own;
}
