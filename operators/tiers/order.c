#include "operators/tiers/order.h"

static tp_cell group_text(const void *groups, uint32_t id) { return tp_keys_cell(groups, id); }

static uint32_t *rank_groups(const tp_keys *groups) {
    const uint32_t count = tp_keys_limit(groups);
    g_autofree tp_ranked *items = g_new(tp_ranked, 2 * (size_t)count);
    for (uint32_t id = 0; id < count; id++)
        items[id] = (tp_ranked){.rank = tp_keys_at(groups, id)->size, .ref = id};
    tp_radix_by_text(items, items + count, count, group_text, groups);
    tp_radix_by_rank(items, items + count, count);
    uint32_t *ranks = g_new(uint32_t, count);
    for (uint32_t rank = 0; rank < count; rank++) ranks[items[rank].ref] = rank;
    return ranks;
}

/* The price, moved so that all within some millions of 0 differ only in their low 64 bits. */
static tp_level_key spread_of(const tp_level *level) {
    return (level->key >> TP_GROUP_BITS) + ((tp_level_key)1 << 63);
}

/* Prices have few places, so they differ by multiples of a high power of five, and dividing by that
 * saves passes. A multiple times the inverse is its quotient, and any other number comes out
 * larger. */
static void drop_common_fives(tp_ranked *items, size_t count) {
    enum { MOST_PLACES = 12 };
    uint64_t least = UINT64_MAX, inverse = 1, power = 1;
    for (size_t i = 0; i < count; i++) least = MIN(least, items[i].number);
    for (int i = 0; i < MOST_PLACES; i++, power *= 5) inverse *= UINT64_C(0xCCCCCCCCCCCCCCCD);
    for (size_t i = 0, most = UINT64_MAX / power; i < count; i++)
        for (; (items[i].number - least) * inverse > most; most = UINT64_MAX / power) {
            inverse *= 5;
            power /= 5;
        }
    for (size_t i = 0; i < count; i++) items[i].number = (items[i].number - least) * inverse;
}

tp_level_order tp_level_order_make(const tp_level_table *table, const tp_keys *groups) {
    const size_t limit = table->count;
    if (limit == 0) return (tp_level_order){0};
    g_autofree uint32_t *group_ranks = rank_groups(groups);
    tp_ranked *items = tp_prefer_huge_pages(g_new(tp_ranked, 2 * limit)), *spare = items + limit;
    size_t count = 0;
    uint32_t some_top = 0, every_top = UINT32_MAX;
    for (uint32_t id = 0; id < limit; id++) {
        const tp_level *level = tp_level_at(table, id);
        const tp_level_key key = level->key, price = spread_of(level);
        if (key == 0) continue;
        items[count++] = (tp_ranked){(uint64_t)price, group_ranks[(uint32_t)key], id};
        some_top |= (uint32_t)(price >> 64);
        every_top &= (uint32_t)(price >> 64);
    }
    drop_common_fives(items, count);
    tp_radix_by_number(items, spare, count);
    const tp_level_order order = {items, count};
    if (some_top != every_top) {
        for (size_t i = 0; i < count; i++)
            items[i].number = (uint64_t)(spread_of(tp_level_order_at(order, table, i)) >> 64);
        tp_radix_by_number(items, spare, count);
    }
    tp_radix_by_rank(items, spare, count);
    return order;
}
