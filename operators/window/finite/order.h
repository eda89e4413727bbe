/* The records of some tables in order of pane and then key. Each table is sorted by itself, on any
 * lane, and the states stay where they lie. Keys are compared as text once, which gives each a rank
 * that holds for all the tables. */
#pragma once

#include "operators/window/finite/key_order.h"
#include "operators/window/finite/table.h"
#include "stream/core/pool.h"

typedef struct tp_order_item {
    uint32_t rank, record;
} tp_order_item;

typedef struct tp_sorted_table {
    tp_table *table;
    tp_sorted_key *keys; /* While sorting. */
    tp_order_item *items;
    /* Each pane as `number`, with its first item as `ref`; and one more, for the end. */
    const tp_ranked *panes;
    uint32_t pane_count;
} tp_sorted_table;

typedef struct tp_order {
    tp_sorted_table *tables;
    unsigned table_count, table_bits;
    uint32_t *keys; /* By rank: a key's number above that of a table that has it. */
    uint32_t rank_count;
} tp_order;

/* Borrows the tables, which can then only be freed. One table needs no pool. */
void tp_order_init(tp_order *order, tp_table *const *tables, unsigned count, tp_pool *pool);
void tp_order_free(tp_order *order);
/* The most that a table and its part of an order take: while it is made, or later beside the
 * `reader_bytes` of whoever reads it. */
size_t tp_order_bytes(const tp_table *table, size_t reader_bytes);

/* Places that cut the order into parts of about `records`, each a pane as `number` and a `rank`.
 * There is one more than `*part_count`. */
tp_ranked *tp_order_cut(const tp_order *order, size_t records, size_t *part_count);

TP_INLINE const tp_keys *tp_order_keys_of(const tp_order *order, uint32_t rank) {
    return &order->tables[order->keys[rank] & ((1U << order->table_bits) - 1)].table->keys;
}

TP_INLINE tp_cell tp_order_key(const tp_order *order, uint32_t rank) {
    return tp_keys_cell(tp_order_keys_of(order, rank), order->keys[rank] >> order->table_bits);
}

/* A place in a sorted table. */
typedef struct tp_order_place {
    const tp_ranked *pane; /* That of `item`. */
    const tp_order_item *item;
} tp_order_place;

/* Of the first record that is not before `cut`. */
tp_order_place tp_order_seek(const tp_sorted_table *sorted, tp_ranked cut);
