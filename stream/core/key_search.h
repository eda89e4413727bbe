/* The part of key interning that goes a batch at a time. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/kernel.h"
#include "stream/core/keys.h"

/* Up to here a table stays in the nearer caches, and needs no prefetch. */
enum { TP_NEAR_SLOTS = 1 << 15 };

/* A key's search starts at the first slot of its bucket, so a bucket fills from the front. */
enum { TP_BUCKET_SLOTS = 4 };

TP_INLINE uint32_t tp_keys_home(const tp_keys *keys, uint32_t hash) {
    return hash & (keys->slot_mask & -(uint32_t)TP_BUCKET_SLOTS);
}

TP_INLINE const uint32_t *tp_keys_bucket(const tp_keys *keys, uint32_t hash) {
    return keys->slots + tp_keys_home(keys, hash);
}

/* To hash a short key, each of its words has its seed XORed in and its halves multiplied. The four
 * halves of those products are XORed, and then finished. No half is ever zero or small: the top
 * byte of each half of a seed is none that UTF-8 has, nor a size. */
#define TP_KEY_SEEDS UINT64_C(0xF9E3779BC1B2AE3D), UINT64_C(0xC085EBCAF6E8FEB9)

/* For a 32-bit number, or a vector of them. */
#define TP_KEY_FINISH(folded)                                                                      \
    ({                                                                                             \
        const __auto_type product = (folded)*0x9E3779B1;                                           \
        product ^ product >> 16;                                                                   \
    })

uint32_t tp_key_hash(tp_cell cell);

typedef struct tp_key_misses {
    uint32_t count;
    uint16_t rows[TP_BATCH_ROWS];
    _Alignas(64) uint32_t hashes[TP_BATCH_ROWS]; /* By row. */
} tp_key_misses;

/* Gives the numbers of the short keys that are in their buckets, and lists the other rows.
 * Of those, only one that is surely not in its bucket has TP_NO_KEY. */
typedef void tp_key_search_fn(const tp_keys *keys, const tp_cell *cells, uint32_t count,
                              uint32_t *ids, tp_key_misses *misses);
TP_KERNEL_DECLARE(tp_key_search_fn, tp_key_search);

/* For up to a batch of cells. Each is that of tp_key_hash. */
typedef void tp_key_hashes_fn(const tp_cell *cells, uint32_t count, uint64_t *hashes);
TP_KERNEL_DECLARE(tp_key_hashes_fn, tp_key_hashes);
