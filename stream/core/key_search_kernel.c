/* Short passes, so that many loads are under way at once. */
#include "stream/core/key_search.h"
#include "stream/core/lanes.h"

typedef struct probes {
    _Alignas(64) uint64_t first[TP_BATCH_ROWS], second[TP_BATCH_ROWS], size[TP_BATCH_ROWS];
} probes;

/* Matches no key. */
#define NO_SIZE (UINT32_MAX - 1)

TP_INLINE tp_words first_bytes(tp_words words, tp_words count) {
    return words & (~(tp_words_all(UINT64_MAX) << (count * 8 & 63)) |
                    tp_words_above(count, tp_words_all(7)));
}

static void make_probes(const tp_cell *cells, size_t count, probes *sought, uint64_t *hashes) {
    size_t row = 0;
    for (; row + TP_LANES <= count; row += TP_LANES) {
        const tp_words sizes = tp_cells_sizes(cells + row),
                       longer = tp_words_above(sizes, tp_words_all(8));
        const tp_words first = first_bytes(tp_cells_words(cells + row, false, 0), sizes);
        const bool has_second = tp_words_any(longer);
        tp_words second = {0};
        if (has_second)
            second = first_bytes(tp_cells_words(tp_cells_anew(cells + row), false, 8),
                                 (sizes - 8) & longer);
        tp_words_store(sought->first + row, first);
        tp_words_store(sought->second + row, second);
        tp_words_store(sought->size + row, sizes);
        tp_words_store(hashes + row, TP_KEY_HASH(tp_words_multiply, first, second));
        if (!has_second || !tp_words_any(tp_words_above(sizes, tp_words_all(TP_KEY_INLINE_BYTES))))
            continue;
        for (size_t at = row; at < row + TP_LANES; at++) {
            if (cells[at].size <= TP_KEY_INLINE_BYTES) continue;
            hashes[at] = tp_key_hash(cells[at]);
            sought->size[at] = NO_SIZE;
        }
    }
    for (; row < count; row++) {
        hashes[row] = tp_key_hash(cells[row]);
        sought->first[row] = sought->second[row] = sought->size[row] = NO_SIZE;
    }
}

void TP_PER_TARGET(tp_key_search)(const tp_keys *keys, const tp_cell *cells, uint32_t count,
                                  uint32_t *restrict ids, tp_key_misses *restrict misses) {
    probes sought;
    make_probes(cells, count, &sought, misses->hashes);
    const uint32_t *slots = keys->slots, mask = keys->slot_mask;
    /* An empty slot leads to the buffer's padding. */
    const tp_key *before_first = tp_keys_at(keys, 0) - 1;
    if (mask >= TP_NEAR_SLOTS) {
        for (size_t row = 0; row < count; row++)
            __builtin_prefetch(slots + (misses->hashes[row] & mask));
        for (size_t row = 0; row < count; row++)
            __builtin_prefetch(before_first + slots[misses->hashes[row] & mask]);
    }
    uint16_t *missed = misses->rows;
    for (size_t row = 0; row < count; row++) {
        const uint32_t slot = slots[misses->hashes[row] & mask];
        const tp_key *key = before_first + slot;
        ids[row] = slot - 1;
        const uint64_t difference = (key->words[0] ^ sought.first[row]) |
                                    (key->words[1] ^ sought.second[row]) |
                                    (key->size ^ sought.size[row]);
        if (G_UNLIKELY(difference != 0) || G_UNLIKELY(slot == 0)) *missed++ = (uint16_t)row;
    }
    misses->count = (uint32_t)(missed - misses->rows);
}
