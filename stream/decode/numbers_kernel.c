/* Converts plain numbers of up to 16 characters, a row in each lane and eight characters to a word,
 * and leaves all others to tp_number_parse. */
#include "stream/core/batch.h"
#include "stream/core/lanes.h"
#include "stream/decode/numbers.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* UNREAD is more places than any factor is for. */
enum { VECTORS = TP_BATCH_ROWS / TP_LANES, UNREAD = 15 };

typedef struct digits {
    tp_words value;
    tp_words places;   /* Digits after the mark. */
    tp_words has_mark; /* All ones, or 0. */
    tp_words wrong;    /* Not 0 if there is anything but digits and one mark. */
} digits;

/* Reads the last `size` characters (at most 8) of each word. */
TP_INLINE digits read_word(tp_words text, tp_words size, char mark) {
    const tp_words bytes =
        (text ^ EACH_BYTE('0')) & ~(tp_words_all(UINT64_MAX) >> size * 4 >> size * 4);
    const tp_words at_mark = (tp_words)((tp_bytes)bytes == (uint8_t)(mark ^ '0'));
    const tp_words mark_bits = at_mark & EACH_BYTE(1);
    const tp_words has_mark = (tp_words)(mark_bits != 0);
    const tp_words before = (mark_bits - 1) & has_mark, after = ~(before | at_mark);
    return (digits){.value = tp_words_digits((bytes & before) << 8 | (bytes & after)),
                    .places = tp_words_sum_bytes(after & has_mark & EACH_BYTE(1)),
                    .has_mark = has_mark,
                    .wrong = ((tp_words)((tp_bytes)bytes > 9) & ~at_mark) |
                             (mark_bits & (mark_bits - 1))};
}

TP_INLINE digits read_two_words(tp_words front, tp_words back, tp_words size, char mark) {
    const tp_words is_long = tp_words_above(size, tp_words_all(8));
    const tp_words too_long = tp_words_above(size, tp_words_all(16));
    const digits low = read_word(back, tp_words_pick(is_long, tp_words_all(8), size), mark);
    const digits high = read_word(front, (size - 8) & is_long & ~too_long, mark);
    const tp_words weight =
        tp_words_pick(low.has_mark, tp_words_all(10000000), tp_words_all(100000000));
    const tp_words value = tp_words_multiply_halves(high.value, weight) + low.value;
    return (digits){.value = value,
                    .places = tp_words_pick(high.has_mark, high.places + 8, low.places),
                    .wrong = low.wrong | high.wrong | (low.has_mark & high.has_mark) | too_long |
                             tp_words_above(value, tp_words_all(999999999999999))};
}

/* The factors are below 2^41 and the values below 2^50, so the middle terms cannot overflow. */
TP_INLINE void store_products(tp_decimal *out, tp_words values, tp_words factors, bool is_long) {
    const tp_words low = tp_words_multiply_halves(values, factors);
    tp_words middle = tp_words_multiply_halves(values, factors >> 32) + (low >> 32), high = {0};
    if (is_long) {
        middle += tp_words_multiply_halves(values >> 32, factors);
        high = tp_words_multiply_halves(values >> 32, factors >> 32);
    }
    tp_words_store_pairs(out, (low & UINT32_MAX) | middle << 32, high + (middle >> 32));
}

/* What a value with each number of places is multiplied by; 0 where that would round. */
static void make_factors(uint64_t scale, uint64_t *factors) {
    uint64_t units = TP_DECIMAL_ONE / 2;
    if (scale > 1) units = units % scale == 0 ? units / scale : 0;
    for (; units > 0; units = units % 10 == 0 ? units / 10 : 0) *factors++ = 2 * units;
}

typedef struct column {
    const tp_number_rules *rules;
    const tp_cell *cells;
    tp_decimal *values;
    tp_cell *currencies;
    tp_numbers_seen seen;
} column;

static void convert_other(column *c, size_t row, bool is_zero) {
    const tp_cell cell = c->cells[row];
    tp_decimal value = c->rules->keep_zero && cell.size > 0 ? 0 : TP_NO_VALUE;
    const bool known = cell.size == 0 || (is_zero && cell.data[0] == '0');
    tp_cell *currency = c->rules->listed ? &c->currencies[row] : NULL;
    const bool bad = !known && tp_number_parse(cell, c->rules, &value, currency) != TP_NUMBER_OK;
    c->values[row] = bad ? TP_BAD_VALUE : value;
    c->seen.bad |= bad;
    c->seen.none |= value == TP_NO_VALUE;
    c->seen.negative |= value < 0 && value != TP_NO_VALUE;
}

/* A column between passes. One loop for all would wait on its own long chain of steps. */
typedef struct halfway {
    tp_words words[VECTORS]; /* Each cell's last eight bytes; then its value. */
    tp_words sizes[VECTORS]; /* Its size; then its places, or UNREAD. */
    tp_words fronts[VECTORS];
} halfway;

/* Returns whether some cell is longer than a word. */
static bool fetch_words(const tp_cell *cells, size_t vectors, halfway *work) {
    tp_words shortfall = {0};
    for (size_t i = 0; i < vectors; i++) {
        work->words[i] = tp_cells_words(cells + i * TP_LANES, true, -8);
        work->sizes[i] = tp_cells_sizes(cells + i * TP_LANES);
        shortfall |= 8 - work->sizes[i];
    }
    const bool is_long = tp_words_any(shortfall);
    for (size_t i = 0; is_long && i < vectors; i++)
        work->fronts[i] = tp_cells_words(cells + i * TP_LANES, true, -16);
    return is_long;
}

TP_INLINE void convert_vectors(column *c, size_t vectors, halfway *work, bool is_long) {
    const char mark = c->rules->mark == ',' ? ',' : '.';
    for (size_t i = 0; i < vectors; i++) {
        const digits read =
            is_long ? read_two_words(work->fronts[i], work->words[i], work->sizes[i], mark)
                    : read_word(work->words[i], work->sizes[i], mark);
        work->words[i] = read.value;
        work->sizes[i] = read.places | ((tp_words)(read.wrong != 0) & UNREAD);
    }
    uint64_t by_places[UNREAD + 1] = {0};
    make_factors(c->rules->scale, by_places);
    tp_decimal *values = c->values;
    for (size_t i = 0; i < vectors; i++) {
        const tp_words factors = tp_words_look_up(by_places, work->sizes[i]);
        store_products(values + i * TP_LANES, work->words[i], factors, is_long);
        /* Only 0 has its top bit set once 1 is taken away. */
        const tp_words other = ((factors - 1) | (work->words[i] - 1)) & UINT64_C(1) << 63;
        for (uint64_t lanes = tp_bytes_mask((tp_bytes)other); G_UNLIKELY(lanes != 0);
             lanes &= lanes - 1) {
            const size_t lane = tp_mask_first(lanes) / 8;
            convert_other(c, i * TP_LANES + lane, by_places[work->sizes[i][lane] & UNREAD] != 0);
        }
    }
}

static tp_numbers_seen convert(const tp_cell *cells, uint32_t count, const tp_number_rules *rules,
                               tp_decimal *values, tp_cell *currencies) {
    column c = {rules, cells, values, currencies, {0}};
    for (uint32_t i = 0; rules->listed && i < count; i++) currencies[i] = TP_EMPTY_CELL;
    const size_t vectors = count / TP_LANES;
    halfway work;
    if (fetch_words(cells, vectors, &work))
        convert_vectors(&c, vectors, &work, true);
    else
        convert_vectors(&c, vectors, &work, false);
    for (size_t row = vectors * TP_LANES; row < count; row++) convert_other(&c, row, false);
    return c.seen;
}

static bool join_one(tp_decimal *bid, tp_decimal *ask, tp_decimal *price) {
    const tp_decimal low = MIN(*bid, *ask), high = MAX(*bid, *ask);
    const bool one_sided = low <= TP_BAD_VALUE;
    *price = !one_sided ? (low + high) >> 1 : low == TP_BAD_VALUE ? low : high;
    *bid = one_sided ? *price : low;
    *ask = one_sided ? *price : high;
    return *price == TP_NO_VALUE;
}

/* Where no number needs more than 63 bits, the words can be taken one by one. */
static bool join_sides(tp_decimal *bids, tp_decimal *asks, uint32_t count, tp_decimal *prices) {
    enum { AT_ONCE = TP_LANES / 2 };
#define WIDE_BITS(lane) ((lane) % 2 == 0 ? UINT64_C(1) << 63 : UINT64_MAX)
    const tp_words wide_bits = {TP_EACH_LANE(WIDE_BITS)};
    bool none = false;
    uint32_t row = 0;
    for (; row + AT_ONCE <= count; row += AT_ONCE) {
        const tp_words bid = tp_words_load(bids + row), ask = tp_words_load(asks + row);
        tp_words_store(prices + row, (bid + ask) >> 1);
        if (G_LIKELY(!tp_words_any((tp_words)(((bid | ask) & wide_bits) != 0) |
                                   tp_words_above(bid, ask))))
            continue;
        for (uint32_t i = row; i < row + AT_ONCE; i++)
            none |= join_one(bids + i, asks + i, prices + i);
    }
    for (; row < count; row++) none |= join_one(bids + row, asks + row, prices + row);
    return none;
}

const tp_number_kernel TP_PER_TARGET(tp_numbers) = {convert, join_sides};
