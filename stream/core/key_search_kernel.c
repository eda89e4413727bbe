/* Short passes, so that many loads are under way at once. Rows go in groups, an int of each to a
 * vector, and no branch depends on the size of a short key. */
#include "stream/core/key_search.h"
#include "stream/core/lanes.h"

enum { PAIRS = TP_LANES / 2, GROUP = 4 * PAIRS };

/* The two words of a short key. */
typedef uint64_t probe[2];

/* A second word that no key has. */
#define NO_MATCH UINT64_MAX

TP_INLINE tp_words each_pair(uint64_t first, uint64_t second) {
#define EITHER(lane) (lane) % 2 == 0 ? first : second
    return (tp_words){TP_EACH_LANE(EITHER)};
}

TP_INLINE tp_ints combine(tp_ints a, tp_ints b, bool by_xor) {
    const tp_ints even = tp_ints_alternate(a, b, false), odd = tp_ints_alternate(a, b, true);
    return by_xor ? even ^ odd : even | odd;
}

/* An int of each row's four, by XOR or by OR. */
TP_INLINE tp_ints fold_rows(const tp_ints *rows, bool by_xor) {
#define PLACE(row) ((row) % PAIRS * 4 + (row) / PAIRS)
#define PLACES(word) PLACE(2 * (word)), PLACE(2 * (word) + 1)
    const tp_ints folded =
        combine(combine(rows[0], rows[1], by_xor), combine(rows[2], rows[3], by_xor), by_xor);
    return __builtin_shufflevector(folded, folded, TP_EACH_LANE(PLACES));
}

/* Returns whether some cell is long. The probes of those mean nothing. */
TP_INLINE bool make_probes(const tp_cell *cells, size_t count, probe *sought) {
    typedef int8_t signed_bytes __attribute__((vector_size(TP_VECTOR_BYTES)));
    static_assert(offsetof(tp_cell, size) == 8 && TP_KEY_INLINE_BYTES == 15,
                  "as the masks have it");
    const signed_bytes places = (signed_bytes)each_pair(0x0706050403020100, 0x0F0E0D0C0B0A0908);
    const tp_words last_byte = each_pair(0, UINT64_C(0xFF) << 56);
    tp_words all = {0};
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row += PAIRS) {
        const void *texts[PAIRS];
#pragma GCC unroll 4
        for (size_t at = 0; at < PAIRS; at++) texts[at] = cells[row + at].data;
        const tp_words fields = tp_words_load(cells + row);
        const tp_bytes sizes = tp_bytes_spread_ninth((tp_bytes)fields);
        const tp_words text = tp_words_load_pairs(texts) & (tp_words)((signed_bytes)sizes > places);
        tp_words_store(sought + row, text | ((tp_words)(sizes + 1) & last_byte));
        all |= fields;
    }
    return !tp_words_none(all & each_pair(0, UINT32_MAX - TP_KEY_INLINE_BYTES));
}

TP_INLINE void hash_group(const probe *sought, uint32_t *hashes) {
    tp_ints products[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const tp_words seeded = tp_words_load(sought + i * PAIRS) ^ each_pair(TP_KEY_SEEDS);
        products[i] = (tp_ints)tp_words_multiply_halves(seeded, seeded >> 32);
    }
    tp_words_store(hashes, (tp_words)TP_KEY_FINISH(fold_rows(products, true)));
}

static void hash_long_keys(const tp_cell *cells, size_t count, probe *sought, uint32_t *hashes) {
    for (size_t row = 0; row < count; row++) {
        if (cells[row].size <= TP_KEY_INLINE_BYTES) continue;
        hashes[row] = tp_key_hash(cells[row]);
        sought[row][1] = NO_MATCH;
    }
}

/* Returns how many rows are in whole groups. The others get only their hashes. */
TP_INLINE size_t hash_rows(const tp_cell *cells, size_t count, probe *sought, uint32_t *hashes) {
    const size_t whole = count - count % GROUP;
    const bool some_long = make_probes(cells, whole, sought);
    for (size_t row = 0; row < whole; row += GROUP) hash_group(sought + row, hashes + row);
    if (some_long) hash_long_keys(cells, whole, sought, hashes);
    for (size_t row = whole; row < count; row++) hashes[row] = tp_key_hash(cells[row]);
    return whole;
}

void TP_PER_TARGET(tp_key_hashes)(const tp_cell *cells, uint32_t count, uint64_t *hashes) {
    _Alignas(64) probe unused[TP_BATCH_ROWS];
    _Alignas(64) uint32_t narrow[TP_BATCH_ROWS];
    const size_t whole = hash_rows(cells, count, unused, narrow);
    for (size_t row = 0; row < whole; row += TP_LANES)
        tp_words_store(hashes + row, tp_words_widen(narrow + row));
    for (size_t row = whole; row < count; row++) hashes[row] = narrow[row];
}

/* The key in each row's bucket that has the rest of its hash, or TP_NO_KEY. */
TP_INLINE void read_buckets(const tp_keys *keys, const uint32_t *hashes, uint32_t *ids) {
    static_assert(TP_BUCKET_SLOTS == 4, "a bucket is sixteen bytes");
    tp_ints slots[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const void *buckets[PAIRS];
#pragma GCC unroll 4
        for (int at = 0; at < PAIRS; at++) buckets[at] = tp_keys_bucket(keys, hashes[4 * at + i]);
        slots[i] = (tp_ints)tp_words_load_pairs(buckets);
    }
    tp_ints_transpose(slots);
    /* This takes away the rest and one, which leaves any other slot above all numbers. */
    const tp_ints less = ~(tp_ints)tp_words_load(hashes) | keys->slot_mask;
    const tp_ints best = tp_ints_min(tp_ints_min(slots[0] + less, slots[1] + less),
                                     tp_ints_min(slots[2] + less, slots[3] + less));
    tp_words_store(ids, (tp_words)(best | (tp_ints)(best >= keys->slot_mask)));
}

/* TP_NO_KEY gives the entry before the first: the buffer's padding, which is zeros. */
TP_INLINE const tp_key *entry_of(const tp_keys *keys, uint32_t id) {
    return tp_keys_at(keys, 0) + (int32_t)id;
}

/* A bit for each row whose entry is not what was sought. */
TP_INLINE uint64_t wrong_rows(const tp_keys *keys, const uint32_t *ids, const probe *sought) {
    tp_ints differences[4], all = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const void *found[PAIRS];
#pragma GCC unroll 4
        for (int at = 0; at < PAIRS; at++) found[at] = entry_of(keys, ids[i * PAIRS + at]);
        differences[i] = (tp_ints)(tp_words_load_pairs(found) ^ tp_words_load(sought + i * PAIRS));
        all |= differences[i];
    }
    if (G_LIKELY(tp_words_none((tp_words)all))) return 0;
    return tp_ints_equal(fold_rows(differences, false), (tp_ints){0}) ^ ((1 << GROUP) - 1);
}

/* A bucket is fetched well before it is read, and an entry once its number is surely known. */
TP_INLINE void read_far_buckets(const tp_keys *keys, const uint32_t *hashes, size_t count,
                                uint32_t *ids) {
    enum { READ_LAG = 32, ENTRY_LAG = READ_LAG + 16 };
    for (size_t lead = 0; lead < count + ENTRY_LAG; lead += GROUP) {
        /* These wrap at first. */
        const size_t read = lead - READ_LAG, known = lead - ENTRY_LAG;
        if (lead < count) {
#pragma GCC unroll 16
            for (size_t at = 0; at < GROUP; at++)
                __builtin_prefetch(tp_keys_bucket(keys, hashes[lead + at]));
        }
        if (read < count) read_buckets(keys, hashes + read, ids + read);
        if (known >= count) continue;
#pragma GCC unroll 16
        for (size_t at = 0; at < GROUP; at++) __builtin_prefetch(entry_of(keys, ids[known + at]));
    }
}

void TP_PER_TARGET(tp_key_search)(const tp_keys *table, const tp_cell *cells, uint32_t count,
                                  uint32_t *restrict ids, tp_key_misses *restrict misses) {
    /* No store can change a copy, so its fields stay in registers. */
    const tp_keys keys = *table;
    _Alignas(64) probe sought[TP_BATCH_ROWS];
    const size_t whole = hash_rows(cells, count, sought, misses->hashes);
    if (keys.slot_mask >= TP_NEAR_SLOTS)
        read_far_buckets(&keys, misses->hashes, whole, ids);
    else
        for (size_t row = 0; row < whole; row += GROUP)
            read_buckets(&keys, misses->hashes + row, ids + row);
    uint16_t *missed = misses->rows;
    for (size_t row = 0; row < whole; row += GROUP)
        for (uint64_t bits = wrong_rows(&keys, ids + row, sought + row); bits != 0;
             bits &= bits - 1)
            *missed++ = (uint16_t)(row + tp_mask_first(bits));
    for (size_t row = whole; row < count; row++) {
        ids[row] = 0;
        *missed++ = (uint16_t)row;
    }
    misses->count = (uint32_t)(missed - misses->rows);
}
