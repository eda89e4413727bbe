/* Turning a finite run's counts into rankings. A count's key is its tag, after its group's
 * prefix if there is --key. */
#pragma once

#include "operators/tags/groups.h"
#include "operators/tags/tags.h"
#include "operators/window/finite/gather.h"

typedef struct tp_rankings {
    const tp_tagging *tagging;
    const tp_tag_groups *groups; /* NULL without --key. */
    const tp_gather *gather;     /* Sorted. */
    tp_edges *const *edges;      /* By lane. */
} tp_rankings;

TP_NODISCARD bool tp_rankings_write(const tp_rankings *rankings, tp_output *out, tp_error *err);
