/* The states of tables in memory: a merge of their items, a pane at a time. */
#include "operators/window/finite/states.h"

enum { AHEAD = TP_SHEET_ROWS, NEAR_KEYS = 8192 };

/* What a table has left. */
typedef struct cursor {
    const tp_sorted_table *sorted;
    tp_order_place at;
    const tp_order_item *until;
} cursor;

/* What it has left of the pane in hand. */
typedef struct stretch {
    const tp_order_item *at, *until, *last;
    const char *states;
} stretch;

typedef struct ordered_states {
    tp_states base;
    const tp_order *order;
    size_t record_bytes;
    bool far_keys;
    int64_t pane_ns;
    cursor *cursors;
    stretch *stretches;
    unsigned cursor_count, stretch_count;
} ordered_states;

static bool next_pane(ordered_states *self) {
    uint64_t least = UINT64_MAX;
    for (unsigned i = 0; i < self->cursor_count; i++)
        least = MIN(least, self->cursors[i].at.pane->number);
    self->pane_ns = tp_ranked_time(least);
    for (unsigned i = self->cursor_count; i-- > 0;) {
        cursor *from = &self->cursors[i];
        if (from->at.pane->number != least) continue;
        from->at.pane++;
        const tp_order_item *until = MIN(from->sorted->items + from->at.pane->ref, from->until);
        self->stretches[self->stretch_count++] =
            (stretch){from->at.item, until, from->until - 1, from->sorted->table->states.data};
        from->at.item = until;
        if (until == from->until) *from = self->cursors[--self->cursor_count];
    }
    return self->stretch_count > 0;
}

TP_INLINE void prefetch_key(const ordered_states *self, uint32_t rank) {
    const tp_order *order = self->order;
    const char *key = (const char *)tp_keys_at(tp_order_keys_of(order, rank),
                                               order->keys[rank] >> order->table_bits);
    __builtin_prefetch(key);
    if (self->base.printed) __builtin_prefetch(key + TP_PADDING - 1);
}

/* What the next sheet needs is fetched while this one is read. */
TP_INLINE const char *take_record(const ordered_states *self, stretch *from) {
    const size_t record_bytes = self->record_bytes;
    const tp_order_item coming = *MIN(from->at + AHEAD, from->last);
    const char *state = from->states + coming.record * record_bytes;
    __builtin_prefetch(state);
    for (size_t at = 64; at < record_bytes; at += 64) __builtin_prefetch(state + at);
    __builtin_prefetch(state + MAX(record_bytes, 16) - 1); /* As far as tp_fold_copy reads. */
    if (self->far_keys) prefetch_key(self, coming.rank);
    return from->states + from->at++->record * record_bytes;
}

TP_INLINE void take_equals(const ordered_states *self, stretch *from, uint32_t rank, char *state) {
    while (from->at < from->until && from->at->rank == rank)
        tp_fold_take_more(self->base.fold, state, take_record(self, from));
}

/* Merges the records of the least rank into `state`, and returns that rank. */
TP_INLINE uint32_t take_least(ordered_states *self, char *state) {
    const tp_fold *fold = self->base.fold;
    stretch *first = self->stretches, *least = first, *end = first + self->stretch_count;
    for (stretch *other = first + 1; other < end; other++)
        least = other->at->rank < least->at->rank ? other : least;
    const uint32_t rank = least->at->rank;
    tp_fold_take(fold, state, take_record(self, least));
    for (stretch *from = end; from-- > least;) {
        take_equals(self, from, rank, state);
        if (from->at == from->until) *from = first[--self->stretch_count];
    }
    return rank;
}

/* Gives up to `most` results from the one table that has any left in this pane. */
static uint32_t take_alone(ordered_states *self, tp_result *results, char *state, uint32_t most) {
    const tp_fold *fold = self->base.fold;
    const size_t state_bytes = fold->state_bytes;
    stretch from = self->stretches[0];
    uint32_t count = 0;
    for (; count < most && from.at < from.until; state += state_bytes) {
        const uint32_t rank = from.at->rank;
        results[count].start_ns = self->pane_ns;
        results[count].state = state;
        results[count++].rank = rank;
        tp_fold_take(fold, state, take_record(self, &from));
        take_equals(self, &from, rank, state);
    }
    self->stretches[0].at = from.at;
    self->stretch_count = from.at < from.until;
    return count;
}

static bool fill(tp_states *base, G_GNUC_UNUSED tp_error *err) {
    ordered_states *self = (ordered_states *)base;
    self->far_keys = !base->keyless && self->order->rank_count > NEAR_KEYS;
    uint32_t count = 0;
    while (count < TP_SHEET_ROWS && (self->stretch_count > 0 || next_pane(self))) {
        char *state = base->space + count * base->fold->state_bytes;
        tp_result *result = &base->sheet[count];
        if (self->stretch_count == 1) {
            count += take_alone(self, result, state, TP_SHEET_ROWS - count);
            continue;
        }
        result->start_ns = self->pane_ns;
        result->state = state;
        result->rank = take_least(self, state);
        count++;
    }
    for (uint32_t i = 0; !base->keyless && i < count; i++)
        base->sheet[i].key = tp_order_key(self->order, base->sheet[i].rank);
    base->count = count;
    return true;
}

static void close_ordered(tp_states *base) {
    ordered_states *self = (ordered_states *)base;
    g_free(base->space);
    g_free(self->cursors);
    g_free(self->stretches);
    g_free(self);
}

tp_states *tp_states_of_order(const tp_fold *fold, const tp_order *order, const tp_ranked *cuts) {
    static const tp_ranked everything[] = {{0}, {.number = UINT64_MAX}};
    if (cuts == NULL) cuts = everything;
    ordered_states *self = g_new(ordered_states, 1);
    *self = (ordered_states){.base = {.fold = fold,
                                      .space = g_malloc(TP_SHEET_ROWS * sizeof(tp_fold_state)),
                                      .fill = fill,
                                      .close = close_ordered},
                             .order = order,
                             .cursors = g_new(cursor, order->table_count),
                             .stretches = g_new(stretch, order->table_count)};
    for (unsigned i = 0; i < order->table_count; i++) {
        const tp_sorted_table *sorted = &order->tables[i];
        const cursor from = {sorted, tp_order_seek(sorted, cuts[0]),
                             tp_order_seek(sorted, cuts[1]).item};
        if (from.at.item < from.until) self->cursors[self->cursor_count++] = from;
        self->record_bytes = sorted->table->state_bytes;
    }
    return &self->base;
}
