/* Converts plain numbers of up to 16 characters, a row in each lane and eight characters to a word,
 * and leaves all others to tp_number_parse. */
#include "stream/core/lanes.h"
#include "stream/decode/numbers.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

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

TP_INLINE digits read_two_words(const tp_cell *cells, tp_words size, tp_words is_long, char mark) {
    const tp_words too_long = tp_words_above(size, tp_words_all(16));
    const digits low = read_word(tp_cells_words(cells, true, -8),
                                 tp_words_pick(is_long, tp_words_all(8), size), mark);
    const digits high = read_word(tp_cells_words(tp_cells_anew(cells), true, -16),
                                  (size - 8) & is_long & ~too_long, mark);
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

static tp_numbers_seen convert(const tp_cell *cells, uint32_t count, const tp_number_rules *rules,
                               tp_decimal *values, tp_cell *currencies) {
    column c = {rules, cells, values, currencies, {0}};
    const char mark = rules->mark == ',' ? ',' : '.';
    uint64_t by_places[16] = {0};
    make_factors(rules->scale, by_places);
    for (uint32_t i = 0; rules->listed && i < count; i++) currencies[i] = TP_EMPTY_CELL;
    size_t row = 0;
    for (; row + TP_LANES <= count; row += TP_LANES) {
        const tp_words size = tp_cells_sizes(cells + row),
                       long_lanes = tp_words_above(size, tp_words_all(8));
        const bool is_long = tp_words_any(long_lanes);
        const digits read = is_long
                                ? read_two_words(tp_cells_anew(cells + row), size, long_lanes, mark)
                                : read_word(tp_cells_words(cells + row, true, -8), size, mark);
        const tp_words factors =
            tp_words_look_up(by_places, read.places) & (tp_words)(read.wrong == 0);
        store_products(values + row, read.value, factors, is_long);
        const tp_words unread = (tp_words)(factors == 0),
                       other = unread | (tp_words)(read.value == 0);
        if (G_LIKELY(!tp_words_any(other))) continue;
        const uint64_t unread_lanes = tp_bytes_mask((tp_bytes)unread);
        for (uint64_t lanes = tp_bytes_mask((tp_bytes)other) & EACH_BYTE(1); lanes != 0;
             lanes &= lanes - 1)
            convert_other(&c, row + tp_mask_first(lanes) / 8, (unread_lanes & lanes & -lanes) == 0);
    }
    for (; row < count; row++) convert_other(&c, row, false);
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
