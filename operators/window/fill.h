/* Which gaps --fill bridges. It goes by window edges alone, so that `cat --latest` can tell too. */
#pragma once

#include "stream/core/base.h"

/* `before` and `after` are a stock's windows with ticks on both sides of a run of empty ones, the
 * first of which starts at `first_empty_ns`. The gap runs from the step that holds the last tick to
 * the step that holds the next; rolling windows reach further than these. */
TP_INLINE bool tp_fill_bridges(int64_t before_start_ns, int64_t before_end_ns,
                               int64_t first_empty_ns, int64_t after_start_ns,
                               int64_t after_end_ns) {
    const __int128 step_ns = (__int128)first_empty_ns - before_start_ns;
    return (__int128)after_start_ns - before_end_ns <= TP_DAY &&
           (first_empty_ns >= before_end_ns || after_end_ns - step_ns - first_empty_ns <= TP_DAY);
}
