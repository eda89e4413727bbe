/* The part of key interning that goes a batch at a time. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/kernel.h"
#include "stream/core/keys.h"

/* Up to here a table stays in the nearer caches; it is kept emptier, and needs no prefetch. */
enum { TP_NEAR_SLOTS = 1 << 16 };

/* How many slots a larger table's search looks at. That many empty ones follow the last. */
enum { TP_FIRST_SLOTS = 4 };

/* The hash of a short key's two words, in its low 32 bits. They may be words or vectors of them:
 * `times` multiplies the low 32 bits of either by a constant. */
#define TP_KEY_HASH(times, first, second)                                                          \
    ({                                                                                             \
        __auto_type sum = times(first, 0x9E3779B1) + times((first) >> 32, 0x85EBCA77) +            \
                          times(second, 0xC2B2AE3D) + times((second) >> 32, 0xD6E8FEB9);           \
        sum = times(sum ^ sum >> 32, 0xA0761D65);                                                  \
        sum ^ sum >> 32;                                                                           \
    })

uint32_t tp_key_hash(tp_cell cell);

typedef struct tp_key_misses {
    uint32_t count;
    uint16_t rows[TP_BATCH_ROWS];
    _Alignas(64) uint64_t hashes[TP_BATCH_ROWS]; /* By row. */
} tp_key_misses;

/* Gives the numbers of the short keys that are in their first slots, and lists the other rows.
 * Of those, only one that is surely not there has TP_NO_KEY. */
typedef void tp_key_search_fn(const tp_keys *keys, const tp_cell *cells, uint32_t count,
                              uint32_t *ids, tp_key_misses *misses);
TP_KERNEL_DECLARE(tp_key_search_fn, tp_key_search);

/* For up to a batch of cells. The low 32 bits of each are those of tp_key_hash. */
typedef void tp_key_hashes_fn(const tp_cell *cells, uint32_t count, uint64_t *hashes);
TP_KERNEL_DECLARE(tp_key_hashes_fn, tp_key_hashes);
