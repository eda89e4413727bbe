/* Ranks stashed levels on all lanes, a cache's worth at a time. Keys drawn by lot cut their range
 * into bands that hold about as many levels each, and a band is ranked by itself. */
#pragma once

#include "operators/tiers/order.h"
#include "operators/tiers/stash.h"
#include "stream/core/pool.h"

typedef struct tp_bands tp_bands;

/* Borrows the stash, which must have some levels, and writes over them. */
tp_bands *tp_bands_create(const tp_stash *levels, const tp_cuts *cuts, size_t memory_bytes);
void tp_bands_destroy(tp_bands *self); /* Accepts NULL. */

TP_NODISCARD bool tp_bands_rank(tp_bands *self, tp_pool *pool, tp_error *err);
/* Then gives the standings of the next levels, in the order in which they were stashed. */
TP_NODISCARD bool tp_bands_take(tp_bands *self, tp_standing *standings, size_t count,
                                tp_error *err);
