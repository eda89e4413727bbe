/* The standings of each segment's levels, which come up in the order of prices, kept in a temporary
 * file until that segment's rows are written. */
#pragma once

#include "operators/tiers/levels.h"

typedef struct tp_bins tp_bins;

/* `sizes` holds the most levels that each segment will put. */
tp_bins *tp_bins_create(const uint32_t *sizes, size_t count, size_t memory_bytes);
void tp_bins_destroy(tp_bins *bins); /* Accepts NULL. */

TP_NODISCARD bool tp_bins_put(tp_bins *bins, uint32_t segment, uint32_t level, tp_standing standing,
                              tp_error *err);
/* Once all are put. Sets the standings of the levels that the segment put. */
TP_NODISCARD bool tp_bins_read(tp_bins *bins, uint32_t segment, tp_standing *standings,
                               tp_error *err);
