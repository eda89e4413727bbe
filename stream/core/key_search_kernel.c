/* Short passes, so that many loads are under way at once. */
#include "stream/core/key_search.h"
#include "stream/core/lanes.h"

enum { PAIRS = TP_LANES / 2, FAR_SLOTS = 1 << 20 };

typedef struct probes {
    _Alignas(64) uint64_t words[TP_BATCH_ROWS][2];
} probes;

/* A second word that no key has. */
#define NO_MATCH UINT64_MAX

TP_INLINE void add_probes(tp_words first, tp_words second, size_t row, probes *sought,
                          uint64_t *hashes) {
    tp_words_store_pairs(sought->words[row], first, second);
    tp_words_store(hashes + row, tp_words_reorder(TP_KEY_HASH(tp_words_multiply, first, second)));
}

/* The rows that do not fill a vector get only their hashes. */
TP_INLINE void make_probes(const tp_cell *cells, size_t count, probes *sought, uint64_t *hashes) {
    const size_t whole = count - count % TP_LANES;
    for (size_t row = whole; row < count; row++) hashes[row] = tp_key_hash(cells[row]);
    for (size_t row = 0; row < whole; row += TP_LANES) {
        const tp_words sizes = tp_cells_sizes(cells + row);
        const tp_words first = tp_cells_words(cells + row, false, 0) & tp_words_first_bytes(sizes);
        if (!tp_words_any(8 - sizes)) {
            add_probes(first, TP_KEY_SECOND_WORD(0, sizes), row, sought, hashes);
            continue;
        }
        const tp_words second = tp_cells_words(tp_cells_anew(cells + row), false, 8) &
                                tp_words_first_bytes(sizes - 8) &
                                tp_words_above(sizes, tp_words_all(8));
        add_probes(first, TP_KEY_SECOND_WORD(second, sizes), row, sought, hashes);
        if (!tp_words_any(TP_KEY_INLINE_BYTES - sizes)) continue;
        for (size_t at = row; at < row + TP_LANES; at++) {
            if (cells[at].size <= TP_KEY_INLINE_BYTES) continue;
            hashes[at] = tp_key_hash(cells[at]);
            sought->words[at][1] = NO_MATCH;
        }
    }
}

void TP_PER_TARGET(tp_key_hashes)(const tp_cell *cells, uint32_t count, uint64_t *hashes) {
    probes unused;
    make_probes(cells, count, &unused, hashes);
}

/* An empty slot gives the entry before the first: the buffer's padding, which is zeros. */
static void read_near_slots(const tp_keys *keys, const uint64_t *hashes, size_t count,
                            uint32_t *restrict ids) {
    const uint32_t *slots = keys->slots, mask = keys->slot_mask;
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++) ids[row] = (slots[hashes[row] & mask] & mask) - 1;
}

/* A fuller index has many keys in later slots, and a wrong entry is dear to fetch. So this takes
 * the one in the first slots that has the rest of the hash; else any key. */
static void read_far_slots(const tp_keys *keys, const uint64_t *hashes, size_t count,
                           uint32_t *restrict ids) {
    const uint32_t *slots = keys->slots, mask = keys->slot_mask;
    const tp_key *entries = tp_keys_at(keys, 0);
    for (size_t row = 0; mask >= FAR_SLOTS && row < count; row++) {
        __builtin_prefetch(&slots[hashes[row] & mask], 0, 2);
        __builtin_prefetch(&slots[(hashes[row] & mask) + TP_FIRST_SLOTS - 1], 0, 2);
    }
    for (size_t row = 0; row < count; row++) {
        const uint32_t hash = (uint32_t)hashes[row], *first = slots + (hash & mask);
        uint32_t id = TP_NO_KEY;
        for (size_t at = 0; at < TP_FIRST_SLOTS; at++)
            id = MIN(id, (first[at] ^ (hash & ~mask)) - 1);
        ids[row] = id &= -(uint32_t)(id < mask);
        __builtin_prefetch(entries + id, 0, 2);
    }
}

/* Two bits for each row, both set if its entry is what was sought. */
TP_INLINE uint64_t compare(const tp_key *entries, const uint32_t *ids,
                           const uint64_t (*sought)[2]) {
    const void *found[PAIRS];
#pragma GCC unroll 4
    for (int i = 0; i < PAIRS; i++) found[i] = entries + (int32_t)ids[i];
    return tp_words_equal(tp_words_load_pairs(found), tp_words_load(sought));
}

void TP_PER_TARGET(tp_key_search)(const tp_keys *keys, const tp_cell *cells, uint32_t count,
                                  uint32_t *restrict ids, tp_key_misses *restrict misses) {
    enum { STEP = 32 };
    const size_t whole = count - count % STEP;
    probes sought;
    make_probes(cells, count, &sought, misses->hashes);
    if (keys->slot_mask < TP_NEAR_SLOTS)
        read_near_slots(keys, misses->hashes, count, ids);
    else
        read_far_slots(keys, misses->hashes, count, ids);
    const tp_key *entries = tp_keys_at(keys, 0);
    uint64_t wrong[TP_BATCH_ROWS / STEP];
    for (size_t row = 0; row < whole; row += STEP) {
        uint64_t bits = 0;
#pragma GCC unroll 8
        for (size_t at = 0; at < STEP; at += PAIRS)
            bits |= compare(entries, ids + row + at, sought.words + row + at) << 2 * at;
        wrong[row / STEP] = ~(bits & bits >> 1) & 0x5555555555555555;
    }
    uint16_t *missed = misses->rows;
    for (size_t row = 0; row < whole; row += STEP)
        for (uint64_t bits = wrong[row / STEP]; bits != 0; bits &= bits - 1)
            *missed++ = (uint16_t)(row + tp_mask_first(bits) / 2);
    for (size_t row = whole; row < count; row++) *missed++ = (uint16_t)row;
    misses->count = (uint32_t)(missed - misses->rows);
}
