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

/* A factor is an odd number, below 2^28, under the power of two that goes with it. The values are
 * below 2^50, and below 2^32 unless `is_long`. */
TP_INLINE void store_products(tp_decimal *out, tp_words values, tp_words factors, tp_words none,
                              bool is_long) {
    const tp_words low = tp_words_multiply_halves(values, factors), twos = factors >> 32;
    const tp_words high = is_long ? tp_words_multiply_halves(values >> 32, factors) : (tp_words){0};
    tp_words_store_pairs(out, tp_words_shift_up(low + (high << 32), twos),
                         tp_words_shift_down(high + (low >> 32), 32 - twos) | none);
}

/* What a value with each number of places is multiplied by; 0 where that would round. */
static void make_factors(uint64_t scale, uint64_t *factors) {
    uint64_t units = TP_DECIMAL_ONE / 2;
    if (scale > 1) units = units % scale == 0 ? units / scale : 0;
    for (; units > 0; units = units % 10 == 0 ? units / 10 : 0) {
        const uint64_t twos = tp_mask_first(units);
        *factors++ = (twos + 1) << 32 | units >> twos;
    }
}

typedef struct column {
    const tp_number_rules *rules;
    const tp_cell *cells;
    tp_decimal *values;
    tp_cell *currencies;
    char mark;
    uint64_t factors[16]; /* By places. What could not be read looks up the last. */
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
    const size_t i = row / TP_LANES, lane = TP_ROW_OF(row % TP_LANES);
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

/* The sign bit of each word that is 0. */
TP_INLINE tp_words where_zero(tp_words words) { return (tp_words)(words == 0) & TP_SIGN_BIT; }

TP_INLINE size_t list_rows(uint64_t lanes, size_t vector, uint16_t *rows, size_t count) {
    for (; G_UNLIKELY(lanes != 0); lanes &= lanes - 1)
        rows[count++] = (uint16_t)(vector * TP_LANES + TP_ROW_OF(tp_mask_first(lanes)));
    return count;
}

TP_INLINE void convert_vectors(column *c, size_t vectors, halfway *work, unsigned words) {
    const char mark = c->mark;
    for (size_t i = 0; i < vectors; i++) {
        const digits read = read_words(work, i, words, mark);
        work->values[i] = read.value;
        work->places[i] = read.places | (tp_words)((read.wrong | read.unfinished) != 0);
    }
    uint64_t by_places[16];
    memcpy(by_places, c->factors, sizeof by_places);
    tp_decimal *values = c->values;
    /* Where 0 is a value, a cell must be empty to have none. */
    const tp_words *tells_none = c->rules->keep_zero ? work->sizes : work->values;
    tp_words any_none = {0};
    uint16_t others[TP_BATCH_ROWS];
    size_t other_count = 0;
    for (size_t i = 0; i < vectors; i++) {
        tp_words factors = tp_words_look_up(by_places, &work->places[i]);
        if (words > 1) factors &= (tp_words)(work->values[i] <= 999999999999999);
        if (words > 2) factors &= (tp_words)(work->places[i] <= TP_DECIMAL_PLACES);
        const tp_words none = where_zero(tells_none[i]);
        store_products(values + i * TP_LANES, work->values[i], factors, none, words > 1);
        any_none |= none;
        other_count = list_rows(tp_words_equal(factors, (tp_words){0}), i, others, other_count);
    }
    c->seen.none |= tp_words_any(any_none);
    for (size_t i = 0; i < other_count; i++) convert_rest(c, work, others[i]);
}

static void convert_unlike(column *c, size_t vectors) {
    halfway work;
    switch (fetch_words(c->cells, vectors, &work)) {
    case 1: convert_vectors(c, vectors, &work, 1); break;
    case 2: convert_vectors(c, vectors, &work, 2); break;
    default: convert_vectors(c, vectors, &work, MOST_WORDS);
    }
}

/* One word, counted from the end, of numbers that have a given number of places. */
typedef struct pattern {
    uint64_t text, limits;
    /* For tp_words_weigh; then what the first half weighs, and all that comes before the word. */
    uint64_t by_byte, by_pair, half, whole;
} pattern;

/* The mark is in the given byte, if the word has such a one. */
static pattern make_pattern(uint32_t mark_at, char mark) {
    pattern made = {0, EACH_BYTE(9), 0x010A010A010A010A, 0x0001006400010064, 10000, 100000000};
    if (mark_at >= 8) return made;
    made.text = (uint64_t)(uint8_t)(mark ^ '0') << 8 * mark_at;
    made.limits -= UINT64_C(9) << 8 * mark_at;
    if (mark_at & 1) made.by_byte -= UINT64_C(9) << 8 * (mark_at - 1);
    if (mark_at & 2) made.by_pair -= UINT64_C(90) << 8 * (mark_at & 4);
    if (mark_at & 4) made.half /= 10;
    made.whole /= 10;
    return made;
}

/* Takes vectors for as long as nearly all their cells are empty or have just so many places, and
 * returns how many. The mark need not be found, so this is over twice as quick. */
TP_INLINE size_t convert_alike_words(column *c, size_t vectors, uint32_t places, unsigned words) {
    enum { ROWS_AN_OTHER = 32, FIRST_OTHERS = 2 };
    const uint32_t mark_from_end = places > 0 ? places : UINT32_MAX / 2;
    const pattern last = make_pattern(7 - mark_from_end, c->mark);
    const pattern front = make_pattern(15 - mark_from_end, c->mark);
    const tp_words factors = tp_words_all(c->factors[places]);
    const tp_words most_size = tp_words_all(words == 1 ? 8 : 15 + (places > 0));
    const tp_words keeps_zero = tp_words_all(c->rules->keep_zero ? UINT64_MAX : 0);
    const tp_cell *cells = c->cells;
    tp_decimal *values = c->values;
    tp_words any_none = {0};
    uint16_t others[FIRST_OTHERS + TP_BATCH_ROWS / ROWS_AN_OTHER + TP_LANES];
    size_t i = 0, other_count = 0;
    while (i < vectors) {
        const tp_cell *some = cells + i * TP_LANES;
        const tp_words sizes = tp_cells_sizes(some), spare_bits = (8 * words - sizes) * 8;
        tp_words value = {0}, wrong = tp_words_above(sizes, most_size);
#pragma GCC unroll 2
        for (unsigned word = words; word > 0; word--) {
            const pattern *rule = word == 1 ? &last : &front;
            tp_words bytes;
            if (word == words)
                bytes =
                    tp_words_shift_up(tp_cells_words(some, false, 0) ^ EACH_BYTE('0'), spare_bits);
            else
                bytes = (tp_cells_words(tp_cells_anew(some), true, -8) ^ EACH_BYTE('0')) &
                        ~tp_words_shift_down(tp_words_all(UINT64_MAX), sizes * 8);
            bytes ^= rule->text;
            wrong |= tp_words_excess(bytes, tp_words_all(rule->limits));
            const tp_words fours = tp_words_weigh(bytes, rule->by_byte, rule->by_pair);
            value = (word == words ? value : tp_words_multiply(value, (uint32_t)rule->whole)) +
                    tp_words_multiply(fours, (uint32_t)rule->half) + (fours >> 32);
        }
        const tp_words is_empty = (tp_words)(sizes == 0);
        value &= ~is_empty;
        const tp_words none = (is_empty | ((tp_words)(value == 0) & ~keeps_zero)) & TP_SIGN_BIT;
        store_products(values + i * TP_LANES, value, factors, none, words > 1);
        any_none |= none;
        wrong &= ~is_empty;
        i++;
        if (G_LIKELY(tp_words_none(wrong))) continue;
        other_count = list_rows(tp_words_equal((tp_words)(wrong == 0), (tp_words){0}), i - 1,
                                others, other_count);
        if (other_count > FIRST_OTHERS + i * TP_LANES / ROWS_AN_OTHER) break;
    }
    c->seen.none |= tp_words_any(any_none);
    for (size_t at = 0; at < other_count; at++) convert_other(c, others[at]);
    return i;
}

/* The longest of the first cells stands for all. */
static size_t convert_alike(column *c, size_t vectors) {
    enum { SAMPLE_ROWS = 16 };
    if (vectors * TP_LANES < SAMPLE_ROWS) return 0;
    const tp_cell *model = c->cells;
    for (size_t row = 1; row < SAMPLE_ROWS; row++)
        model = c->cells[row].size > model->size ? &c->cells[row] : model;
    const uint32_t mark_at = tp_mask_first(tp_block_match(model->data, c->mark));
    const uint32_t places = mark_at < model->size ? model->size - 1 - mark_at : 0;
    if (model->size > 16 || c->factors[places] == 0) return 0;
    return model->size <= 8 ? convert_alike_words(c, vectors, places, 1)
                            : convert_alike_words(c, vectors, places, 2);
}

static void pass_rows(column *c, size_t rows) {
    c->cells += rows;
    c->values += rows;
    if (c->rules->listed) c->currencies += rows;
}

tp_numbers_seen TP_PER_TARGET(tp_numbers_convert)(const tp_cell *cells, uint32_t count,
                                                  const tp_number_rules *rules, tp_decimal *values,
                                                  tp_cell *currencies) {
    column c = {rules, cells, values, currencies, .mark = rules->mark == ',' ? ',' : '.'};
    make_factors(rules->scale, c.factors);
    for (uint32_t i = 0; rules->listed && i < count; i++) currencies[i] = TP_EMPTY_CELL;
    const size_t taken = convert_alike(&c, count / TP_LANES) * TP_LANES, left = count - taken;
    pass_rows(&c, taken);
    if (left >= TP_LANES) convert_unlike(&c, left / TP_LANES);
    for (size_t row = left - left % TP_LANES; row < left; row++) convert_other(&c, row);
    return c.seen;
}
