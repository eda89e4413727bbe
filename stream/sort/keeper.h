/* What holds for whole batches, kept while their rows lie packed: where they came from, and their
 * columns. Threads: any may admit, but columns are ordered as they come; once that is over, any may
 * reopen. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/error.h"

typedef struct tp_keeper tp_keeper;

tp_keeper *tp_keeper_create(const tp_needs *needs);
void tp_keeper_destroy(tp_keeper *keeper);

/* Readies a batch for packing: its cells come to name the columns of all batches so far. */
TP_NODISCARD bool tp_keeper_admit(tp_keeper *keeper, tp_batch *batch, uint32_t *origin,
                                  tp_error *err);
/* Empties `batch`, and makes it fit to unpack rows of that origin into. */
void tp_keeper_reopen(const tp_keeper *keeper, uint32_t origin, tp_batch *batch);
/* Whether any batch was admitted, be it of no rows. The first has origin 0. */
bool tp_keeper_has_any(const tp_keeper *keeper);
