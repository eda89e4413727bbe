/* The results of all stocks' walks, in order of start and then key. Threads: one at a time. */
#pragma once

#include "operators/window/finite/order.h"
#include "operators/window/printer.h"

typedef struct tp_sweep tp_sweep;

tp_sweep *tp_sweep_create(const tp_order *order, const tp_folding *folding);
void tp_sweep_destroy(tp_sweep *self);

/* Gives the next results, and puts their states in `states`. Returns how many there are, which is
 * less than `most` only at the end. */
size_t tp_sweep_take(tp_sweep *self, tp_result *results, char *states, size_t most);
