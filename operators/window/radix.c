#include "operators/window/radix.h"

enum { DIGIT_BITS = 11, SMALL_DIGIT_BITS = 8, FEW = 48, PREFIX_BYTES = 7 };

TP_INLINE uint64_t field_of(const tp_ranked *item, bool by_rank) {
    return by_rank ? item->rank : item->number;
}

TP_INLINE void insertion_sort(tp_ranked *items, size_t count, bool by_rank) {
    for (size_t i = 1; i < count; i++) {
        const tp_ranked item = items[i];
        size_t at = i;
        for (; at > 0 && field_of(&items[at - 1], by_rank) > field_of(&item, by_rank); at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

TP_INLINE void scatter(const tp_ranked *from, tp_ranked *to, size_t count, bool by_rank,
                       unsigned shift, unsigned bits) {
    uint32_t starts[1 << DIGIT_BITS];
    const uint64_t mask = (1U << bits) - 1;
    memset(starts, 0, sizeof *starts << bits);
    for (size_t i = 0; i < count; i++) starts[field_of(&from[i], by_rank) >> shift & mask]++;
    for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
        total += starts[digit];
        starts[digit] = total - starts[digit];
    }
    for (size_t i = 0; i < count; i++)
        to[starts[field_of(&from[i], by_rank) >> shift & mask]++] = from[i];
}

TP_INLINE void sort(tp_ranked *items, tp_ranked *spare, size_t count, bool by_rank) {
    if (count <= FEW) {
        insertion_sort(items, count, by_rank);
        return;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= field_of(&items[i], by_rank) ^ field_of(&items[i - 1], by_rank);
        sorted &= field_of(&items[i], by_rank) >= field_of(&items[i - 1], by_rank);
    }
    if (sorted) return;
    const unsigned bits = count >> DIGIT_BITS > 0 ? DIGIT_BITS : SMALL_DIGIT_BITS;
    tp_ranked *from = items, *to = spare;
    while (varying != 0) {
        const unsigned shift = (unsigned)__builtin_ctzll(varying);
        scatter(from, to, count, by_rank, shift, bits);
        varying &= ~(((UINT64_C(1) << bits) - 1) << shift);
        to = from;
        from = from == items ? spare : items;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
}

void tp_radix_by_number(tp_ranked *items, tp_ranked *spare, size_t count) {
    sort(items, spare, count, false);
}

void tp_radix_by_rank(tp_ranked *items, tp_ranked *spare, size_t count) {
    sort(items, spare, count, true);
}

/* Seven bytes from `depth` on, and below them how many are left, up to eight. */
static uint64_t prefix_of(tp_cell text, size_t depth) {
    const uint64_t left = MIN(text.size - depth, PREFIX_BYTES + 1);
    const uint64_t bytes = GUINT64_FROM_BE(tp_load64(text.data + depth));
    return (bytes & ~(UINT64_MAX >> 8 * MIN(left, PREFIX_BYTES))) | left;
}

/* Recursion is as deep as keys are long, in sevens. */
static void sort_texts(tp_ranked *items, tp_ranked *spare, size_t count,
                       size_t depth, // NOLINT(misc-no-recursion)
                       tp_text_of_ref *text_of, const void *state) {
    for (size_t i = 0; i < count; i++)
        items[i].number = prefix_of(text_of(state, items[i].ref), depth);
    tp_radix_by_number(items, spare, count);
    for (size_t from = 0, until; from < count; from = until) {
        const uint64_t prefix = items[from].number;
        for (until = from + 1; until < count && items[until].number == prefix;) until++;
        if (until - from > 1 && (uint8_t)prefix > PREFIX_BYTES)
            sort_texts(items + from, spare, until - from, depth + PREFIX_BYTES, text_of, state);
    }
}

void tp_radix_by_text(tp_ranked *items, tp_ranked *spare, size_t count, tp_text_of_ref *text_of,
                      const void *state) {
    sort_texts(items, spare, count, 0, text_of, state);
}
