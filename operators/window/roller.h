/* The total of a rolling run of panes, at a constant cost for each. Two stacks in one array: each
 * pane before `middle` holds the total from itself up to there, and the rest is summed as it comes.
 */
#pragma once

#include "operators/window/deque.h"
#include "operators/window/fold.h"

typedef struct tp_roller {
    tp_deque panes;
    uint32_t middle;
    _Alignas(16) char back[]; /* The total from `middle` on. */
} tp_roller;

tp_roller *tp_roller_create(const tp_fold *fold);
void tp_roller_destroy(tp_roller *roller); /* Accepts NULL. */
void tp_roller_clear(tp_roller *roller);

/* Panes come in order. */
void tp_roller_push(tp_roller *roller, const tp_fold *fold, int64_t pane_ns, const void *state);
/* Drops the panes before `start_ns` and gives the total of the others; false if there are none. */
bool tp_roller_total(tp_roller *roller, const tp_fold *fold, int64_t start_ns, void *total);
