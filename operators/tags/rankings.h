/* Turning a finite run's counts into rankings. A count's key is its tag, after the group as
 * tp_sort_key_add_text writes it if there is --key. */
#pragma once

#include "operators/tags/tags.h"
#include "operators/window/finite/gather.h"

/* `gather` is sorted by pane. */
TP_NODISCARD bool tp_rankings_write(const tp_tagging *tagging, const tp_gather *gather,
                                    tp_edges *edges, tp_output *out, tp_error *err);
