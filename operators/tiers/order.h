/* Puts the levels of a table in order: by their group's size, then its text, then by price. */
#pragma once

#include "operators/tiers/table.h"
#include "operators/window/radix.h"
#include "stream/core/keys.h"

/* Leaves out the level of no price. The caller frees `items`, whose `ref`s are the levels. */
typedef struct tp_level_order {
    tp_ranked *items;
    size_t count;
} tp_level_order;

tp_level_order tp_level_order_make(const tp_level_table *table, const tp_keys *groups);

/* For reading them from front to back. */
TP_INLINE const tp_level *tp_level_order_at(tp_level_order order, const tp_level_table *table,
                                            size_t index) {
    enum { AHEAD = 64 };
    const tp_level *ahead =
        tp_level_at(table, order.items[MIN(index + AHEAD, order.count - 1)].ref);
    __builtin_prefetch(ahead);
    __builtin_prefetch(&ahead->rows);
    return tp_level_at(table, order.items[index].ref);
}
