/* The monitor's minutes: what it shows of `bars` and `avg`, in half of their memory. */
#include "operators/ends.h"
#include "operators/operators.h"
#include "operators/window/fold.h"

typedef struct minute {
    tp_ends ends;
    tp_sum sum;
    uint64_t ticks;
} minute;

static void minute_add(void *const *states, const tp_batch *batch, uint32_t from, uint32_t until) {
    for (uint32_t row = from; row < until; row++) {
        minute *self = states[row];
        const tp_ends alone = tp_ends_of_row(batch, row);
        if (self->ticks++ == 0) self->ends = alone;
        tp_ends_merge(&self->ends, &alone);
        tp_sum_add(&self->sum, batch->price[row]);
    }
}

static void minute_merge(void *state, const void *more) {
    minute *self = state;
    const minute *other = more;
    tp_ends_merge(&self->ends, &other->ends);
    tp_sum_merge(&self->sum, &other->sum);
    self->ticks += other->ticks;
}

static bool minute_is_sound(const void *state) {
    const minute *self = state;
    return tp_fold_ticks_are_sound(self->ticks) && tp_ends_are_sound(&self->ends);
}

TP_INLINE void write_minute(const void *state, G_GNUC_UNUSED bool filled, tp_fold_cells *cells) {
    const minute *self = state;
    tp_fold_cells_number(cells, self->ends.open.price);
    tp_fold_cells_number(cells, self->ends.close.price);
    tp_fold_cells_mean(cells, &self->sum, self->ticks);
}

static void minute_write(const tp_result *results, size_t count, tp_fold_cells *cells) {
    tp_fold_cells_each(cells, results, count, write_minute);
}

tp_operator *tp_minutes_create(const tp_operator_setup *setup, tp_error *err) {
    static const tp_fold fold = {.state_bytes = sizeof(minute),
                                 .add = minute_add,
                                 .merge = minute_merge,
                                 .is_sound = minute_is_sound,
                                 .write = minute_write,
                                 .columns = {"open", "close", "avg"}};
    return tp_fold_create((tp_folding){.fold = &fold, .needs.order = true}, TP_MINUTE, setup, err);
}
