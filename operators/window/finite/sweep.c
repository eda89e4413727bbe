#include "operators/window/finite/sweep.h"

#include "operators/window/finite/states.h"
#include "operators/window/finite/walker.h"

/* All stocks move through time together. A stock is listed from the first window of a pane for as
 * long as it has a next window of its own. */
struct tp_sweep {
    const tp_order *order;
    tp_walk walk; /* Its stocks are ranks. */
    tp_states *panes;
    const tp_result *next_pane; /* NULL at the end. */
    int64_t *followers;         /* For --fill: the pane of the same stock after each, in order. */
    size_t taken;
    /* Ranks. Those before `kept` stay listed, and those from `at` on have yet to take this step. */
    uint32_t *listed;
    size_t kept, at, listed_count;
    int64_t soonest_ns; /* The next window of those that stay. */
    tp_buffer woken;    /* Of tp_ranked. */
};

TP_INLINE void read_pane(tp_sweep *self) {
    if (!tp_states_next(self->panes, &self->next_pane, NULL)) g_assert_not_reached();
}

static void open_panes(tp_sweep *self) {
    self->panes = tp_states_of_order(self->walk.folding->fold, self->order, NULL);
    self->panes->keyless = true;
    read_pane(self);
}

static void find_followers(tp_sweep *self) {
    size_t records = 0;
    for (unsigned i = 0; i < self->order->table_count; i++)
        records += self->order->tables[i].table->count;
    int64_t *next = self->followers = tp_prefer_huge_pages(g_new(int64_t, records));
    g_autofree int64_t **last = g_new0(int64_t *, self->order->rank_count);
    for (open_panes(self); self->next_pane != NULL; read_pane(self)) {
        int64_t **before = &last[self->next_pane->rank];
        if (*before != NULL) **before = self->next_pane->start_ns;
        *before = next;
        *next++ = TP_NEVER;
    }
    tp_states_close(self->panes);
}

tp_sweep *tp_sweep_create(const tp_order *order, const tp_folding *folding) {
    tp_sweep *self = g_new(tp_sweep, 1);
    *self = (tp_sweep){
        .order = order, .listed = g_new(uint32_t, order->rank_count), .soonest_ns = TP_NEVER};
    tp_walk_init(&self->walk, folding, order->rank_count);
    for (uint32_t rank = 0; rank < order->rank_count; rank++)
        tp_walker_of(&self->walk, rank)->key = tp_order_key(order, rank);
    if (folding->fill) find_followers(self);
    open_panes(self);
    return self;
}

void tp_sweep_destroy(tp_sweep *self) {
    tp_walk_free(&self->walk);
    tp_states_close(self->panes);
    tp_buffer_free(&self->woken);
    g_free(self->followers);
    g_free(self->listed);
    g_free(self);
}

static void take_panes(tp_sweep *self) {
    const tp_walk walk = self->walk;
    for (const tp_result *pane;
         (pane = self->next_pane) != NULL && pane->start_ns < walk.window.panes_until_ns;
         read_pane(self)) {
        tp_walker *walker = tp_walker_of(&walk, pane->rank);
        if (walker->start_ns == TP_NEVER)
            tp_buffer_append(&self->woken, &(tp_ranked){.rank = pane->rank}, sizeof(tp_ranked));
        if (self->followers != NULL) walker->following_ns = self->followers[self->taken++];
        tp_walk_take(&walk, pane->rank, pane);
    }
}

/* Merges from the back, in place. */
static void list_woken(tp_sweep *self) {
    size_t woken_count = self->woken.size / sizeof(tp_ranked);
    self->listed_count = self->kept + woken_count;
    if (woken_count == 0) return;
    tp_ranked *spare = (tp_ranked *)tp_buffer_reserve(&self->woken, self->woken.size);
    tp_ranked *woken = (tp_ranked *)self->woken.data;
    tp_radix_by_rank(woken, spare, woken_count);
    uint32_t *listed = self->listed;
    for (size_t kept = self->kept, to = self->listed_count; woken_count > 0;)
        listed[--to] = kept > 0 && listed[kept - 1] > woken[woken_count - 1].rank
                           ? listed[--kept]
                           : woken[--woken_count].rank;
    self->woken.size = 0;
}

static bool next_window(tp_sweep *self) {
    const int64_t waking_ns = self->next_pane != NULL
                                  ? tp_walk_start_for(&self->walk, self->next_pane->start_ns)
                                  : TP_NEVER;
    const int64_t start_ns = MIN(self->soonest_ns, waking_ns);
    if (start_ns == TP_NEVER) return false;
    tp_walk_move(&self->walk, start_ns);
    take_panes(self);
    list_woken(self);
    self->at = self->kept = 0;
    self->soonest_ns = TP_NEVER;
    return true;
}

/* Goes through up to `most` of the listed stocks, and returns how many results they gave. */
static size_t step_listed(tp_sweep *self, tp_result *results, char *states, size_t most) {
    const tp_walk *walk = &self->walk;
    const size_t until = MIN(self->listed_count, self->at + most);
    const size_t state_bytes = walk->folding->fold->state_bytes;
    size_t count = 0, kept = self->kept;
    int64_t soonest_ns = self->soonest_ns;
    for (size_t at = self->at; at < until; at++) {
        const uint32_t rank = self->listed[at];
        const tp_walker *walker = tp_walker_of(walk, rank);
        if (walker->start_ns == walk->window.start_ns) {
            tp_walk_step(walk, rank, states + count * state_bytes, &results[count]);
            count++;
        }
        self->listed[kept] = rank;
        kept += walker->start_ns != TP_NEVER;
        soonest_ns = MIN(soonest_ns, walker->start_ns);
    }
    self->at = until;
    self->kept = kept;
    self->soonest_ns = soonest_ns;
    return count;
}

size_t tp_sweep_take(tp_sweep *self, tp_result *results, char *states, size_t most) {
    const size_t state_bytes = self->walk.folding->fold->state_bytes;
    size_t count = 0;
    while (count < most && (self->at < self->listed_count || next_window(self)))
        count += step_listed(self, results + count, states + count * state_bytes, most - count);
    return count;
}
