/* Numbers levels in order of first sight, and counts their rows. It is there to miss the cache less
 * than tp_keys would: a level takes half the room. Starts zeroed. Threads: one at a time. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/decimal.h"

/* A group's number, above a price that is made positive. 0 is no price. */
typedef unsigned __int128 tp_level_key;

enum { TP_PRICE_BITS = 96 };

TP_INLINE tp_level_key tp_level_key_make(tp_decimal price, uint32_t group) {
    return (tp_level_key)price + ((tp_level_key)(2 * (uint64_t)group + 1) << (TP_PRICE_BITS - 1));
}

TP_INLINE uint32_t tp_level_key_group(tp_level_key key) { return (uint32_t)(key >> TP_PRICE_BITS); }

typedef struct __attribute__((packed, aligned(4))) tp_level {
    tp_level_key key;
    uint32_t rows;
} tp_level;

typedef struct tp_level_table {
    tp_buffer levels; /* Of tp_level, by number. */
    tp_buffer buckets;
    uint32_t count, bucket_mask;
} tp_level_table;

void tp_level_table_count(tp_level_table *table, const tp_level_key *keys, size_t count,
                          uint32_t *numbers);
/* Counts the rows of only one level in so many, always the same ones. Returns how many rows. */
enum { TP_LEVELS_A_SAMPLE = 64 };
size_t tp_level_table_sample(tp_level_table *table, const tp_level_key *keys, size_t count);
void tp_level_table_free(tp_level_table *table);

TP_INLINE tp_level *tp_level_at(const tp_level_table *table, uint32_t number) {
    return (tp_level *)table->levels.data + number;
}
