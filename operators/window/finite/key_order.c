/* Keys use few of the 256 bytes at each place. Numbering only those gives a *code* that keeps the
 * keys' order, and holds more of a key than a prefix of as many bits. Keys that get the same code
 * are coded again among themselves, where the places that they share take no bits. */
#include "operators/window/finite/key_order.h"

#include "operators/window/radix.h"

enum { PLACES = sizeof(tp_key_words), DIGIT_BITS = 11, MOST_DIGITS = 4, FEW = 1024, AHEAD = 32 };

typedef struct key_sort {
    const tp_keys *keys;
    unsigned ref_bits;
    uint8_t occurs[PLACES][UINT8_MAX + 1];
    /* What a byte at a place adds to a code. The spare ones keep places in different cache sets. */
    uint64_t worth[PLACES][UINT8_MAX + 1 + 16];
    uint32_t starts[MOST_DIGITS][1 << DIGIT_BITS];
    tp_ranked few[2 * FEW];
} key_sort;

TP_INLINE uint32_t ref_of(const key_sort *self, tp_sorted_key item) {
    return (uint32_t)(item.packed & ((UINT64_C(1) << self->ref_bits) - 1));
}

/* The PLACES bytes of a key from `depth` on, which is 0 for a short one. They may lie in `space`.
 */
TP_INLINE const uint8_t *places_of(const key_sort *self, tp_sorted_key item, size_t depth,
                                   tp_key_words *space) {
    const tp_key *key = tp_keys_at(self->keys, ref_of(self, item));
    if (G_LIKELY(key->size <= TP_KEY_INLINE_BYTES)) return (const uint8_t *)key->words;
    *space = tp_key_words_of((tp_text){key->far.text + depth, key->size - depth});
    return (const uint8_t *)space;
}

/* The text of a long key is two loads away, and both are likely to miss. */
TP_INLINE void prefetch_texts(const key_sort *self, const tp_sorted_key *items, size_t left,
                              size_t depth) {
    if (left <= 2 * AHEAD) return;
    __builtin_prefetch(tp_keys_at(self->keys, ref_of(self, items[2 * AHEAD])));
    if (self->keys->far_bytes > 0)
        __builtin_prefetch(tp_keys_cell(self->keys, ref_of(self, items[AHEAD])).data + depth);
}

static void survey(key_sort *self, const tp_sorted_key *items, size_t count, size_t depth) {
    memset(self->occurs, 0, sizeof self->occurs);
    for (size_t i = 0; i < count; i++) {
        prefetch_texts(self, items + i, count - i, depth);
        tp_key_words space;
        const uint8_t *bytes = places_of(self, items[i], depth, &space);
#pragma GCC unroll 16
        for (size_t place = 0; place < PLACES; place++) self->occurs[place][bytes[place]] = 1;
    }
}

/* Gives each place as many values as it has bytes, for as many places as fit in a code. Returns how
 * many codes there are. */
static uint64_t weigh(key_sort *self) {
    const uint64_t most = UINT64_C(1) << MIN(MOST_DIGITS * DIGIT_BITS, 64 - self->ref_bits);
    uint64_t bases[PLACES] = {0}, codes = 1;
    size_t coded = 0;
    for (; coded < PLACES; codes *= bases[coded++]) {
        for (size_t byte = 0; byte <= UINT8_MAX; byte++) bases[coded] += self->occurs[coded][byte];
        if (codes * bases[coded] > most) break;
    }
    for (uint64_t place = 0, weight = codes; place < PLACES; place++) {
        weight = place < coded ? weight / bases[place] : 0;
        for (uint64_t byte = 0, next = 0; byte <= UINT8_MAX; byte++) {
            self->worth[place][byte] = next;
            next += self->occurs[place][byte] * weight;
        }
    }
    return codes;
}

TP_INLINE size_t digit_of(uint64_t code, unsigned digit) {
    return code >> digit * DIGIT_BITS & ((1 << DIGIT_BITS) - 1);
}

/* Also counts the values of each digit. */
static void encode(key_sort *self, tp_sorted_key *items, size_t count, size_t depth) {
    memset(self->starts, 0, sizeof self->starts);
    for (size_t i = 0; i < count; i++) {
        prefetch_texts(self, items + i, count - i, depth);
        tp_key_words space;
        const uint8_t *bytes = places_of(self, items[i], depth, &space);
        uint64_t code = 0;
#pragma GCC unroll 16
        for (size_t place = 0; place < PLACES; place++) code += self->worth[place][bytes[place]];
        items[i].packed = code << self->ref_bits | ref_of(self, items[i]);
#pragma GCC unroll 4
        for (unsigned digit = 0; digit < MOST_DIGITS; digit++)
            self->starts[digit][digit_of(code, digit)]++;
    }
}

static void sort_codes(key_sort *self, tp_sorted_key *items, tp_sorted_key *spare, size_t count,
                       uint64_t codes) {
    tp_sorted_key *from = items, *to = spare;
    for (unsigned digit = 0; (codes - 1) >> digit * DIGIT_BITS != 0; digit++) {
        uint32_t *starts = self->starts[digit];
        for (uint32_t value = 0, total = 0; value < 1 << DIGIT_BITS; value++) {
            total += starts[value];
            starts[value] = total - starts[value];
        }
        const unsigned shift = self->ref_bits + digit * DIGIT_BITS;
        for (size_t i = 0; i < count; i++) {
            tp_sorted_key *place = to + starts[digit_of(from[i].packed >> shift, 0)]++;
            __builtin_prefetch(place + 8, 1, 2);
            __builtin_prefetch(from + i + 128);
            *place = from[i];
        }
        to = from;
        from = from == items ? spare : items;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
}

static tp_cell key_of(const void *keys, uint32_t id) { return tp_keys_cell(keys, id); }

static void sort_few(key_sort *self, tp_sorted_key *items, size_t count) {
    for (size_t i = 0; i < count; i++) self->few[i].ref = ref_of(self, items[i]);
    tp_radix_by_text(self->few, self->few + count, count, key_of, self->keys);
    for (size_t i = 0; i < count; i++) items[i].packed = self->few[i].ref;
}

/* The keys agree up to `depth`. Each level codes at least four more of their bytes. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort(key_sort *self, tp_sorted_key *items, tp_sorted_key *spare, size_t count,
                 size_t depth) {
    if (count <= FEW) {
        sort_few(self, items, count);
        return;
    }
    uint64_t codes;
    /* No two keys are equal, so those that share all places go on beyond them. */
    for (;; depth += TP_KEY_INLINE_BYTES) {
        survey(self, items, count, depth);
        if ((codes = weigh(self)) > 1) break;
    }
    encode(self, items, count, depth);
    sort_codes(self, items, spare, count, codes);
    for (size_t from = 0, until, fetched = 0; from < count; from = until) {
        const uint64_t code = items[from].packed >> self->ref_bits;
        for (until = from + 1; until < count && items[until].packed >> self->ref_bits == code;)
            until++;
        if (until - from == 1) continue;
        for (fetched = MAX(fetched, from); fetched < MIN(count, from + AHEAD); fetched++)
            __builtin_prefetch(tp_keys_at(self->keys, ref_of(self, items[fetched])));
        sort(self, items + from, spare, until - from, depth);
    }
}

tp_sorted_key *tp_key_order(const tp_keys *keys) {
    const uint32_t count = keys->count;
    tp_sorted_key *sorted = tp_prefer_huge_pages(g_new(tp_sorted_key, count));
    g_autofree tp_sorted_key *spare = tp_prefer_huge_pages(g_new(tp_sorted_key, count));
    g_autofree key_sort *self = g_new(key_sort, 1);
    self->keys = keys;
    self->ref_bits = g_bit_storage(count);
    for (uint32_t id = 0; id < count; id++) sorted[id].packed = id;
    sort(self, sorted, spare, count, 0);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (tp_sorted_key){.ref = ref_of(self, sorted[i])};
    return sorted;
}
