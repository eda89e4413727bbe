/* One lane's records: each holds ticks of one key and pane. A key and pane may have several, though
 * seldom. Starts zeroed but for `state_bytes`. A state is found in one of three ways:
 *
 * - A pane that is new to the table, where the last one was busy, is *open*: its states lie in an
 *   array by key number. The first row of another pane closes it, and makes records of those used.
 * - Each key remembers its newest record, which serves all input that is in time order by stock.
 * - The index is brought up to date, and asked, only when a tick goes back in time. */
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
    uint32_t records, runs;           /* How many have been through it. */
    uint32_t first_record, first_run; /* Those before are never asked for. */
} tp_table_index;

typedef struct tp_table {
    size_t state_bytes;
    /* The owner's to set: the most that the index, or a pane as it opens, may take. An index that
     * would outgrow it forgets what it has. */
    size_t room_bytes;
    tp_keys keys;
    tp_buffer ids, states; /* By record. */
    uint32_t count;
    /* A run is records that follow one another in one pane: a tp_ranked, with the pane as `number`
     * and the first record as `ref`. */
    tp_buffer runs;
    uint32_t longest_run;          /* Before the last. */
    bool went_back;                /* Else no pane has two runs. */
    int64_t least_ns, greatest_ns; /* Of the panes, once there is one. */
    /* The pane of the last row, and how many rows in a row it has had. */
    int64_t pane_ns;
    size_t pane_rows;
    bool open;     /* That pane is. Its states follow those of the records. */
    bool was_busy; /* The pane before it had as many rows as there are keys. */
    tp_table_index index;
    size_t rows_gone_back; /* That were looked for in it. */
} tp_table;

/* Finds the states of rows from `from` on, given the numbers of their keys in the table's `keys`.
 * Returns where it stopped, at most at `until` and TP_BATCH_ROWS. New states are zeroed, and none
 * may be left so. They stay where they are until the next call. */
uint32_t tp_table_find(tp_table *table, const uint32_t *ids, const int64_t *panes, uint32_t from,
                       uint32_t until, void **states);
/* Closes the open pane and adds a record, which takes the place of any that the key and pane have
 * for the rows to come. Returns its zeroed state. */
void *tp_table_renew(tp_table *table, uint32_t id, int64_t pane_ns);
/* For rows whose keys have had none so far, or few. */
void tp_table_empty_index(tp_table *table);
/* By key number: one more than its last record in a pane, or 0. Sees only the latest runs. */
uint32_t *tp_table_recent_records(const tp_table *table, int64_t pane_ns);
/* Removes the open pane, and gives its used states and their keys. Each array has room for all
 * keys. Returns how many they are. */
uint32_t tp_table_take_open(tp_table *table, uint32_t *ids, char *states);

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

/* The most records that it has, once the open pane is closed. */
TP_INLINE size_t tp_table_most_records(const tp_table *table) {
    return table->count + (table->open ? table->keys.count : 0);
}
