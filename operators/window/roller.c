#include "operators/window/roller.h"

tp_roller *tp_roller_create(const tp_fold *fold, size_t stock_count) {
    const size_t stock_bytes = sizeof(tp_rolled_stock) + 2 * fold->state_bytes;
    const tp_deque empty = {.item_bytes = (uint32_t)(sizeof(tp_rolled_pane) + fold->state_bytes)};
    tp_roller *roller = tp_prefer_huge_pages(g_malloc0(sizeof *roller + stock_count * stock_bytes));
    *roller = (tp_roller){fold, empty, empty, stock_count, stock_bytes};
    return roller;
}

void tp_roller_destroy(tp_roller *roller) {
    if (roller == NULL) return;
    tp_deque_free(&roller->front);
    tp_deque_free(&roller->back);
    g_free(roller);
}

void tp_roller_clear(tp_roller *roller) {
    roller->front.count = roller->back.first = roller->back.count = 0;
    for (size_t stock = 0; stock < roller->stock_count; stock++)
        *tp_roller_stock(roller, stock) = (tp_rolled_stock){0};
}

size_t tp_roller_bytes(const tp_roller *roller) {
    return sizeof *roller + roller->stock_count * roller->stock_bytes +
           tp_deque_bytes(&roller->front) + tp_deque_bytes(&roller->back);
}

TP_INLINE void swap_states(size_t state_bytes, char *a, char *b) {
    for (size_t at = 0; at < state_bytes; at += 16) {
        char held[16];
        memcpy(held, a + at, sizeof held);
        memcpy(a + at, b + at, sizeof held);
        memcpy(b + at, held, sizeof held);
    }
}

static void turn_over(tp_roller *roller) {
    const tp_deque panes = roller->back;
    const tp_fold *fold = roller->fold;
    roller->back = roller->front;
    roller->back.first = 0;
    roller->front = panes;
    for (uint32_t i = panes.count; i-- > 0;) {
        tp_rolled_pane *pane = tp_deque_at(&panes, i);
        tp_rolled_stock *own = tp_roller_stock(roller, pane->stock);
        __builtin_prefetch((char *)pane - TP_ROLLER_AHEAD_BYTES, 1);
        pane->has_later = own->has_front;
        swap_states(fold->state_bytes, pane->state, own->totals);
        if (own->has_front) fold->merge(own->totals, pane->state);
        own->has_front = true;
        own->has_back = false;
    }
}

TP_INLINE bool starts_before(const tp_deque *panes, int64_t start_ns) {
    return panes->count > 0 && ((tp_rolled_pane *)tp_deque_at(panes, 0))->pane_ns < start_ns;
}

static void drop_from_front(tp_roller *roller, int64_t start_ns) {
    tp_deque front = roller->front;
    for (; starts_before(&front, start_ns); tp_deque_shift(&front)) {
        const tp_rolled_pane *pane = tp_deque_at(&front, 0);
        tp_rolled_stock *own = tp_roller_stock(roller, pane->stock);
        __builtin_prefetch((const char *)pane + TP_ROLLER_AHEAD_BYTES);
        own->has_front = pane->has_later;
        tp_fold_copy(roller->fold, own->totals, pane->state);
    }
    roller->front = front;
}

void tp_roller_advance(tp_roller *roller, int64_t start_ns) {
    drop_from_front(roller, start_ns);
    if (!starts_before(&roller->back, start_ns)) return;
    turn_over(roller);
    drop_from_front(roller, start_ns);
}
