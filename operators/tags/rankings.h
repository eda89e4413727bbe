/* Turning a finite run's counts into rankings. A count's key is its tag, after its group's
 * prefix if there is --key. */
#pragma once

#include "operators/tags/groups.h"
#include "operators/tags/tags.h"
#include "operators/window/finite/gather.h"

/* `gather` is sorted by pane. `groups` is NULL without --key. */
TP_NODISCARD bool tp_rankings_write(const tp_tagging *tagging, const tp_tag_groups *groups,
                                    const tp_gather *gather, tp_edges *edges, tp_output *out,
                                    tp_error *err);
