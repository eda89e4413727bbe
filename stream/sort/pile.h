/* Records in memory, and sorting them there. Private to the sorter. */
#pragma once

#include "stream/sort/record.h"

typedef struct tp_pile_entry {
    uint64_t prefix;
    uint32_t offset;
    uint32_t key_size;
} tp_pile_entry;

/* Starts zeroed. */
typedef struct tp_pile {
    tp_buffer records;
    tp_buffer entries;
    size_t largest_record;
    bool disordered;
} tp_pile;

TP_INLINE void tp_record_fill(char *at, tp_text key, tp_text value) {
    if (key.size > 0) memcpy(at, key.data, key.size);
    if (value.size > 0) memcpy(at + key.size, value.data, value.size);
}

/* Eight bytes of a padded key from `depth` on, filled with zeros, as a number in the same order. */
TP_INLINE uint64_t tp_key_prefix(tp_text key, size_t depth) {
    if (key.size <= depth) return 0;
    const uint64_t word = GUINT64_FROM_BE(tp_load64(key.data + depth));
    const size_t left = key.size - depth;
    return left >= 8 ? word : word & ~(UINT64_MAX >> (8 * left));
}

/* Whether padded key `a` is less than `b`, given that they agree up to `depth`. */
TP_INLINE bool tp_key_less(tp_text a, tp_text b, size_t depth) {
    for (; depth < MIN(a.size, b.size); depth += 8) {
        const uint64_t left = tp_key_prefix(a, depth), right = tp_key_prefix(b, depth);
        if (left != right) return left < right;
    }
    return a.size < b.size;
}

TP_INLINE size_t tp_pile_count(const tp_pile *pile) {
    return pile->entries.size / sizeof(tp_pile_entry);
}

/* What the pile takes while it is being sorted. */
TP_INLINE size_t tp_pile_bytes(const tp_pile *pile) {
    return pile->records.size + 2 * pile->entries.size;
}

/* For reading a sorted pile from front to back. */
TP_INLINE const char *tp_pile_record(const tp_pile *pile, size_t index) {
    enum { AHEAD = 16 };
    const tp_pile_entry *entries = (const tp_pile_entry *)pile->entries.data;
    if (index + AHEAD < tp_pile_count(pile)) {
        const char *coming = pile->records.data + entries[index + AHEAD].offset;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + 48);
    }
    return pile->records.data + entries[index].offset;
}

void tp_pile_add(tp_pile *pile, tp_text key, tp_text value);
void tp_pile_sort(tp_pile *pile);
/* Empties the pile and keeps its memory. */
void tp_pile_clear(tp_pile *pile);
void tp_pile_free(tp_pile *pile);
