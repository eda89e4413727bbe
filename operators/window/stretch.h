/* The calendar cut into stretches, within each of which panes follow one another evenly. Private to
 * the grid. */
#pragma once

#include "operators/window/grid.h"

typedef struct tp_stretch {
    int64_t ticks_from_ns, ticks_until_ns; /* The times that belong to it. */
    int64_t from_ns, until_ns;             /* Its panes; the last one may be cut short. */
    int64_t step_ns;                       /* 0 between sessions, where there are no panes. */
    int64_t over_ns, next_ns;              /* As of its last window. */
    uint64_t step_inverse;                 /* UINT64_MAX / step_ns. */
    int32_t trading_day;                   /* TP_NO_DAY without sessions. */
} tp_stretch;

tp_stretch tp_stretch_find(const tp_grid_rules *rules, int64_t time_ns);
