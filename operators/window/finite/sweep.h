/* The results of all stocks' walks, in order of start and then key. Threads: one at a time. */
#pragma once

#include "operators/window/finite/walker.h"

typedef struct tp_sweep tp_sweep;

/* `gather` is sorted by key, and has not spilled. */
tp_sweep *tp_sweep_create(const tp_gather *gather, const tp_folding *folding, tp_error *err);
void tp_sweep_destroy(tp_sweep *self);
bool tp_sweep_is_over(const tp_sweep *self);

/* Gives the next results, up to `*count` of them, and says how many there were. Their states are
 * put in `states`. */
TP_NODISCARD bool tp_sweep_take(tp_sweep *self, tp_result *results, char *states, size_t *count,
                                tp_error *err);
