#include "operators/window/finite/exchange.h"

#include <pthread.h>

/* With more keys, looking them up again would cost more than the memory does. A pane of fewer rows
 * is seldom shared. */
enum { MOST_KEYS = 1 << 15, LEAST_ROWS = 512, KEEPER_BITS = 8 };

typedef struct parcel {
    struct parcel *next;
    size_t bytes;
    int64_t pane_ns;
    uint32_t count;
    tp_cell *keys;
    uint32_t *ids; /* The sender's, and then the receiver's. */
    _Alignas(16) char states[];
} parcel;

typedef struct keeper {
    int64_t pane_ns;
    unsigned lane;
} keeper;

struct tp_exchange {
    const tp_fold *fold;
    unsigned lanes;
    pthread_mutex_t lock; /* For all that follows. */
    size_t free_bytes;
    keeper keepers[1 << KEEPER_BITS]; /* Of recent panes, by hash. */
    parcel *inboxes[];
};

tp_exchange *tp_exchange_create(const tp_fold *fold, unsigned lanes, size_t memory_bytes) {
    tp_exchange *self = g_malloc0(sizeof *self + lanes * sizeof(parcel *));
    self->fold = fold;
    self->lanes = lanes;
    self->free_bytes = memory_bytes;
    pthread_mutex_init(&self->lock, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(self->keepers); i++) self->keepers[i].pane_ns = TP_NO_TIME;
    return self;
}

void tp_exchange_destroy(tp_exchange *self) {
    if (self == NULL) return;
    for (unsigned lane = 0; lane < self->lanes; lane++)
        for (parcel *first; (first = self->inboxes[lane]) != NULL; g_free(first))
            self->inboxes[lane] = first->next;
    g_free(self);
}

/* The lane that keeps the pane, with `bytes` set aside if it is another. */
static unsigned find_keeper(tp_exchange *self, unsigned lane, int64_t pane_ns, size_t bytes) {
    keeper *known = &self->keepers[(uint64_t)pane_ns * 0x9E3779B97F4A7C15 >> (64 - KEEPER_BITS)];
    pthread_mutex_lock(&self->lock);
    if (known->pane_ns != pane_ns || bytes > self->free_bytes) *known = (keeper){pane_ns, lane};
    const unsigned found = known->lane;
    if (found != lane) self->free_bytes -= bytes;
    pthread_mutex_unlock(&self->lock);
    return found;
}

static size_t parcel_bytes(const tp_table *table) {
    const size_t each =
        table->state_bytes + sizeof(tp_cell) + sizeof(uint32_t) + TP_KEY_INLINE_BYTES;
    return sizeof(parcel) + table->keys.count * each + table->keys.far_bytes + TP_PADDING;
}

static parcel *pack(tp_table *table, size_t bytes) {
    const size_t most = table->keys.count;
    parcel *packed = g_malloc(bytes);
    *packed = (parcel){.bytes = bytes, .pane_ns = table->pane_ns};
    packed->keys = (tp_cell *)(packed->states + most * table->state_bytes);
    packed->ids = (uint32_t *)(packed->keys + most);
    packed->count = tp_table_take_open(table, packed->ids, packed->states);
    char *text = (char *)(packed->ids + most);
    for (uint32_t i = 0; i < packed->count; i++) {
        const tp_cell key = tp_keys_cell(&table->keys, packed->ids[i]);
        packed->keys[i] = (tp_cell){.data = text, .size = key.size};
        text = tp_cell_copy(text, key);
    }
    return packed;
}

void tp_exchange_leave(tp_exchange *self, unsigned lane, tp_table *table) {
    if (self->lanes == 1 || table->keys.count > MOST_KEYS || table->pane_rows < LEAST_ROWS) return;
    const size_t bytes = parcel_bytes(table);
    const unsigned to = find_keeper(self, lane, table->pane_ns, bytes);
    if (to != lane) {
        parcel *packed = pack(table, bytes);
        pthread_mutex_lock(&self->lock);
        packed->next = self->inboxes[to];
        self->inboxes[to] = packed;
        pthread_mutex_unlock(&self->lock);
    }
    tp_exchange_receive(self, lane, table);
}

static bool join(const tp_fold *fold, void *kept, const void *more) {
    if (fold->tally != NULL) return fold->tally->join(kept, more);
    fold->merge(kept, more);
    return true;
}

static void unpack(const tp_fold *fold, parcel *packed, tp_table *table) {
    tp_keys_intern(&table->keys, packed->keys, packed->count, packed->ids);
    g_autofree uint32_t *after = tp_table_recent_records(table, packed->pane_ns);
    for (uint32_t i = 0; i < packed->count; i++) {
        const char *state = packed->states + i * table->state_bytes;
        const uint32_t id = packed->ids[i];
        if (G_UNLIKELY(after[id] == 0 ||
                       !join(fold, tp_table_state_at(table, after[id] - 1), state)))
            memcpy(tp_table_renew(table, id, packed->pane_ns), state, table->state_bytes);
    }
}

void tp_exchange_receive(tp_exchange *self, unsigned lane, tp_table *table) {
    pthread_mutex_lock(&self->lock);
    parcel *first = g_steal_pointer(&self->inboxes[lane]);
    for (const parcel *packed = first; packed != NULL; packed = packed->next)
        self->free_bytes += packed->bytes;
    pthread_mutex_unlock(&self->lock);
    for (parcel *packed; (packed = first) != NULL; g_free(packed)) {
        first = packed->next;
        unpack(self->fold, packed, table);
    }
}
