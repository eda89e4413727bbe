/* Steps over rows for as long as they stay in one pane. Each returns how many rows that is, and may
 * write up to `count` of them. */
#pragma once

#include "stream/core/kernel.h"

/* A pane, and times that surely belong to it. */
typedef struct tp_pane_reach {
    int64_t pane_ns, from_ns;
    uint64_t length_ns;
} tp_pane_reach;

typedef struct tp_spans {
    uint32_t (*place)(tp_pane_reach reach, const int64_t *times, uint32_t count, int64_t *panes);
    /* Gives each row of the first one's pane its own state, in an array by key number. */
    uint32_t (*locate)(const int64_t *panes, const uint32_t *ids, uint32_t count, char *array,
                       uint32_t state_bytes, void **states);
} tp_spans;
TP_KERNEL_DECLARE(const tp_spans, tp_spans);
