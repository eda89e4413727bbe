/* bars: open, high, low, close, volume, turnover and VWAP. */
#include "operators/ends.h"
#include "operators/operators.h"
#include "operators/window/fold.h"

typedef struct prices {
    tp_ends ends;
    tp_decimal high, low;
} prices;

#define SIZED (UINT64_C(1) << 63)

typedef struct bar {
    prices prices;
    uint64_t ticks; /* And SIZED, if any of them had a size. */
    tp_sum volume;
    union {
        tp_wide turnover;
        /* With --cumulative: the greatest total in the pane, and in the day up to its end. */
        struct {
            tp_decimal greatest, reached;
        };
    };
} bar;

TP_INLINE void merge_prices(prices *self, const prices *other) {
    tp_ends_merge(&self->ends, &other->ends);
    self->high = MAX(self->high, other->high);
    self->low = MIN(self->low, other->low);
}

TP_INLINE void add_price(bar *self, const tp_batch *batch, size_t row, uint64_t sized) {
    const prices alone = {tp_ends_of_row(batch, row), batch->price[row], batch->price[row]};
    const uint64_t before = self->ticks;
    self->ticks = (before + 1) | sized;
    if (G_UNLIKELY(before == 0))
        self->prices = alone;
    else
        merge_prices(&self->prices, &alone);
}

G_GNUC_NO_INLINE static void add_any_size(bar *self, tp_decimal price, tp_decimal size) {
    const tp_wide product = tp_wide_product(price, size);
    self->ticks |= SIZED;
    tp_sum_add(&self->volume, size);
    tp_wide_merge(&self->turnover, &product);
}

static void bar_add(void *const *states, const tp_batch *batch, uint32_t from, uint32_t until) {
    for (size_t row = from; row < until; row++) {
        bar *self = states[row];
        const tp_decimal price = batch->price[row], size = batch->size[row];
        if (G_LIKELY((price | size) >> 64 == 0)) {
            add_price(self, batch, row, SIZED);
            tp_sum_add_small(&self->volume, (uint64_t)batch->size[row]);
            tp_wide_add_small_product(&self->turnover, (uint64_t)batch->price[row],
                                      (uint64_t)batch->size[row]);
        } else {
            add_price(self, batch, row, 0);
            if (batch->size[row] != TP_NO_VALUE)
                add_any_size(self, batch->price[row], batch->size[row]);
        }
    }
}

static void total_add(void *const *states, const tp_batch *batch, uint32_t from, uint32_t until) {
    for (uint32_t row = from; row < until; row++) {
        bar *self = states[row];
        add_price(self, batch, row, batch->size[row] != TP_NO_VALUE ? SIZED : 0);
        self->greatest = MAX(self->greatest, batch->size[row]);
    }
}

static void merge_common(bar *self, const bar *other) {
    merge_prices(&self->prices, &other->prices);
    self->ticks = (self->ticks + (other->ticks & ~SIZED)) | (other->ticks & SIZED);
    tp_sum_merge(&self->volume, &other->volume);
}

static void bar_merge(void *state, const void *more) {
    merge_common(state, more);
    tp_wide_merge(&((bar *)state)->turnover, &((const bar *)more)->turnover);
}

static void total_merge(void *state, const void *more) {
    bar *self = state;
    const bar *other = more;
    merge_common(self, other);
    self->greatest = MAX(self->greatest, other->greatest);
}

static bool total_settle(void *state, const void *before) {
    bar *self = state;
    const tp_decimal earlier = before != NULL ? ((const bar *)before)->reached : 0;
    const tp_decimal reached = MAX(self->greatest, earlier);
    tp_sum volume = {0};
    tp_sum_add(&volume, reached - earlier);
    const bool changed =
        reached != self->reached || memcmp(&volume, &self->volume, sizeof volume) != 0;
    self->reached = reached;
    self->volume = volume;
    return changed;
}

static bool bar_is_sound(const void *state) {
    const bar *self = state;
    const prices *range = &self->prices;
    return tp_fold_ticks_are_sound(self->ticks & ~SIZED) && tp_ends_are_sound(&range->ends) &&
           tp_decimal_is_sound(range->high) && tp_decimal_is_sound(range->low);
}

static bool total_is_sound(const void *state) {
    const bar *self = state;
    return bar_is_sound(self) && tp_decimal_is_sound(self->greatest) &&
           tp_decimal_is_sound(self->reached);
}

TP_INLINE void write_any_bar(const bar *self, bool filled, bool has_turnover,
                             tp_fold_cells *cells) {
    static const bar empty;
    const prices *range = &self->prices;
    const tp_decimal shown[] = {range->ends.open.price, range->high, range->low,
                                range->ends.close.price};
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        tp_fold_cells_number(cells, filled ? range->ends.close.price : shown[i]);
    const bar *sums = filled ? &empty : self;
    const bool sized = (self->ticks & SIZED) != 0;
    has_turnover &= sized;
    const bool has_vwap = has_turnover && memcmp(&sums->volume, &empty.volume, sizeof(tp_sum)) != 0;
    if (sized) tp_fold_cells_mean(cells, &sums->volume, 1);
    if (has_turnover) tp_fold_cells_products(cells, &sums->turnover);
    if (has_vwap) tp_fold_cells_weighted_mean(cells, &sums->turnover, &sums->volume);
    for (int made = sized + has_turnover + has_vwap; made < 3; made++)
        tp_fold_cells_take(cells, 0, TP_CELL_NUMBER);
    tp_fold_cells_count(cells, sums->ticks & ~SIZED);
}

TP_INLINE void write_bar(const void *state, bool filled, tp_fold_cells *cells) {
    write_any_bar(state, filled, true, cells);
}

TP_INLINE void write_total(const void *state, bool filled, tp_fold_cells *cells) {
    write_any_bar(state, filled, false, cells);
}

static void bar_write(const tp_result *results, size_t count, tp_fold_cells *cells) {
    tp_fold_cells_each(cells, results, count, write_bar);
}

static void total_write(const tp_result *results, size_t count, tp_fold_cells *cells) {
    tp_fold_cells_each(cells, results, count, write_total);
}

#define COLUMNS "open", "high", "low", "close", "volume", "turnover", "vwap", "ticks"

tp_operator *tp_bars_create(const tp_operator_setup *setup, tp_error *err) {
    static_assert(sizeof(bar) <= TP_FOLD_MAX_BYTES, "a bar must fit a fold's state");
    static const tp_fold of_sizes = {.state_bytes = sizeof(bar),
                                     .add = bar_add,
                                     .merge = bar_merge,
                                     .is_sound = bar_is_sound,
                                     .write = bar_write,
                                     .columns = {COLUMNS}};
    static const tp_fold of_totals = {.state_bytes = sizeof(bar),
                                      .add = total_add,
                                      .merge = total_merge,
                                      .settle = total_settle,
                                      .is_sound = total_is_sound,
                                      .write = total_write,
                                      .columns = {COLUMNS}};
    const tp_choice cumulative = setup->settings->cumulative;
    const tp_folding folding = {
        .fold = cumulative == TP_YES ? &of_totals : &of_sizes,
        .needs = {.size = cumulative == TP_YES ? TP_REQUIRED : TP_IF_FOUND, .order = true},
        .refuses_totals = cumulative == TP_UNSAID};
    return tp_fold_create(folding, TP_MINUTE, setup, err);
}
