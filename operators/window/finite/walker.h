/* One stock's windows in order, made from its panes: rolling, --fill and --cumulative. */
#pragma once

#include "operators/window/finite/gather.h"
#include "operators/window/printer.h"
#include "operators/window/roller.h"

typedef struct tp_walker {
    tp_gather_reader reader; /* At the first pane that is not yet taken. */
    tp_cell key;
    int64_t start_ns;   /* Of the next window; TP_NEVER if there is none. */
    bool more;          /* The reader's pane is this stock's. */
    int32_t day;        /* Of the last pane taken. */
    int32_t broken_day; /* A trading day in which a weekend's sessions have come between. */
    int64_t pane_ns;
    tp_roller *roller;
    _Alignas(
        16) char last[]; /* That pane's state; if the fold settles, then the broken day's last. */
} tp_walker;

/* Takes over a reader that has just read the stock's first pane. `key` must outlive the walker. */
tp_walker *tp_walker_create(const tp_folding *folding, tp_grid *grid,
                            const tp_gather_reader *reader, tp_cell key);
void tp_walker_destroy(tp_walker *walker); /* Accepts NULL. */

/* Gives the result of `window`, which starts at the walker's `start_ns`, and moves on. The result
 * may point to `space`, which has room for a state. */
TP_NODISCARD bool tp_walker_step(tp_walker *walker, const tp_folding *folding, tp_grid *grid,
                                 const tp_window *window, void *space, tp_result *result,
                                 tp_error *err);
