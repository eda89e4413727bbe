/* highlow: the highest and lowest price, and when each was first reached. */
#include "operators/operators.h"
#include "operators/window/fold.h"

typedef struct range {
    tp_decimal high, low;
    int64_t high_ns, low_ns;
    uint64_t ticks;
} range;

TP_INLINE void widen(range *self, const range *other) {
    const bool first = self->ticks == 0;
    if (G_UNLIKELY(first || other->high >= self->high) &&
        (first || other->high > self->high || other->high_ns < self->high_ns)) {
        self->high = other->high;
        self->high_ns = other->high_ns;
    }
    if (G_UNLIKELY(first || other->low <= self->low) &&
        (first || other->low < self->low || other->low_ns < self->low_ns)) {
        self->low = other->low;
        self->low_ns = other->low_ns;
    }
    self->ticks += other->ticks;
}

G_GNUC_NO_INLINE static void widen_by_row(range *self, const tp_batch *batch, size_t row) {
    widen(self, &(range){batch->high[row], batch->low[row], batch->time[row], batch->time[row], 1});
}

static void range_add(void *const *states, const tp_batch *batch, uint32_t from, uint32_t until) {
    for (size_t row = from; row < until; row++) {
        range *self = states[row];
        /* No tick lies strictly inside the zeros of an empty range. */
        if (G_LIKELY(batch->high[row] < self->high && batch->low[row] > self->low))
            self->ticks++;
        else
            widen_by_row(self, batch, row);
    }
}

static void range_merge(void *state, const void *more) { widen(state, more); }

static bool range_is_news(const void *state, const tp_batch *batch, uint32_t row) {
    const range *self = state;
    return self->ticks == 0 || batch->high[row] > self->high || batch->low[row] < self->low;
}

static bool range_is_sound(const void *state) {
    const range *self = state;
    return tp_fold_ticks_are_sound(self->ticks) && tp_decimal_is_sound(self->high) &&
           tp_decimal_is_sound(self->low) && tp_time_is_sound(self->high_ns) &&
           tp_time_is_sound(self->low_ns);
}

static void write_extreme(tp_decimal price, int64_t time_ns, tp_fold_cells *cells) {
    const unsigned style = TP_TIME_MILLIS | (cells->zoned ? TP_TIME_ZONED : 0);
    tp_fold_cells_number(cells, price);
    tp_fold_cells_take(cells, tp_time_format(cells->calendar, time_ns, style, cells->space),
                       TP_CELL_TEXT);
}

TP_INLINE void write_range(const void *state, G_GNUC_UNUSED bool filled, tp_fold_cells *cells) {
    const range *self = state;
    write_extreme(self->high, self->high_ns, cells);
    write_extreme(self->low, self->low_ns, cells);
    tp_fold_cells_count(cells, self->ticks);
}

static void range_write(const tp_result *results, size_t count, tp_fold_cells *cells) {
    tp_fold_cells_each(cells, results, count, write_range);
}

tp_operator *tp_highlow_create(const tp_operator_setup *setup, tp_error *err) {
    static const tp_fold fold = {.state_bytes = sizeof(range),
                                 .add = range_add,
                                 .merge = range_merge,
                                 .is_news = range_is_news,
                                 .is_sound = range_is_sound,
                                 .write = range_write,
                                 .columns = {"high", "high_time", "low", "low_time", "ticks"}};
    const tp_folding folding = {.fold = &fold, .needs.sides = true, .by_date = true};
    return tp_fold_create(folding, TP_DAY, setup, err);
}
