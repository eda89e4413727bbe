#include "operators/tiers/order.h"

#include "operators/window/radix.h"

enum { AHEAD = 64 };

static_assert(TP_RANKING_BYTES == sizeof(tp_level) + 2 * sizeof(tp_ranked), "items and spares");

/* The price, moved so that all within some millions of 0 differ only in their low 64 bits. */
static tp_level_key spread_of(const tp_level *level) {
    return level->key + ((tp_level_key)1 << 63);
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

/* By group, and then by price. Leaves out the levels of no price, and returns how many remain. */
static size_t sort_levels(const tp_level *levels, uint32_t limit, tp_ranked *items,
                          tp_ranked *spare) {
    size_t count = 0;
    uint32_t some_top = 0, every_top = UINT32_MAX;
    for (uint32_t id = 0; id < limit; id++) {
        const tp_level_key key = levels[id].key, price = spread_of(&levels[id]);
        if (key == 0) continue;
        items[count++] = (tp_ranked){(uint64_t)price, tp_level_key_group(key), id};
        some_top |= (uint32_t)(price >> 64);
        every_top &= (uint32_t)(price >> 64);
    }
    drop_common_fives(items, count);
    tp_radix_by_number(items, spare, count);
    if (some_top != every_top) {
        for (size_t i = 0; i < count; i++)
            items[i].number = (uint32_t)(spread_of(&levels[items[i].ref]) >> 64);
        tp_radix_by_number(items, spare, count);
    }
    tp_radix_by_rank(items, spare, count);
    return count;
}

/* Sets the `number` of each item of the first group to its rank, and adds the group's rows to
 * `*rows`, which are cheaper than all of them. Returns how many items that group has. */
static size_t rank_group(const tp_level *levels, tp_ranked *items, size_t count, uint64_t *rows) {
    tp_level_key last_key = 0;
    uint64_t passed = *rows, cheaper = 0;
    size_t i = 0;
    for (const uint32_t group = items[0].rank; i < count && items[i].rank == group; i++) {
        const tp_level *level = &levels[items[i].ref];
        const tp_level *ahead = &levels[items[MIN(i + AHEAD, count - 1)].ref];
        __builtin_prefetch(ahead);
        __builtin_prefetch(&ahead->rows);
        cheaper += (passed - cheaper) & -(uint64_t)(level->key != last_key);
        items[i].number = cheaper + 1;
        passed += level->rows;
        last_key = level->key;
    }
    *rows = passed;
    return i;
}

const tp_standing *tp_rank_levels(const tp_level *levels, uint32_t count, tp_outsiders cheaper,
                                  tp_outsiders dearer, const tp_cuts *cuts, tp_buffer *space) {
    space->size = 0;
    tp_ranked *items = (tp_ranked *)tp_buffer_reserve(space, 2 * sizeof *items * count);
    const size_t priced = sort_levels(levels, count, items, items + count);
    tp_standing *standings = memset(items + count, 0, count * sizeof *standings);
    for (size_t i = 0; i < priced;) {
        uint64_t rows = items[i].rank == cheaper.group ? cheaper.rows : 0;
        const size_t until = i + rank_group(levels, items + i, priced - i, &rows);
        if (items[i].rank == dearer.group) rows += dearer.rows;
        for (; i < until; i++) {
            __builtin_prefetch(&standings[items[MIN(i + AHEAD, priced - 1)].ref]);
            standings[items[i].ref] = tp_standing_make(cuts, items[i].number, rows);
        }
    }
    return standings;
}
