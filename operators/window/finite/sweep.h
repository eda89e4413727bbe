/* The results of all stocks' walks, in order of start and then key. Threads: one at a time. */
#pragma once

#include "operators/window/finite/survey.h"

typedef struct tp_sweep tp_sweep;

tp_sweep *tp_sweep_create(tp_survey *survey, const tp_folding *folding);
void tp_sweep_destroy(tp_sweep *self);

/* Gives the next results, up to `*count` of them, and says how many there are: fewer only at the
 * end. Their states are put in `states`. */
TP_NODISCARD bool tp_sweep_take(tp_sweep *self, tp_result *results, char *states, size_t *count,
                                tp_error *err);
