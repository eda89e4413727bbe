/* One lane's states, by key and pane. Starts zeroed but for `state_bytes`.
 *
 * Each key remembers its newest pane, which serves input in time order with no second look-up. The
 * index of all records is brought up to date only when a tick goes back in time. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/keys.h"

typedef struct __attribute__((packed, aligned(4))) tp_table_head {
    int64_t pane_ns;
    uint32_t key;
} tp_table_head;

/* A run is records that follow one another in one pane. */
typedef struct tp_table_runs {
    uint32_t count;
    uint32_t last_from, longest; /* The longest before the last. */
    bool went_back;              /* Else no pane has two. */
} tp_table_runs;

typedef struct tp_table {
    size_t state_bytes;
    tp_keys keys;
    tp_buffer heads, states; /* By record. */
    uint32_t count;
    tp_table_runs runs;
    uint64_t *slots; /* Half a hash above a record's number plus one; or 0. */
    uint32_t slot_count, indexed;
} tp_table;

/* Finds the states of up to TP_BATCH_ROWS rows, zeroed where they are new, and their keys' numbers.
 * The states stay where they are until the next call. */
void tp_table_find(tp_table *table, const tp_cell *keys, const int64_t *panes, uint32_t count,
                   uint32_t *ids, void **states);
size_t tp_table_bytes(const tp_table *table);
/* No pane has more records than this. */
size_t tp_table_pane_limit(const tp_table *table);
/* Leaves only what is needed to read the records. */
void tp_table_drop_index(tp_table *table);
/* Both leave it empty and usable; the first keeps the records' memory. */
void tp_table_clear(tp_table *table);
void tp_table_free(tp_table *table);

TP_INLINE const tp_table_head *tp_table_head_at(const tp_table *table, uint32_t record) {
    return (const tp_table_head *)table->heads.data + record;
}

TP_INLINE void *tp_table_state_at(const tp_table *table, uint32_t record) {
    return table->states.data + record * table->state_bytes;
}
