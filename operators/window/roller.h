/* The totals of a rolling run of panes, for one stock or many, at a constant cost for each pane.
 * Two stacks: new panes go on `back` and are summed as they come. When `front` runs out, `back`
 * takes its place, and each pane there then holds the total of its stock's later ones. */
#pragma once

#include "operators/window/deque.h"
#include "operators/window/fold.h"

/* The stacks are gone through in bursts, which the processor does not follow by itself. */
enum { TP_ROLLER_AHEAD_BYTES = 4096 };

typedef struct tp_rolled_pane {
    int64_t pane_ns;
    uint32_t stock;
    bool has_later;
    _Alignas(16) char state[];
} tp_rolled_pane;

typedef struct tp_rolled_stock {
    bool has_front, has_back;
    _Alignas(16) char totals[]; /* Of its panes in front, and then of those at the back. */
} tp_rolled_stock;

typedef struct tp_roller {
    const tp_fold *fold;
    tp_deque front, back;
    size_t stock_count, stock_bytes;
    _Alignas(16) char stocks[];
} tp_roller;

/* Stocks are numbered from 0. */
tp_roller *tp_roller_create(const tp_fold *fold, size_t stock_count);
void tp_roller_destroy(tp_roller *roller); /* Accepts NULL. */
void tp_roller_clear(tp_roller *roller);
size_t tp_roller_bytes(const tp_roller *roller);

/* Drops the panes before `start_ns`. */
void tp_roller_advance(tp_roller *roller, int64_t start_ns);

TP_INLINE tp_rolled_stock *tp_roller_stock(const tp_roller *roller, size_t stock) {
    return (tp_rolled_stock *)(roller->stocks + stock * roller->stock_bytes);
}

/* Panes come in order. */
TP_INLINE void tp_roller_push(tp_roller *roller, uint32_t stock, int64_t pane_ns,
                              const void *state) {
    const tp_fold *fold = roller->fold;
    tp_rolled_pane *pushed = tp_deque_push(&roller->back);
    __builtin_prefetch((char *)pushed + TP_ROLLER_AHEAD_BYTES, 1);
    pushed->pane_ns = pane_ns;
    pushed->stock = stock;
    tp_fold_copy(fold, pushed->state, state);
    tp_rolled_stock *own = tp_roller_stock(roller, stock);
    if (own->has_back)
        fold->merge(own->totals + fold->state_bytes, state);
    else
        tp_fold_copy(fold, own->totals + fold->state_bytes, state);
    own->has_back = true;
}

/* Gives the total of a stock's panes; false if there are none. */
TP_INLINE bool tp_roller_total(const tp_roller *roller, uint32_t stock, void *total) {
    const tp_fold *fold = roller->fold;
    const tp_rolled_stock *own = tp_roller_stock(roller, stock);
    const char *back = own->totals + fold->state_bytes;
    if (!own->has_front && !own->has_back) return false;
    tp_fold_copy(fold, total, own->has_front ? own->totals : back);
    if (own->has_front && own->has_back) fold->merge(total, back);
    return true;
}
