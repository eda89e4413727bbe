/* Key interning: gives each distinct text a small number. Starts zeroed. Threads: one at a time. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/kernel.h"
#include "stream/core/key_words.h"

#define TP_NO_KEY UINT32_MAX

typedef struct tp_key {
    union {
        uint64_t words[2]; /* Of a short key, as in tp_key_words. */
        struct {
            uint64_t hash;
            char *text;
        } far;
    };
    uint32_t size;
    /* The owner's, in the cache line that the look-up has just read. At first 0 and TP_NO_TIME. */
    uint32_t value;
    int64_t mark;
} tp_key;

typedef struct tp_keys {
    tp_buffer entries; /* Of tp_key, by number. */
    /* Each is 0, or a number plus one within `slot_mask` and the rest of its key's hash above. */
    uint32_t *slots;
    uint32_t slot_mask;
    uint32_t count;      /* Keys that are there. */
    uint32_t next_spare; /* A removed number plus one, or 0. */
    tp_kernel kernel;
    size_t far_bytes;
} tp_keys;

/* Leaves it empty and usable. */
void tp_keys_free(tp_keys *keys);
/* Keeps only what is needed to read the keys by number, and to free them. */
void tp_keys_drop_index(tp_keys *keys);
/* Numbers count up from 0, but for those of removed keys, which are given out again. */
void tp_keys_intern(tp_keys *keys, const tp_cell *cells, uint32_t count, uint32_t *ids);
/* The same for one text, which must be padded as a cell is. */
uint32_t tp_keys_intern_one(tp_keys *keys, tp_text text);
/* For up to a batch of cells, once some key was added. Any threads may do this at once. */
void tp_keys_find(const tp_keys *keys, const tp_cell *cells, uint32_t count, uint32_t *ids);
void tp_keys_remove(tp_keys *keys, uint32_t id);
/* What it takes, and the part of that which tp_keys_drop_index frees. */
size_t tp_keys_bytes(const tp_keys *keys);
size_t tp_keys_index_bytes(const tp_keys *keys);

/* One more than the greatest number that was given out. */
TP_INLINE uint32_t tp_keys_limit(const tp_keys *keys) {
    return (uint32_t)(keys->entries.size / sizeof(tp_key));
}

/* What these two return is valid until a key is added. */
TP_INLINE tp_key *tp_keys_at(const tp_keys *keys, uint32_t id) {
    return (tp_key *)keys->entries.data + id;
}

TP_INLINE tp_cell tp_keys_cell(const tp_keys *keys, uint32_t id) {
    const tp_key *key = tp_keys_at(keys, id);
    return (tp_cell){.data = key->size <= TP_KEY_INLINE_BYTES ? (char *)key->words : key->far.text,
                     .size = key->size};
}
