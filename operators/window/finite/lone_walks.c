#include "operators/window/finite/lone_walks.h"

#include "operators/window/finite/walker.h"

typedef struct lone_walk {
    tp_walk walk;
    tp_states *panes;
    const tp_result *next_pane;
    bool follows; /* That is of the stock in hand. */
    tp_buffer stock, sort_key;
    tp_sorter *results;
} lone_walk;

static bool take_pane(lone_walk *self, tp_walker *walker, tp_error *err) {
    tp_walk_take(&self->walk, 0, self->next_pane);
    if (!tp_states_next(self->panes, &self->next_pane, err)) return false;
    const tp_result *pane = self->next_pane;
    self->follows =
        pane != NULL && tp_text_equal(tp_cell_text(pane->key), tp_cell_text(walker->key));
    walker->bridged = self->follows && self->walk.folding->fill &&
                      tp_walk_bridges(self->walk.grid, walker->pane_ns, pane->start_ns);
    return true;
}

static bool walk_window(lone_walk *self, tp_walker *walker, tp_error *err) {
    while (self->follows && self->next_pane->start_ns < self->walk.window.panes_until_ns)
        if (!take_pane(self, walker, err)) return false;
    tp_fold_state state;
    tp_result result;
    tp_walk_step(&self->walk, 0, &state, &result);
    const size_t state_bytes = self->walk.folding->fold->state_bytes;
    state.bytes[state_bytes] = 0;
    return tp_sorter_add(self->results, 0,
                         tp_spill_key(&self->sort_key, false, result.start_ns, result.key),
                         (tp_text){state.bytes, state_bytes + result.filled}, err);
}

static bool walk_stock(lone_walk *self, tp_error *err) {
    tp_walk *walk = &self->walk;
    tp_walker *walker = tp_walker_of(walk, 0);
    tp_walk_reset(walk);
    self->stock.size = 0;
    tp_buffer_append_cell(&self->stock, self->next_pane->key);
    walker->key = (tp_cell){.data = self->stock.data, .size = (uint32_t)self->stock.size};
    self->follows = true;
    while (tp_walk_move(walk, walker->start_ns, self->follows ? self->next_pane : NULL))
        if (!walk_window(self, walker, err)) return false;
    return true;
}

static bool sort_by_stock(const tp_gather *gather, tp_sorter *sorter, tp_error *err) {
    tp_states *states = tp_gather_open(gather);
    tp_buffer key = {0};
    bool ok = true;
    for (const tp_result *next; ok && (ok = tp_states_next(states, &next, err)) && next != NULL;)
        ok = tp_sorter_add(sorter, 0, tp_spill_key(&key, true, next->start_ns, next->key),
                           (tp_text){next->state, gather->plan.fold->state_bytes}, err);
    tp_buffer_free(&key);
    tp_states_close(states);
    return ok && tp_sorter_sort(sorter, NULL, err);
}

bool tp_walk_each_stock(const tp_gather *gather, const tp_folding *folding, tp_sorter *results,
                        tp_error *err) {
    tp_sorter *by_stock = tp_sorter_create(tp_gather_spare_bytes(gather) / 2, 1);
    lone_walk self = {.panes = tp_states_of_sorter((tp_spill_form){folding->fold, .by_key = true},
                                                   by_stock, NULL),
                      .results = results};
    tp_walk_init(&self.walk, folding, 1);
    bool ok =
        sort_by_stock(gather, by_stock, err) && tp_states_next(self.panes, &self.next_pane, err);
    while (ok && self.next_pane != NULL) ok = walk_stock(&self, err);
    tp_states_close(self.panes);
    tp_sorter_destroy(by_stock);
    tp_buffer_free(&self.stock);
    tp_buffer_free(&self.sort_key);
    tp_walk_free(&self.walk);
    return ok;
}
