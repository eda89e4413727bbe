/* Converts plain numbers of up to 24 characters, a row in each lane and eight characters to a word,
 * and leaves all others to tp_number_parse. */
#include "stream/core/batch.h"
#include "stream/core/lanes.h"
#include "stream/decode/numbers.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

enum { VECTORS = TP_BATCH_ROWS / TP_LANES, MOST_WORDS = 3 };

typedef struct digits {
    tp_words value;
    tp_words places;     /* Digits after the mark. */
    tp_words has_mark;   /* All ones, or 0. */
    tp_words unfinished; /* Not 0 if the mark comes last. Alone, it would read as 0. */
    tp_words wrong;      /* Not 0 if there is anything but digits and one mark. */
} digits;

/* Reads the first characters of each word, and leaves out the `spare` last. */
TP_INLINE digits read_word(tp_words text, tp_words spare, char mark) {
    const tp_words bytes = tp_words_shift_up(text ^ EACH_BYTE('0'), spare * 8);
    const tp_words at_mark = (tp_words)((tp_bytes)bytes == (uint8_t)(mark ^ '0'));
    const tp_words mark_bits = at_mark & EACH_BYTE(1), below = mark_bits - 1;
    const tp_words has_mark = (tp_words)(mark_bits != 0), after = ~(below | at_mark);
    const tp_words joined = tp_words_pick(has_mark, (bytes & below) << 8 | (bytes & after), bytes);
    return (digits){.value = tp_words_digits(joined),
                    .places = tp_words_sum_bytes(after & EACH_BYTE(1)),
                    .has_mark = has_mark,
                    .unfinished = at_mark & TP_SIGN_BIT,
                    .wrong = (((joined + EACH_BYTE(0x76)) | joined) & EACH_BYTE(0x80)) |
                             (mark_bits & below)};
}

/* A column between passes. One loop for all would wait on its own long chain of steps. */
typedef struct halfway {
    tp_words values[VECTORS]; /* At first each cell's first eight bytes. */
    tp_words sizes[VECTORS];
    tp_words places[VECTORS];               /* All ones if the cell is no plain number. */
    tp_words last[MOST_WORDS - 1][VECTORS]; /* Its last eight bytes, and the eight before. */
} halfway;

/* Words are counted from a cell's end. The one that the cell does not fill is its first bytes. */
TP_INLINE digits read_words(const halfway *work, size_t i, unsigned words, char mark) {
    const tp_words front = work->values[i], size = work->sizes[i];
    digits all = read_word(front, 8 * words - size, mark);
    if (words == MOST_WORDS) all.wrong |= ((8 * words - size) | (999 - all.value)) & TP_SIGN_BIT;
#pragma GCC unroll 2
    for (unsigned word = words - 1; word > 0; word--) {
        const tp_words is_full = tp_words_above(size, tp_words_all(8 * (uint64_t)word));
        const digits part = read_word(tp_words_pick(is_full, work->last[word - 1][i], front),
                                      (8 * word - size) & ~is_full, mark);
        const tp_words weight =
            tp_words_pick(part.has_mark, tp_words_all(10000000), tp_words_all(100000000));
        all.value = part.value + (word == words - 1 ? tp_words_multiply_halves(all.value, weight)
                                                    : all.value * weight);
        all.places += part.places + (all.has_mark & 8);
        all.wrong |= part.wrong | (all.has_mark & part.has_mark);
        all.has_mark |= part.has_mark;
        all.unfinished = part.unfinished;
    }
    return all;
}

/* The factors are below 2^41 and the values below 2^50, so the middle terms cannot overflow. */
TP_INLINE void store_products(tp_decimal *out, tp_words values, tp_words factors, tp_words none,
                              bool is_long) {
    const tp_words low = tp_words_multiply_halves(values, factors);
    tp_words middle = tp_words_multiply_halves(values, factors >> 32) + (low >> 32), high = none;
    if (is_long) {
        middle += tp_words_multiply_halves(values >> 32, factors);
        high |= tp_words_multiply_halves(values >> 32, factors >> 32);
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

static void convert_other(column *c, size_t row) {
    tp_decimal value = TP_NO_VALUE;
    tp_cell *currency = c->rules->listed ? &c->currencies[row] : NULL;
    const bool bad = tp_number_parse(c->cells[row], c->rules, &value, currency) != TP_NUMBER_OK;
    c->values[row] = bad ? TP_BAD_VALUE : value;
    c->seen.bad |= bad;
    c->seen.none |= value == TP_NO_VALUE;
    c->seen.negative |= value < 0 && value != TP_NO_VALUE;
}

/* For a number that the factors do not reach. */
TP_INLINE void convert_rest(column *c, const halfway *work, size_t row) {
    const size_t i = row / TP_LANES, lane = row % TP_LANES;
    tp_decimal *value = &c->values[row];
    if (c->rules->scale != 1 ||
        !tp_number_of_digits(work->values[i][lane], work->places[i][lane], value) || *value == 0)
        convert_other(c, row);
}

/* Returns how many words the longest cell takes, up to MOST_WORDS. */
static unsigned fetch_words(const tp_cell *cells, size_t vectors, halfway *work) {
    tp_words over_one = {0}, over_two = {0};
    for (size_t i = 0; i < vectors; i++) {
        work->values[i] = tp_cells_words(cells + i * TP_LANES, false, 0);
        work->sizes[i] = tp_cells_sizes(cells + i * TP_LANES);
        over_one |= 8 - work->sizes[i];
        over_two |= 16 - work->sizes[i];
    }
    const unsigned words = 1U + tp_words_any(over_one) + tp_words_any(over_two);
    for (unsigned word = 1; word < words; word++)
        for (size_t i = 0; i < vectors; i++)
            work->last[word - 1][i] = tp_cells_words(cells + i * TP_LANES, true, -8 * (int)word);
    return words;
}

TP_INLINE void convert_vectors(column *c, size_t vectors, halfway *work, unsigned words) {
    const char mark = c->rules->mark == ',' ? ',' : '.';
    for (size_t i = 0; i < vectors; i++) {
        const digits read = read_words(work, i, words, mark);
        work->values[i] = read.value;
        work->places[i] = read.places | (tp_words)((read.wrong | read.unfinished) != 0);
    }
    uint64_t by_places[16] = {0}; /* What could not be read looks up the last. */
    make_factors(c->rules->scale, by_places);
    tp_decimal *values = c->values;
    /* Where 0 is a value, a cell must be empty to have none. */
    const tp_words *tells_none = c->rules->keep_zero ? work->sizes : work->values;
    tp_words any_none = {0};
    uint16_t others[TP_BATCH_ROWS];
    size_t other_count = 0;
    for (size_t i = 0; i < vectors; i++) {
        tp_words factors = tp_words_look_up(by_places, work->places[i]);
        if (words > 1) factors &= (tp_words)(work->values[i] <= 999999999999999);
        if (words > 2) factors &= (tp_words)(work->places[i] <= TP_DECIMAL_PLACES);
        const tp_words none = (tells_none[i] - 1) & ~tells_none[i] & TP_SIGN_BIT;
        store_products(values + i * TP_LANES, work->values[i], factors, none, words > 1);
        any_none |= none;
        for (uint64_t lanes = tp_words_equal(factors, (tp_words){0}); G_UNLIKELY(lanes != 0);
             lanes &= lanes - 1)
            others[other_count++] = (uint16_t)(i * TP_LANES + tp_mask_first(lanes));
    }
    c->seen.none = tp_words_any(any_none);
    for (size_t i = 0; i < other_count; i++) convert_rest(c, work, others[i]);
}

static tp_numbers_seen convert(const tp_cell *cells, uint32_t count, const tp_number_rules *rules,
                               tp_decimal *values, tp_cell *currencies) {
    column c = {rules, cells, values, currencies, {0}};
    for (uint32_t i = 0; rules->listed && i < count; i++) currencies[i] = TP_EMPTY_CELL;
    const size_t vectors = count / TP_LANES;
    halfway work;
    switch (fetch_words(cells, vectors, &work)) {
    case 1: convert_vectors(&c, vectors, &work, 1); break;
    case 2: convert_vectors(&c, vectors, &work, 2); break;
    default: convert_vectors(&c, vectors, &work, MOST_WORDS);
    }
    for (size_t row = vectors * TP_LANES; row < count; row++) convert_other(&c, row);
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

/* Takes quotes whose sides are missing or need no more than 63 bits; false if there is another. */
TP_INLINE bool join_lanes(tp_decimal *bids, tp_decimal *asks, tp_decimal *prices, bool sides,
                          tp_words *any_none) {
    const tp_word_pairs bid = tp_words_split_pairs(bids), ask = tp_words_split_pairs(asks);
    const tp_words no_bid = (tp_words)(bid.second != 0), no_ask = (tp_words)(ask.second != 0);
    const tp_words other = ((bid.second | ask.second) & ~TP_SIGN_BIT) |
                           (bid.first & (no_bid | TP_SIGN_BIT)) |
                           (ask.first & (no_ask | TP_SIGN_BIT));
    if (G_UNLIKELY(!tp_words_none(other))) return false;
    const tp_words one = bid.first | (ask.first & no_bid), two = ask.first | (bid.first & no_ask);
    const tp_words none = bid.second & ask.second;
    *any_none |= none;
    tp_words_store_pairs(prices, (one + two) >> 1, none);
    if (!sides) return true;
    const tp_words crossed = tp_words_above(one, two);
    tp_words_store_pairs(bids, tp_words_pick(crossed, two, one), none);
    tp_words_store_pairs(asks, tp_words_pick(crossed, one, two), none);
    return true;
}

static bool join_sides(tp_decimal *bids, tp_decimal *asks, uint32_t count, tp_decimal *prices,
                       bool sides) {
    tp_words any_none = {0};
    bool none = false;
    for (size_t row = 0; row < count; row += TP_LANES) {
        if (row + TP_LANES <= count &&
            join_lanes(bids + row, asks + row, prices + row, sides, &any_none))
            continue;
        for (size_t i = row; i < MIN(row + TP_LANES, count); i++)
            none |= join_one(bids + i, asks + i, prices + i);
    }
    return none || tp_words_any(any_none);
}

const tp_number_kernel TP_PER_TARGET(tp_numbers) = {convert, join_sides};
