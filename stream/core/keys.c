#include "stream/core/keys.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "stream/core/key_search.h"

enum {
    FIRST_SLOTS = 16,
    AHEAD = 64,
    TINY_SLOTS = 1 << 12,
    VAST_SLOTS = 1 << 22,
    ALLOCATION_OVERHEAD = 16,
};
#define REMOVED UINT32_MAX

TP_INLINE uint32_t hash_words(const uint64_t *words) {
    const uint64_t seeds[2] = {TP_KEY_SEEDS}, a = words[0] ^ seeds[0], b = words[1] ^ seeds[1];
    const uint64_t products = (a & UINT32_MAX) * (a >> 32) ^ (b & UINT32_MAX) * (b >> 32);
    return TP_KEY_FINISH((uint32_t)(products ^ products >> 32));
}

static uint64_t hash_far(tp_cell cell) { return XXH3_64bits(cell.data, cell.size); }

uint32_t tp_key_hash(tp_cell cell) {
    if (cell.size > TP_KEY_INLINE_BYTES) return (uint32_t)hash_far(cell);
    const tp_key_words sought = tp_key_words_of(tp_cell_text(cell));
    return hash_words(sought.words);
}

TP_INLINE uint32_t hash_key(const tp_key *key) {
    return (uint32_t)(key->size > TP_KEY_INLINE_BYTES ? key->far.hash : hash_words(key->words));
}

static bool is_far(const tp_key *key) {
    return key->size > TP_KEY_INLINE_BYTES && key->size != REMOVED;
}

static size_t far_bytes(const tp_key *key) { return key->size + TP_PADDING + ALLOCATION_OVERHEAD; }

TP_INLINE void link_from(tp_keys *keys, uint32_t at, uint32_t id, uint32_t hash) {
    while (keys->slots[at] != 0) at = (at + 1) & keys->slot_mask;
    keys->slots[at] = (hash & ~keys->slot_mask) | (id + 1);
}

/* Counts its way past the used slots, so the bucket must have no gap. */
static void link_key(tp_keys *keys, uint32_t id, uint32_t hash) {
    uint32_t at = tp_keys_home(keys, hash);
#pragma GCC unroll 4
    for (int i = 0; i < TP_BUCKET_SLOTS - 1; i++) at += tp_keys_bucket(keys, hash)[i] != 0;
    link_from(keys, at, id, hash);
}

/* The number in a slot, if its key may have this hash; else one above all numbers. */
TP_INLINE uint32_t candidate(const tp_keys *keys, uint32_t slot, uint32_t hash) {
    return (slot ^ (hash & ~keys->slot_mask)) - 1;
}

static void resize(tp_keys *keys, uint32_t slot_count) {
    g_free(keys->slots);
    /* A fresh page that is read before it is written faults twice. */
    const size_t bytes = (size_t)slot_count * sizeof *keys->slots;
    keys->slots = memset(tp_prefer_huge_pages(g_malloc(bytes)), 0, bytes);
    keys->slot_mask = slot_count - 1;
    uint32_t hashes[AHEAD];
    for (uint32_t id = 0, limit = tp_keys_limit(keys); id < limit + AHEAD; id++) {
        uint32_t *hash = &hashes[id % AHEAD];
        if (id >= AHEAD && tp_keys_at(keys, id - AHEAD)->size != REMOVED)
            link_key(keys, id - AHEAD, *hash);
        if (id >= limit) continue;
        *hash = hash_key(tp_keys_at(keys, id));
        __builtin_prefetch(&keys->slots[*hash & keys->slot_mask], 1);
    }
}

/* An emptier index has more keys in their buckets, but a vast one is dear to make and to read. */
static uint32_t most_keys(uint32_t slot_count) {
    return slot_count / (slot_count <= TINY_SLOTS ? 8 : slot_count < VAST_SLOTS ? 4 : 2);
}

static uint32_t take_number(tp_keys *keys) {
    if (keys->next_spare == 0) {
        tp_buffer_reserve(&keys->entries, sizeof(tp_key));
        keys->entries.size += sizeof(tp_key);
        return tp_keys_limit(keys) - 1;
    }
    const uint32_t id = keys->next_spare - 1;
    keys->next_spare = tp_keys_at(keys, id)->value;
    return id;
}

G_GNUC_NO_INLINE static uint32_t add_key(tp_keys *keys, tp_cell cell, uint32_t hash) {
    const uint32_t slot_count = keys->slot_mask + 1;
    if (++keys->count > most_keys(slot_count)) resize(keys, 2 * slot_count);
    const uint32_t id = take_number(keys);
    tp_key *key = tp_keys_at(keys, id);
    *key = (tp_key){.size = cell.size, .mark = TP_NO_TIME};
    if (is_far(key)) {
        key->far.hash = hash;
        key->far.text = memcpy(g_malloc(cell.size + TP_PADDING), cell.data, cell.size);
        keys->far_bytes += far_bytes(key);
    } else {
        const tp_key_words text = tp_key_words_of(tp_cell_text(cell));
        memcpy(key->words, text.words, sizeof key->words);
    }
    link_key(keys, id, hash);
    return id;
}

TP_INLINE bool same_long_text(const char *a, const char *b, size_t size) {
    uint64_t difference = tp_load64(a + size - 8) ^ tp_load64(b + size - 8);
    for (size_t at = 0; at + 8 < size; at += 8) difference |= tp_load64(a + at) ^ tp_load64(b + at);
    return difference == 0;
}

TP_INLINE bool is_key(const tp_key *key, tp_cell cell, uint32_t hash) {
    if (cell.size > TP_KEY_INLINE_BYTES)
        return key->size == cell.size && (uint32_t)key->far.hash == hash &&
               same_long_text(key->far.text, cell.data, cell.size);
    const tp_key_words sought = tp_key_words_of(tp_cell_text(cell));
    return key->words[0] == sought.words[0] && key->words[1] == sought.words[1];
}

G_GNUC_NO_INLINE static uint32_t find_slot_by_slot(const tp_keys *keys, tp_cell cell,
                                                   uint32_t hash) {
    for (uint32_t at = tp_keys_home(keys, hash);; at++) {
        const uint32_t slot = keys->slots[at & keys->slot_mask];
        if (slot == 0) return TP_NO_KEY;
        const uint32_t id = candidate(keys, slot, hash);
        if (id < keys->slot_mask && is_key(tp_keys_at(keys, id), cell, hash)) return id;
    }
}

/* Only then can a key of that bucket lie elsewhere. */
TP_INLINE bool bucket_is_full(const tp_keys *keys, uint32_t hash) {
    return tp_keys_bucket(keys, hash)[TP_BUCKET_SLOTS - 1] != 0;
}

/* Where in its bucket a key lies would be a branch that is hard to predict. */
TP_INLINE uint32_t find(const tp_keys *keys, tp_cell cell, uint32_t hash) {
    const uint32_t *bucket = tp_keys_bucket(keys, hash);
    uint32_t id = TP_NO_KEY;
#pragma GCC unroll 4
    for (int i = 0; i < TP_BUCKET_SLOTS; i++) id = MIN(id, candidate(keys, bucket[i], hash));
    if (id >= keys->slot_mask && !bucket_is_full(keys, hash)) return TP_NO_KEY;
    if (id < keys->slot_mask && is_key(tp_keys_at(keys, id), cell, hash)) return id;
    return find_slot_by_slot(keys, cell, hash);
}

void tp_keys_find(const tp_keys *keys, const tp_cell *cells, uint32_t count, uint32_t *ids) {
    tp_key_misses misses;
    TP_KERNEL_PICK(keys->kernel, tp_key_search)(keys, cells, count, ids, &misses);
    for (const uint16_t *row = misses.rows; row < misses.rows + misses.count; row++)
        if (ids[*row] != TP_NO_KEY || bucket_is_full(keys, misses.hashes[*row]))
            ids[*row] = find(keys, cells[*row], misses.hashes[*row]);
}

void tp_keys_intern(tp_keys *keys, const tp_cell *cells, uint32_t count, uint32_t *ids) {
    if (G_UNLIKELY(keys->slots == NULL)) {
        resize(keys, FIRST_SLOTS);
        tp_buffer_reserve(&keys->entries, sizeof(tp_key));
        keys->kernel = tp_kernel_in_use();
    }
    tp_key_misses misses;
    for (uint32_t some; count > 0; cells += some, ids += some, count -= some) {
        some = MIN(count, TP_BATCH_ROWS);
        TP_KERNEL_PICK(keys->kernel, tp_key_search)(keys, cells, some, ids, &misses);
        for (const uint16_t *row = misses.rows; row < misses.rows + misses.count; row++) {
            const uint32_t hash = misses.hashes[*row], id = find(keys, cells[*row], hash);
            ids[*row] = G_LIKELY(id != TP_NO_KEY) ? id : add_key(keys, cells[*row], hash);
        }
    }
}

uint32_t tp_keys_intern_one(tp_keys *keys, tp_text text) {
    uint32_t id;
    tp_keys_intern(keys, &(tp_cell){.data = text.data, .size = (uint32_t)text.size}, 1, &id);
    return id;
}

void tp_keys_remove(tp_keys *keys, uint32_t id) {
    tp_key *key = tp_keys_at(keys, id);
    const uint32_t mask = keys->slot_mask;
    uint32_t at = tp_keys_home(keys, hash_key(key));
    while ((keys->slots[at] & mask) != id + 1) at = (at + 1) & mask;
    keys->slots[at] = 0;
    /* The keys behind it may have been pushed past this slot. */
    for (uint32_t slot; (slot = keys->slots[at = (at + 1) & mask]) != 0;) {
        keys->slots[at] = 0;
        const uint32_t moved = (slot & mask) - 1, hash = hash_key(tp_keys_at(keys, moved));
        link_from(keys, tp_keys_home(keys, hash), moved, hash);
    }
    if (is_far(key)) {
        keys->far_bytes -= far_bytes(key);
        g_free(key->far.text);
    }
    *key = (tp_key){.size = REMOVED, .value = keys->next_spare};
    keys->next_spare = id + 1;
    keys->count--;
}

/* A large index that is about to double counts as doubled, so that its owner can act in time. */
size_t tp_keys_index_bytes(const tp_keys *keys) {
    const uint32_t slot_count = keys->slot_mask + 1;
    const bool doubles =
        slot_count > TP_NEAR_SLOTS && keys->count + 2 * TP_BATCH_ROWS > most_keys(slot_count);
    return (size_t)slot_count * sizeof *keys->slots << doubles;
}

size_t tp_keys_bytes(const tp_keys *keys) {
    return keys->entries.size + tp_keys_index_bytes(keys) + keys->far_bytes;
}

void tp_keys_free(tp_keys *keys) {
    for (uint32_t id = 0; keys->far_bytes > 0 && id < tp_keys_limit(keys); id++)
        if (is_far(tp_keys_at(keys, id))) g_free(tp_keys_at(keys, id)->far.text);
    tp_buffer_free(&keys->entries);
    g_free(keys->slots);
    *keys = (tp_keys){0};
}

void tp_keys_drop_index(tp_keys *keys) { g_clear_pointer(&keys->slots, g_free); }
