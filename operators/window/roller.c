#include "operators/window/roller.h"

enum { AHEAD_BYTES = 128 };

typedef struct item {
    int64_t pane_ns;
    _Alignas(16) char state[];
} item;

static item *item_at(const tp_roller *roller, uint32_t index) {
    return tp_deque_at(&roller->panes, index);
}

/* Many rollers take turns, more than the processor can follow by itself. */
TP_INLINE void prefetch_ahead(const item *current) {
    __builtin_prefetch((const char *)current + AHEAD_BYTES, 1);
}

tp_roller *tp_roller_create(const tp_fold *fold) {
    tp_roller *roller = g_malloc0(sizeof *roller + fold->state_bytes);
    roller->panes.item_bytes = (uint32_t)(sizeof(item) + fold->state_bytes);
    return roller;
}

void tp_roller_destroy(tp_roller *roller) {
    if (roller != NULL) tp_deque_free(&roller->panes);
    g_free(roller);
}

void tp_roller_clear(tp_roller *roller) { roller->panes.count = roller->middle = 0; }

void tp_roller_push(tp_roller *roller, const tp_fold *fold, int64_t pane_ns, const void *state) {
    if (roller->panes.count == roller->middle)
        tp_fold_copy(fold, roller->back, state);
    else
        fold->merge(roller->back, state);
    item *pushed = tp_deque_push(&roller->panes);
    prefetch_ahead(pushed);
    pushed->pane_ns = pane_ns;
    tp_fold_copy(fold, pushed->state, state);
}

static void turn_over(tp_roller *roller, const tp_fold *fold) {
    roller->middle = roller->panes.count;
    for (uint32_t i = roller->middle; i > 1; i--)
        fold->merge(item_at(roller, i - 2)->state, item_at(roller, i - 1)->state);
}

bool tp_roller_total(tp_roller *roller, const tp_fold *fold, int64_t start_ns, void *total) {
    bool back_is_stale = false;
    for (; roller->panes.count > 0 && item_at(roller, 0)->pane_ns < start_ns;
         tp_deque_shift(&roller->panes)) {
        back_is_stale = roller->middle == 0;
        roller->middle -= !back_is_stale;
    }
    if (roller->panes.count == 0) return false;
    prefetch_ahead(item_at(roller, 0));
    if (back_is_stale) turn_over(roller, fold);
    tp_fold_copy(fold, total, roller->middle > 0 ? item_at(roller, 0)->state : roller->back);
    if (roller->middle > 0 && roller->middle < roller->panes.count)
        fold->merge(total, roller->back);
    return true;
}
