#include "stream/sort/pile.h"

#include <stdlib.h>

enum { FEW_ENTRIES = 20, MOST_RADIX_BITS = 10, DEEPEST_RADIX_BYTES = 64 };

static tp_text key_of(const char *records, tp_pile_entry entry) {
    return (tp_text){records + entry.offset + TP_RECORD_HEAD_BYTES, entry.key_size};
}

TP_INLINE bool entry_less(const char *records, tp_pile_entry a, tp_pile_entry b, size_t depth) {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return tp_key_less(key_of(records, a), key_of(records, b), depth + 8);
}

void tp_pile_add(tp_pile *pile, tp_text key, tp_text value) {
    const size_t offset = pile->records.size;
    tp_record_fill(tp_record_open(&pile->records, key.size, value.size), key, value);
    tp_pile_entry *entry = (tp_pile_entry *)tp_buffer_reserve(&pile->entries, sizeof *entry);
    *entry = (tp_pile_entry){tp_key_prefix(tp_record_key(pile->records.data + offset), 0),
                             (uint32_t)offset, (uint32_t)key.size};
    if (!pile->disordered && pile->entries.size > 0)
        pile->disordered = entry_less(pile->records.data, entry[0], entry[-1], 0);
    pile->entries.size += sizeof *entry;
    pile->largest_record = MAX(pile->largest_record, pile->records.size - offset);
}

static void insertion_sort(const char *records, tp_pile_entry *entries, size_t count,
                           size_t depth) {
    for (size_t i = 1; i < count; i++) {
        const tp_pile_entry moved = entries[i];
        size_t at = i;
        for (; at > 0 && entry_less(records, moved, entries[at - 1], depth); at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

static int compare_entries(const void *a, const void *b, void *records) {
    return tp_text_compare(key_of(records, *(const tp_pile_entry *)a),
                           key_of(records, *(const tp_pile_entry *)b));
}

static uint64_t differing_bits(const tp_pile_entry *entries, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 1; i < count; i++) bits |= entries[i].prefix ^ entries[0].prefix;
    return bits;
}

/* Loads the prefixes at `depth`. False if no key reaches it and all are the same. */
static bool deepen(const char *records, tp_pile_entry *entries, size_t count, size_t depth) {
    bool undecided = false;
    for (size_t i = 0; i < count; i++) {
        entries[i].prefix = tp_key_prefix(key_of(records, entries[i]), depth);
        undecided |= entries[i].key_size > depth || entries[i].key_size != entries[0].key_size;
    }
    return undecided;
}

/* Most significant digit first, where a digit starts at the highest bit in which keys differ. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_RADIX_BYTES allows.
static void radix_sort(char *records, tp_pile_entry *entries, tp_pile_entry *spare, size_t count,
                       size_t depth) {
    if (count <= FEW_ENTRIES) {
        insertion_sort(records, entries, count, depth);
        return;
    }
    uint64_t differing;
    while ((differing = differing_bits(entries, count)) == 0) {
        depth += 8;
        if (!deepen(records, entries, count, depth)) return;
        if (depth < DEEPEST_RADIX_BYTES) continue;
        qsort_r(entries, count, sizeof *entries, compare_entries, records);
        return;
    }
    const int bits = MIN(MOST_RADIX_BITS, (int)g_bit_storage(count));
    const int shift = MAX(0, (int)g_bit_storage(differing) - bits);
    const uint32_t mask = (1U << bits) - 1;
    uint32_t ends[1 << MOST_RADIX_BITS];
    memset(ends, 0, sizeof *ends << bits);
    for (size_t i = 0; i < count; i++) ends[entries[i].prefix >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        const uint32_t size = ends[digit];
        ends[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        spare[ends[entries[i].prefix >> shift & mask]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (uint32_t digit = 0, start = 0; digit <= mask; start = ends[digit++])
        if (ends[digit] - start > 1)
            radix_sort(records, entries + start, spare, ends[digit] - start, depth);
}

void tp_pile_sort(tp_pile *pile) {
    if (!pile->disordered) return;
    tp_pile_entry *spare = g_new(tp_pile_entry, tp_pile_count(pile));
    radix_sort(pile->records.data, (tp_pile_entry *)pile->entries.data, spare, tp_pile_count(pile),
               0);
    g_free(spare);
}

void tp_pile_clear(tp_pile *pile) {
    pile->records.size = pile->entries.size = pile->largest_record = 0;
    pile->disordered = false;
}

void tp_pile_free(tp_pile *pile) {
    tp_buffer_free(&pile->records);
    tp_buffer_free(&pile->entries);
    tp_pile_clear(pile);
}
