/* Stocks' windows in order, made from their panes: rolling, --fill and --cumulative. */
#pragma once

#include "operators/window/roller.h"

/* One stock's part in a walk. */
typedef struct tp_walker {
    int64_t start_ns;   /* Of the next window that its panes so far give it; or TP_NEVER. */
    int64_t pane_ns;    /* The last pane taken. */
    bool bridged;       /* The owner's to set: --fill goes on from that pane to the next. */
    int32_t day;        /* Of the last pane. */
    int32_t broken_day; /* A trading day in which a weekend's sessions have come between. */
    tp_cell key;        /* The owner's. */
    /* Unless windows only roll: that pane's state. If the fold settles, the broken day's too. */
    _Alignas(16) char last[];
} tp_walker;

/* Stocks, numbered from 0, that go through time together. */
typedef struct tp_walk {
    const tp_folding *folding;
    tp_grid *grid;
    tp_window window;
    tp_roller *roller; /* NULL unless windows roll. */
    char *walkers;
    size_t stock_count, walker_bytes;
} tp_walk;

void tp_walk_init(tp_walk *walk, const tp_folding *folding, size_t stock_count);
/* Starts again, as if nothing had been taken. */
void tp_walk_reset(tp_walk *walk);
void tp_walk_free(tp_walk *walk);
/* What a walk takes for each stock, and for each state in its fullest window. */
size_t tp_walk_stock_bytes(const tp_folding *folding);
size_t tp_walk_pane_bytes(const tp_folding *folding);

/* Whether --fill bridges the gap between two panes of a stock. */
TP_INLINE bool tp_walk_bridges(tp_grid *grid, int64_t pane_ns, int64_t next_pane_ns) {
    return tp_grid_bridges(grid, pane_ns, tp_grid_first_window(grid, next_pane_ns));
}

/* Moves on to the window at `start_ns`, or to the first that holds `pane` if that is sooner. Either
 * may be missing (TP_NEVER, NULL); false if both are. All the window's panes are then taken, and
 * then its stocks take their steps. */
bool tp_walk_move(tp_walk *walk, int64_t start_ns, const tp_result *pane);

/* The rarer part of what follows. */
void tp_walker_keep(const tp_walk *walk, tp_walker *walker, void *state);

TP_INLINE tp_walker *tp_walker_of(const tp_walk *walk, size_t stock) {
    return (tp_walker *)(walk->walkers + stock * walk->walker_bytes);
}

/* Takes a stock's next pane, whose state it may change. */
TP_INLINE void tp_walk_take(const tp_walk *walk, uint32_t stock, const tp_result *pane) {
    tp_walker *walker = tp_walker_of(walk, stock);
    walker->start_ns = walk->window.start_ns;
    walker->pane_ns = pane->start_ns;
    if (walk->walker_bytes > sizeof *walker) tp_walker_keep(walk, walker, (void *)pane->state);
    if (walk->roller != NULL) tp_roller_push(walk->roller, stock, pane->start_ns, pane->state);
}

/* Gives the result of a stock whose next window this is, with its state in `space`. */
TP_INLINE void tp_walk_step(const tp_walk *walk, uint32_t stock, void *space, tp_result *result) {
    tp_walker *walker = tp_walker_of(walk, stock);
    const int64_t start_ns = walk->window.start_ns;
    if (walk->roller == NULL || !tp_roller_total(walk->roller, stock, space))
        tp_fold_copy(walk->folding->fold, space, walker->last);
    walker->start_ns = walker->pane_ns > start_ns ? walk->window.next_ns
                       : walker->bridged
                           ? tp_grid_fillable(walk->grid, walker->pane_ns, walk->window.next_ns)
                           : TP_NEVER;
    result->start_ns = start_ns;
    result->key = walker->key;
    result->state = space;
    result->filled = walker->pane_ns < start_ns;
}
