/* avg: the mean of the ticks' prices. */
#include "operators/operators.h"
#include "operators/window/fold.h"

typedef struct mean {
    tp_sum sum;
    uint64_t ticks;
} mean;

static void mean_add(void *const *states, const tp_batch *batch, uint32_t from, uint32_t until) {
    for (uint32_t row = from; row < until; row++) {
        mean *self = states[row];
        tp_sum_add(&self->sum, batch->price[row]);
        self->ticks++;
    }
}

static void mean_merge(void *state, const void *more) {
    mean *self = state;
    const mean *other = more;
    tp_sum_merge(&self->sum, &other->sum);
    self->ticks += other->ticks;
}

/* A tally is one number: the count of ticks, above the sum of their prices. Each price is raised by
 * 2^PRICE_BITS to make it positive. The tally is full when the count reaches the sign bit. */
enum { PRICE_BITS = 91, COUNT_SHIFT = 110 };
static_assert(PRICE_BITS + 1 + 128 - COUNT_SHIFT <= COUNT_SHIFT, "the sum stays below the count");

static uint32_t tally_add(void *const *tallies, const tp_batch *batch, uint32_t from,
                          uint32_t until, uint16_t *filling) {
    const __int128 one_tick = (__int128)1 << COUNT_SHIFT | (__int128)1 << PRICE_BITS;
    uint32_t filled = 0;
#pragma GCC unroll 4
    for (size_t row = from; row < until; row++) {
        __int128 *tally = tallies[row];
        if (G_UNLIKELY(__builtin_add_overflow(*tally, batch->price[row] + one_tick, tally)))
            filling[filled++] = (uint16_t)row;
    }
    return filled;
}

static bool tally_join(void *tally, const void *more) {
    __int128 total;
    if (__builtin_add_overflow(*(__int128 *)tally, *(const __int128 *)more, &total)) return false;
    *(__int128 *)tally = total;
    return true;
}

TP_INLINE void add_tally(mean *self, unsigned __int128 tally) {
    const unsigned __int128 ticks = tally >> COUNT_SHIFT;
    tp_sum_add(&self->sum, (tp_decimal)(tally - (ticks << COUNT_SHIFT) - (ticks << PRICE_BITS)));
    self->ticks += (uint64_t)ticks;
}

static void tally_widen(void *state, const void *tally) {
    mean widened = {0};
    add_tally(&widened, *(const unsigned __int128 *)tally);
    *(mean *)state = widened;
}

static void tally_merge(void *state, const void *tally) {
    add_tally(state, *(const unsigned __int128 *)tally);
}

static bool mean_is_sound(const void *state) {
    return tp_fold_ticks_are_sound(((const mean *)state)->ticks);
}

TP_INLINE void write_mean(const void *state, bool filled, tp_fold_cells *cells) {
    const mean *self = state;
    tp_fold_cells_mean(cells, &self->sum, self->ticks);
    tp_fold_cells_count(cells, filled ? 0 : self->ticks);
}

static void mean_write(const tp_result *results, size_t count, tp_fold_cells *cells) {
    tp_fold_cells_each(cells, results, count, write_mean);
}

tp_operator *tp_avg_create(const tp_operator_setup *setup, tp_error *err) {
    static const tp_tally tally = {sizeof(__int128), tally_add, tally_join, tally_widen,
                                   tally_merge};
    static const tp_fold fold = {.state_bytes = sizeof(mean),
                                 .tally = &tally,
                                 .add = mean_add,
                                 .merge = mean_merge,
                                 .is_sound = mean_is_sound,
                                 .write = mean_write,
                                 .columns = {"avg", "ticks"}};
    return tp_fold_create((tp_folding){.fold = &fold}, TP_MINUTE, setup, err);
}
