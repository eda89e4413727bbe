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

static bool mean_is_sound(const void *state) {
    return tp_fold_ticks_are_sound(((const mean *)state)->ticks);
}

static void mean_write(const void *state, bool filled, tp_fold_cells *cells) {
    const mean *self = state;
    tp_fold_cells_take(cells, tp_mean_format(&self->sum, self->ticks, cells->space),
                       TP_CELL_NUMBER);
    tp_fold_cells_count(cells, filled ? 0 : self->ticks);
}

tp_operator *tp_avg_create(const tp_operator_setup *setup, tp_error *err) {
    static const tp_fold fold = {.state_bytes = sizeof(mean),
                                 .add = mean_add,
                                 .merge = mean_merge,
                                 .is_sound = mean_is_sound,
                                 .write = mean_write,
                                 .columns = {"avg", "ticks"}};
    return tp_fold_create((tp_folding){.fold = &fold}, TP_MINUTE, setup, err);
}
