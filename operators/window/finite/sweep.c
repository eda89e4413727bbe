#include "operators/window/finite/sweep.h"

/* All stocks move through time together. A stock with a row in the next window stays on the list;
 * any other waits in a heap, by the start of its next window and then its rank. */
struct tp_sweep {
    const tp_folding *folding;
    tp_grid *grid;
    tp_window window;
    tp_walker **walkers; /* By rank. */
    size_t stock_count, walking_count;
    uint32_t *listed, *next_listed;
    size_t listed_at, listed_count, next_count;
    tp_ranked *waiting;
    size_t waiting_count;
};

static bool waits_less(tp_ranked a, tp_ranked b) {
    return a.number != b.number ? (int64_t)a.number < (int64_t)b.number : a.rank < b.rank;
}

static void place_waiting(tp_sweep *self, size_t at, tp_ranked item) {
    for (; at > 0 && waits_less(item, self->waiting[(at - 1) / 2]); at = (at - 1) / 2)
        self->waiting[at] = self->waiting[(at - 1) / 2];
    self->waiting[at] = item;
}

static void push_waiting(tp_sweep *self, uint32_t rank) {
    const tp_ranked item = {.number = (uint64_t)self->walkers[rank]->start_ns, .rank = rank};
    place_waiting(self, self->waiting_count++, item);
}

static void pop_waiting(tp_sweep *self) {
    const tp_ranked last = self->waiting[--self->waiting_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->waiting_count; at = child) {
        child += child + 1 < self->waiting_count &&
                 waits_less(self->waiting[child + 1], self->waiting[child]);
        self->waiting[at] = self->waiting[child];
    }
    place_waiting(self, at, last);
}

static bool start_walkers(tp_sweep *self, const tp_gather *gather, tp_error *err) {
    for (size_t from = 0, until = 0; from < gather->item_count; from = until) {
        const uint32_t rank = gather->items[from].rank;
        while (until < gather->item_count && gather->items[until].rank == rank) until++;
        tp_gather_reader reader = tp_gather_open(gather, from, until);
        if (!tp_gather_read(&reader, err)) return false;
        self->walkers[rank] = tp_walker_create(self->folding, self->grid, &reader, reader.key);
        self->walking_count++;
        push_waiting(self, rank);
    }
    return true;
}

tp_sweep *tp_sweep_create(const tp_gather *gather, const tp_folding *folding, tp_error *err) {
    const size_t count =
        gather->item_count > 0 ? gather->items[gather->item_count - 1].rank + 1 : 0;
    tp_sweep *self = g_new(tp_sweep, 1);
    *self = (tp_sweep){.folding = folding,
                       .grid = tp_grid_create(&folding->rules),
                       .window = {.start_ns = TP_NO_TIME},
                       .walkers = g_new0(tp_walker *, count),
                       .stock_count = count,
                       .listed = g_new(uint32_t, count),
                       .next_listed = g_new(uint32_t, count),
                       .waiting = g_new(tp_ranked, count)};
    if (start_walkers(self, gather, err)) return self;
    tp_sweep_destroy(self);
    return NULL;
}

void tp_sweep_destroy(tp_sweep *self) {
    for (size_t rank = 0; rank < self->stock_count; rank++) tp_walker_destroy(self->walkers[rank]);
    tp_grid_destroy(self->grid);
    g_free(self->walkers);
    g_free(self->listed);
    g_free(self->next_listed);
    g_free(self->waiting);
    g_free(self);
}

bool tp_sweep_is_over(const tp_sweep *self) { return self->walking_count == 0; }

static void next_window(tp_sweep *self) {
    uint32_t *used = self->listed;
    self->listed = self->next_listed;
    self->next_listed = used;
    self->listed_count = self->next_count;
    self->listed_at = self->next_count = 0;
    self->window = tp_grid_window(
        self->grid, self->listed_count > 0 ? self->window.next_ns : (int64_t)self->waiting->number);
}

static uint32_t next_stock(tp_sweep *self) {
    for (;; next_window(self)) {
        const uint32_t listed =
            self->listed_at < self->listed_count ? self->listed[self->listed_at] : UINT32_MAX;
        if (self->waiting_count > 0 && self->waiting->rank < listed &&
            (int64_t)self->waiting->number == self->window.start_ns) {
            const uint32_t woken = self->waiting->rank;
            pop_waiting(self);
            return woken;
        }
        if (listed != UINT32_MAX) return self->listed[self->listed_at++];
    }
}

static void put_back(tp_sweep *self, uint32_t rank, bool is_daily) {
    const int64_t start_ns = self->walkers[rank]->start_ns;
    if (start_ns == TP_NEVER) {
        g_clear_pointer(&self->walkers[rank], tp_walker_destroy);
        self->walking_count--;
    } else if (start_ns == self->window.next_ns && !is_daily) {
        self->next_listed[self->next_count++] = rank;
    } else {
        push_waiting(self, rank);
    }
}

bool tp_sweep_take(tp_sweep *self, tp_result *results, char *states, size_t *count, tp_error *err) {
    const tp_fold *fold = self->folding->fold;
    const bool is_daily = tp_grid_is_daily(&self->folding->rules);
    const size_t most = *count;
    for (*count = 0; *count < most && !tp_sweep_is_over(self); states += fold->state_bytes) {
        const uint32_t rank = next_stock(self);
        tp_result *result = &results[(*count)++];
        if (!tp_walker_step(self->walkers[rank], self->folding, self->grid, &self->window, states,
                            result, err))
            return false;
        if (result->state != states) tp_fold_copy(fold, states, result->state);
        result->state = states;
        put_back(self, rank, is_daily);
    }
    return true;
}
