/* Puts the levels of a table in order: by their group's size, then its text, then by price. */
#pragma once

#include "operators/tiers/numbering.h"
#include "operators/window/radix.h"
#include "stream/core/decimal.h"

enum { TP_GROUP_BITS = 32, TP_PRICE_BITS = 96 };

/* A level's key is its price, made positive, above its group's number. 0 is no price. */
TP_INLINE tp_level_key tp_level_key_make(tp_decimal price, uint32_t group) {
    return ((tp_level_key)price + ((tp_level_key)1 << (TP_PRICE_BITS - 1))) << TP_GROUP_BITS |
           group;
}

TP_INLINE tp_level_key tp_level_key_of(const tp_key *level) {
    return (tp_level_key)level->words[1] << 64 | level->words[0];
}

/* Leaves out the level of no price. The caller frees `items`, whose `ref`s are the levels. */
typedef struct tp_level_order {
    tp_ranked *items;
    size_t count;
} tp_level_order;

tp_level_order tp_level_order_make(const tp_keys *table, const tp_keys *groups);

/* For reading them from front to back. */
TP_INLINE const tp_key *tp_level_order_at(tp_level_order order, const tp_keys *table,
                                          size_t index) {
    enum { AHEAD = 24 };
    if (index + AHEAD < order.count)
        __builtin_prefetch(tp_keys_at(table, order.items[index + AHEAD].ref));
    return tp_keys_at(table, order.items[index].ref);
}
