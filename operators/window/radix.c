#include "operators/window/radix.h"

#include "stream/core/key_words.h"

enum { DIGIT_BITS = 11, SMALL_DIGIT_BITS = 8, FEW = 48 };
enum { PREFIX_BYTES = 7, MANY_TEXTS = 4096, CODE_BITS = 5 * DIGIT_BITS };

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

/* The end of the items from `from` on that have one number. */
TP_INLINE size_t end_of_tie(const tp_ranked *items, size_t from, size_t count) {
    size_t until = from + 1;
    while (until < count && items[until].number == items[from].number) until++;
    return until;
}

/* Recursion is as deep as keys are long, in sevens. */
static void sort_texts(tp_ranked *items, tp_ranked *spare, size_t count,
                       size_t depth, // NOLINT(misc-no-recursion)
                       tp_text_of_ref *text_of, const void *state) {
    for (size_t i = 0; i < count; i++)
        items[i].number = prefix_of(text_of(state, items[i].ref), depth);
    tp_radix_by_number(items, spare, count);
    for (size_t from = 0, until; from < count; from = until) {
        until = end_of_tie(items, from, count);
        if (until - from > 1 && (uint8_t)items[from].number > PREFIX_BYTES)
            sort_texts(items + from, spare, until - from, depth + PREFIX_BYTES, text_of, state);
    }
}

/* What each byte adds to a text's code, by its place in the text. */
typedef struct alphabets {
    uint64_t worth[TP_KEY_INLINE_BYTES][UINT8_MAX + 1];
} alphabets;

/* Takes 1 for each byte that occurs. Each place becomes a digit with only so many values, for as
 * many places as fit in a code. */
static void weigh(alphabets *letters) {
    uint64_t bases[TP_KEY_INLINE_BYTES] = {0}, weight = 1;
    bool fits = true;
    for (size_t place = 0; place < TP_KEY_INLINE_BYTES; place++) {
        for (size_t byte = 0; byte <= UINT8_MAX; byte++)
            bases[place] += letters->worth[place][byte];
        fits = fits && weight * bases[place] <= UINT64_C(1) << CODE_BITS;
        if (fits)
            weight *= bases[place];
        else
            bases[place] = 0;
    }
    for (size_t place = 0; place < TP_KEY_INLINE_BYTES; place++) {
        weight = bases[place] > 0 ? weight / bases[place] : 0;
        for (uint64_t byte = 0, next = 0; byte <= UINT8_MAX; byte++) {
            const uint64_t occurs = letters->worth[place][byte];
            letters->worth[place][byte] = next;
            next += occurs * weight;
        }
    }
}

/* Gives each item a number that keeps the order of the texts. Texts use few of the bytes at each
 * place, so it tells more of them apart than a prefix does, and in fewer bits. */
static void code_texts(tp_ranked *items, tp_ranked *spare, size_t count, tp_text_of_ref *text_of,
                       const void *state) {
    _Static_assert(sizeof(tp_key_words) == sizeof *spare, "the starts of the texts lie in `spare`");
    g_autofree alphabets *letters = g_new0(alphabets, 1);
    for (size_t i = 0; i < count; i++) {
        const tp_key_words start = tp_key_words_of(tp_cell_text(text_of(state, items[i].ref)));
        memcpy(&spare[i], &start, sizeof start);
#pragma GCC unroll 16
        for (size_t place = 0; place < TP_KEY_INLINE_BYTES; place++)
            letters->worth[place][(uint8_t)(start.words[place / 8] >> place % 8 * 8)] = 1;
    }
    weigh(letters);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = (const uint8_t *)&spare[i];
        uint64_t code = 0;
#pragma GCC unroll 16
        for (size_t place = 0; place < TP_KEY_INLINE_BYTES; place++)
            code += letters->worth[place][bytes[place]];
        items[i].number = code;
    }
}

void tp_radix_by_text(tp_ranked *items, tp_ranked *spare, size_t count, tp_text_of_ref *text_of,
                      const void *state) {
    if (count < MANY_TEXTS) {
        sort_texts(items, spare, count, 0, text_of, state);
        return;
    }
    code_texts(items, spare, count, text_of, state);
    tp_radix_by_number(items, spare, count);
    for (size_t from = 0, until; from < count; from = until) {
        until = end_of_tie(items, from, count);
        if (until - from > 1) sort_texts(items + from, spare, until - from, 0, text_of, state);
    }
}
