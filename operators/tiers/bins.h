/* The new numbers of each era's groups, which come up in the order of the groups' texts, kept in a
 * temporary file until that era is renumbered. */
#pragma once

#include "stream/core/error.h"

typedef struct tp_bins tp_bins;

/* `sizes` holds how many groups each era will put. */
tp_bins *tp_bins_create(const uint32_t *sizes, size_t count, size_t memory_bytes);
void tp_bins_destroy(tp_bins *bins); /* Accepts NULL. */

TP_NODISCARD bool tp_bins_put(tp_bins *bins, uint32_t era, uint32_t group, uint32_t number,
                              tp_error *err);
/* Once all are put. Sets the numbers of the era's groups. */
TP_NODISCARD bool tp_bins_read(tp_bins *bins, uint32_t era, uint32_t *numbers, tp_error *err);
