/* One stock's windows in order, made from its panes: rolling, --fill and --cumulative. */
#pragma once

#include "operators/window/printer.h"
#include "operators/window/roller.h"

typedef struct tp_walker {
    /* Of the next window; TP_NEVER if that is the first of a pane that is yet to be taken. */
    int64_t start_ns;
    int64_t pane_ns;          /* The last pane taken. */
    int64_t following_ns;     /* The pane after it, or TP_NEVER. Only --fill needs it set. */
    int32_t day;              /* Of the last pane. */
    int32_t broken_day;       /* A trading day in which a weekend's sessions have come between. */
    tp_roller *roller;        /* NULL while `start_ns` is TP_NEVER. */
    _Alignas(16) char last[]; /* That pane's state; if the fold settles, the broken day's too. */
} tp_walker;

size_t tp_walker_bytes(const tp_fold *fold);
void tp_walker_init(tp_walker *walker);
void tp_walker_free(tp_walker *walker);

/* Takes the stock's next pane, whose state it may change. */
void tp_walker_take(tp_walker *walker, const tp_folding *folding, tp_grid *grid, int64_t pane_ns,
                    void *state);
/* Puts the total of `window`, whose panes have all been taken, in `state`, and moves on. Returns
 * whether the window is filled. */
bool tp_walker_step(tp_walker *walker, const tp_folding *folding, tp_grid *grid,
                    const tp_window *window, void *state);

/* Where to go on after the window `done`, for a pane that it did not hold. */
TP_INLINE int64_t tp_walk_start(tp_grid *grid, const tp_window *done, int64_t pane_ns) {
    const int64_t first_ns = tp_grid_first_window(grid, pane_ns);
    return first_ns > done->start_ns ? first_ns : done->next_ns;
}
