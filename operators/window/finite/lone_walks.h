/* Where a sweep would not fit in memory, the states are sorted by stock, each stock is walked by
 * itself, and the results are sorted again. */
#pragma once

#include "operators/window/finite/gather.h"

/* Adds the results to `results`, as tp_states_of_sorter reads them. */
TP_NODISCARD bool tp_walk_each_stock(const tp_gather *gather, const tp_folding *folding,
                                     tp_sorter *results, tp_error *err);
