/* One lane's records: each holds ticks of one key and pane. Starts zeroed but for `state_bytes`.
 *
 * Each key remembers its newest pane, which serves input in time order with no second look-up. The
 * index is brought up to date only when a tick goes back in time. A key and pane may have several
 * records, though seldom. */
#pragma once

#include "operators/window/radix.h"
#include "stream/core/batch.h"
#include "stream/core/keys.h"

typedef struct tp_table_slot {
    int64_t pane_ns;
    uint32_t id;
    uint32_t after; /* The record's number plus one; 0 if the slot is empty. */
} tp_table_slot;

typedef struct tp_table_index {
    tp_table_slot *slots;
    uint32_t slot_count, used;
    uint32_t records, runs; /* How many have been through it. */
    size_t most_bytes;      /* The owner's to set. Past it, the index forgets what it has. */
} tp_table_index;

typedef struct tp_table {
    size_t state_bytes;
    tp_keys keys;
    tp_buffer ids, states; /* By record. */
    uint32_t count;
    /* A run is records that follow one another in one pane: a tp_ranked, with the pane as `number`
     * and the first record as `ref`. */
    tp_buffer runs;
    uint32_t longest_run; /* Before the last. */
    bool went_back;       /* Else no pane has two runs. */
    tp_table_index index;
} tp_table;

/* Finds the states of up to TP_BATCH_ROWS rows, zeroed where they are new, and their keys' numbers.
 * The states stay where they are until the next call. */
void tp_table_find(tp_table *table, const tp_cell *keys, const int64_t *panes, uint32_t count,
                   uint32_t *ids, void **states);
/* Starts another record for a key and pane that have one. */
void tp_table_renew(tp_table *table, uint32_t id, int64_t pane_ns);

/* What it takes, and the part of that which serves only to find records. */
size_t tp_table_bytes(const tp_table *table);
size_t tp_table_index_bytes(const tp_table *table);
/* About the most keys that a pane has. */
size_t tp_table_pane_limit(const tp_table *table);
/* Leaves only what is needed to read the records. */
void tp_table_drop_index(tp_table *table);
/* Leaves it empty and usable. */
void tp_table_free(tp_table *table);

TP_INLINE char *tp_table_state_at(const tp_table *table, uint32_t record) {
    return table->states.data + record * table->state_bytes;
}

TP_INLINE size_t tp_table_run_count(const tp_table *table) {
    return table->runs.size / sizeof(tp_ranked);
}
