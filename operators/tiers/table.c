#include "operators/tiers/table.h"

enum {
    BUCKET_SLOTS = 6,
    LEVELS_IN_TWO_BUCKETS = 7,
    FIRST_BUCKETS = 8,
    FEW_BUCKETS = 1 << 15,
    STRIDE = 32,
    AT_ONCE = 256
};
#define EACH_SLOT UINT64_C(0x010101010101)

/* Fills from the front, and then runs over into the next. */
typedef struct bucket {
    uint64_t tags; /* A byte for each slot: 0 if it is free, else seven bits of hash below a 1. */
    uint32_t numbers[BUCKET_SLOTS];
} bucket;

TP_INLINE uint64_t fold(uint64_t value, uint64_t factor) {
    const unsigned __int128 product = (unsigned __int128)value * factor;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

TP_INLINE uint64_t hash_of(tp_level_key key) {
    return fold(fold((uint64_t)key, 0x9E3779B97F4A7C15) ^ (uint64_t)(key >> 64),
                0xD6E8FEB86659FD93);
}

TP_INLINE uint64_t tag_of(uint64_t hash) { return hash >> 56 | 0x80; }

TP_INLINE bucket *bucket_at(const tp_level_table *table, uint64_t place) {
    return (bucket *)table->buckets.data + (place & table->bucket_mask);
}

/* These two give the top bit of each such slot's byte. This one may give some taken slots more. */
TP_INLINE uint64_t tagged_slots(const bucket *in, uint64_t hash) {
    const uint64_t difference = in->tags ^ tag_of(hash) * EACH_SLOT;
    return (difference - EACH_SLOT) & ~difference & EACH_SLOT << 7;
}

TP_INLINE uint64_t free_slots(const bucket *in) { return ~in->tags & EACH_SLOT << 7; }

TP_INLINE unsigned first_slot(uint64_t slots) { return (unsigned)__builtin_ctzll(slots) / 8; }

TP_INLINE void link_level(tp_level_table *table, uint64_t hash, uint32_t number) {
    uint64_t place = hash;
    while (free_slots(bucket_at(table, place)) == 0) place++;
    bucket *in = bucket_at(table, place);
    const unsigned slot = first_slot(free_slots(in));
    in->tags |= tag_of(hash) << 8 * slot;
    in->numbers[slot] = number;
}

static void resize(tp_level_table *table, size_t bucket_count) {
    tp_buffer_free(&table->buckets);
    tp_buffer_extend(&table->buckets, bucket_count * sizeof(bucket));
    table->bucket_mask = (uint32_t)(bucket_count - 1);
    for (uint32_t number = 0; number < table->count; number++) {
        if (number + STRIDE < table->count)
            __builtin_prefetch(bucket_at(table, hash_of(tp_level_at(table, number + STRIDE)->key)));
        link_level(table, hash_of(tp_level_at(table, number)->key), number);
    }
}

static uint32_t find_or_add(tp_level_table *table, tp_level_key key, uint64_t hash) {
    for (uint64_t place = hash;; place++) {
        const bucket *in = bucket_at(table, place);
        for (uint64_t slots = tagged_slots(in, hash); slots != 0; slots &= slots - 1)
            if (tp_level_at(table, in->numbers[first_slot(slots)])->key == key)
                return in->numbers[first_slot(slots)];
        if (free_slots(in) != 0) break;
    }
    tp_level *added = (tp_level *)tp_buffer_reserve(&table->levels, sizeof *added);
    added->key = key;
    added->rows = 0;
    table->levels.size += sizeof *added;
    link_level(table, hash, table->count);
    return table->count++;
}

/* The number of some level that is there: as a rule, the one sought. */
TP_INLINE uint32_t guess(const tp_level_table *table, uint64_t hash) {
    const bucket *in = bucket_at(table, hash);
    const uint64_t slots = tagged_slots(in, hash), last = UINT64_C(1) << (8 * BUCKET_SLOTS - 1);
    return in->numbers[first_slot(slots | last)] & -(uint32_t)(slots != 0);
}

/* Each step starts the loads that the next one needs. */
static void count_some(tp_level_table *table, const tp_level_key *keys, size_t count,
                       uint32_t *numbers) {
    uint64_t hashes[AT_ONCE];
    const tp_level_table before = *table;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(bucket_at(&before, hashes[i] = hash_of(keys[i])));
    for (size_t i = 0; i < count; i++) {
        const tp_level *level = tp_level_at(&before, numbers[i] = guess(&before, hashes[i]));
        __builtin_prefetch(level);
        __builtin_prefetch(&level->rows);
    }
    for (size_t i = 0; i < count; i++) {
        if (G_UNLIKELY(tp_level_at(table, numbers[i])->key != keys[i])) {
            const size_t bucket_count = table->bucket_mask + (size_t)1;
            if (table->count >= bucket_count / 2 * LEVELS_IN_TWO_BUCKETS)
                resize(table, (bucket_count < FEW_BUCKETS ? 4 : 2) * bucket_count);
            numbers[i] = find_or_add(table, keys[i], hashes[i]);
        }
        tp_level_at(table, numbers[i])->rows++;
    }
}

void tp_level_table_count(tp_level_table *table, const tp_level_key *keys, size_t count,
                          uint32_t *numbers) {
    if (count > 0 && table->count == 0) {
        resize(table, FIRST_BUCKETS);
        find_or_add(table, keys[0], hash_of(keys[0]));
    }
    for (size_t done = 0; done < count; done += AT_ONCE)
        count_some(table, keys + done, MIN(count - done, AT_ONCE), numbers + done);
}

size_t tp_level_table_sample(tp_level_table *table, const tp_level_key *keys, size_t count) {
    tp_level_key drawn[AT_ONCE];
    uint32_t numbers[AT_ONCE];
    size_t total = 0;
    for (size_t i = 0, some; i < count; total += some) {
        /* These bits make neither the place nor the tag. */
        for (some = 0; i < count && some < AT_ONCE; i++)
            if ((hash_of(keys[i]) >> 48) % TP_LEVELS_A_SAMPLE == 1) drawn[some++] = keys[i];
        tp_level_table_count(table, drawn, some, numbers);
    }
    return total;
}

void tp_level_table_free(tp_level_table *table) {
    tp_buffer_free(&table->levels);
    tp_buffer_free(&table->buckets);
    *table = (tp_level_table){0};
}
