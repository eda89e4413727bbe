/* Steps over rows that stay in one pane. */
#pragma once

#include "stream/core/kernel.h"

/* A pane, and times that surely belong to it. */
typedef struct tp_pane_reach {
    int64_t pane_ns, from_ns;
    uint64_t length_ns;
} tp_pane_reach;

typedef struct tp_spans {
    /* These two go as far as the rows stay in the pane, and return how many they are. */
    uint32_t (*place)(tp_pane_reach reach, const int64_t *times, uint32_t count, int64_t *panes);
    uint32_t (*measure)(const int64_t *panes, uint32_t count);
    /* Gives each row its own state, in an array by key number. */
    void (*locate)(const uint32_t *ids, uint32_t count, char *array, uint32_t state_bytes,
                   void **states);
} tp_spans;
TP_KERNEL_DECLARE(const tp_spans, tp_spans);
