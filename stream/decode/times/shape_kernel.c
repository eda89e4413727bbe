/* Each lane of a vector holds eight bytes of one row. No branch depends on a single row: a row
 * that breaks a rule gets the top bit of some byte set in its lane of `bad`. Each part of a time
 * has a pass of its own, whose rule can then stay in registers. */
#include "stream/core/lanes.h"
#include "stream/decode/times/shape.h"

#define TOP_BITS UINT64_C(0x8080808080808080)
#define ALL_BYTES tp_words_all(UINT64_MAX)

enum { MOST_ROWS = 256, MOST_VECTORS = MOST_ROWS / TP_LANES };

/* Some rows between passes. */
typedef struct rows {
    tp_words sizes[MOST_VECTORS]; /* Of the time cells. */
    tp_words ns[MOST_VECTORS], bad[MOST_VECTORS];
    tp_time_cells cells;
    size_t vectors;
    bool even; /* All sizes are the first's. */
} rows;

/* Where a word of each cell is. */
typedef struct place {
    const tp_cell *cells;
    bool from_end;
    int32_t at;
} place;

/* From the start is the quicker way. */
TP_INLINE place place_in_time(const rows *some, bool from_end, int32_t at) {
    const tp_cell *cells = some->cells.time;
    return from_end && some->even ? (place){cells, false, at + (int32_t)cells[0].size}
                                  : (place){cells, from_end, at};
}

TP_INLINE tp_words words_at(place where, size_t vector) {
    return tp_cells_words(tp_cells_anew(where.cells + vector * TP_LANES), where.from_end, where.at);
}

TP_INLINE tp_words above(tp_words a, uint64_t b) { return tp_words_above(a, tp_words_all(b)); }

TP_INLINE tp_words outside(tp_words value, uint64_t least, uint64_t most) {
    return ((value - least) | (most - value)) & TP_SIGN_BIT;
}

/* The digits' values, each in its byte. */
TP_INLINE tp_words apply(const tp_word_rule *rule, tp_words text, tp_words keep, tp_words *bad) {
    const tp_words digits = (text ^ rule->text) & rule->keep & keep;
    *bad |= (digits + rule->limits) | digits;
    return digits;
}

/* Each byte becomes the number that it and the next spell. */
TP_INLINE tp_words pairs_of(tp_words digits) { return digits * 10 + (digits >> 8); }

/* From 1971 to 2099, every fourth year is a leap year and no date is a placeholder. */
TP_INLINE tp_words work_out_midnight(const tp_time_shape *shape, const tp_words *text,
                                     tp_words *bad) {
    tp_words pairs[TP_DATE_WORDS] = {0};
    for (uint32_t word = 0; word < shape->date_words; word++)
        pairs[word] = pairs_of(apply(&shape->any_date[word], text[word], ALL_BYTES, bad));
    const tp_words year = tp_words_multiply(pairs[0] & 0xFF, 100) + (pairs[0] >> 16 & 0xFF);
    const tp_words month = pairs[0] >> 8 * shape->month_at & 0xFF;
    const tp_words day = (shape->month_at == 4 ? pairs[0] >> 48 : pairs[1]) & 0xFF;
    const tp_words leap_february = (tp_words)(((year & 3) << 8 | month) == 2);
    const tp_words month_days =
        28 + (tp_words_all(0x3BBEECC) >> (month * 2 & 63) & 3) - leap_february;
    *bad |= outside(year, 1971, 2099) | outside(month, 1, 12) |
            (((day - 1) | (month_days - day)) & TP_SIGN_BIT);
    /* Years count from March 1968, which was 671 days before 1970. */
    const tp_words early = ~above(month, 2);
    const tp_words days = (tp_words_multiply(year - 1968 + early, 1461) >> 2) +
                          ((tp_words_multiply(month - 3 + (early & 12), 979) + 15) >> 5) + day -
                          672;
    return tp_words_multiply(days, TP_DAY >> 16) << 16;
}

TP_INLINE bool all_have_size(const tp_cell *cells, size_t vectors, uint32_t size) {
    const tp_words sizes = tp_words_all(size);
    tp_words unlike = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++)
        unlike |= tp_words_split_pairs(cells + i * TP_LANES).second ^ sizes;
    return tp_words_none(unlike & UINT32_MAX);
}

static bool all_have_model_date(const tp_time_shape *shape, const tp_cell *cells, size_t vectors) {
    for (uint32_t word = 0; word < shape->date_words; word++) {
        const tp_word_rule rule = shape->model_date[word];
        tp_words unlike = {0};
#pragma GCC unroll 2
        for (size_t i = 0; i < vectors; i++)
            unlike |= words_at((place){cells, false, rule.at}, i) ^ rule.text;
        if (!tp_words_none(unlike & rule.keep)) return false;
    }
    return true;
}

/* Returns what is still to be added to all. */
static int64_t add_dates(const tp_time_shape *restrict shape, rows *restrict some) {
    const tp_cell *cells = shape->date_is_apart ? some->cells.date : some->cells.time;
    /* The model is one of the rows. */
    if (shape->date_is_apart && some->cells.one_date) return shape->midnight_ns;
    if (shape->date_is_apart && !all_have_size(cells, some->vectors, shape->date_size))
        for (size_t i = 0; i < some->vectors; i++)
            some->bad[i] |= (tp_words)(tp_cells_sizes(cells + i * TP_LANES) != shape->date_size);
    /* The last rows tell soonest whether dates differ. */
    if (all_have_model_date(shape, cells + (some->vectors - 1) * TP_LANES, 1) &&
        all_have_model_date(shape, cells, some->vectors - 1))
        return shape->midnight_ns;
    tp_words text[MOST_VECTORS][TP_DATE_WORDS];
    for (uint32_t word = 0; word < shape->date_words; word++)
        for (size_t i = 0; i < some->vectors; i++)
            text[i][word] = words_at((place){cells, false, shape->model_date[word].at}, i);
    if (shape->month_at != 0) {
        for (size_t i = 0; i < some->vectors; i++)
            some->ns[i] += work_out_midnight(shape, text[i], &some->bad[i]);
        return 0;
    }
    for (size_t i = 0; i < some->vectors; i++)
        for (uint32_t word = 0; word < shape->date_words; word++)
            apply(&shape->model_date[word], text[i][word], ALL_BYTES, &some->bad[i]);
    return shape->midnight_ns;
}

/* Also starts `bad` and `ns`. */
static void check_sizes(const tp_time_shape *restrict shape, rows *restrict some) {
    const uint64_t first = some->cells.time[0].size;
    tp_words uneven = {0};
    uint64_t zero = 0;
    __asm__("" : "+r"(zero)); /* Or `ns` is cleared by a string instruction, which is slower. */
#pragma GCC unroll 2
    for (size_t i = 0; i < some->vectors; i++) {
        const tp_words sizes = tp_cells_sizes(some->cells.time + i * TP_LANES);
        some->sizes[i] = sizes;
        some->bad[i] = outside(sizes, shape->least_size, shape->most_size);
        some->ns[i] = tp_words_all(zero);
        uneven |= sizes ^ first;
    }
    some->even = tp_words_none(uneven);
}

static void check_suffixes(const tp_word_rule *restrict rule, rows *restrict some) {
    const place where = place_in_time(some, true, rule->at);
    for (size_t i = 0; i < some->vectors; i++)
        apply(rule, words_at(where, i), ALL_BYTES, &some->bad[i]);
}

/* Sets `ns` to the fractions of a second. */
static void read_fractions(const tp_time_shape *restrict shape, rows *restrict some) {
    static const tp_word_rule last_two = {0, 0x3030, 0xFFFF, 0x7676};
    const place where = place_in_time(some, shape->from_end, shape->fraction.at);
    const place further = {where.cells, where.from_end, where.at + 8};
    for (size_t i = 0; i < some->vectors; i++) {
        /* Counts the mark, or the byte where it would be. */
        const tp_words bytes =
            shape->from_end ? tp_words_all(shape->places + 1) : some->sizes[i] - shape->least_size;
        tp_words bad = some->bad[i] | (shape->from_end ? (tp_words){0} : (tp_words)(bytes == 1));
        const tp_words head =
            apply(&shape->fraction, words_at(where, i), tp_words_first_bytes(bytes), &bad);
        some->ns[i] = tp_words_multiply(tp_words_digits(head), 100);
        if (tp_words_any(8 - bytes)) {
            const tp_words keep = tp_words_first_bytes(bytes - 8) & above(bytes, 8);
            some->ns[i] += pairs_of(apply(&last_two, words_at(further, i), keep, &bad)) & 0xFF;
        }
        some->bad[i] = bad;
    }
}

/* A time that has a fraction of its own cannot have these too. */
static void add_millis(rows *restrict some) {
    static const tp_word_rule rule = {0, 0x3030303030303030, UINT64_MAX, 0x7676767676767676};
    for (size_t i = 0; i < some->vectors; i++) {
        const tp_cell *cells = some->cells.millis + i * TP_LANES;
        const tp_words sizes = tp_cells_sizes(cells);
        some->bad[i] |= above(sizes, 3) | above(some->ns[i], 0);
        const tp_words digits = apply(&rule, tp_cells_words(cells, true, -8),
                                      ~tp_words_first_bytes(8 - sizes), &some->bad[i]);
        some->ns[i] += tp_words_multiply(tp_words_digits(digits), TP_MILLISECOND);
    }
}

TP_INLINE void add_seconds(const tp_time_shape *shape, rows *some, size_t i, tp_words seconds,
                           tp_words bad) {
    const tp_words ns = some->ns[i] + tp_words_multiply(seconds, TP_SECOND);
    some->ns[i] = ns;
    some->bad[i] |= bad | outside(ns, (uint64_t)shape->from_ns, (uint64_t)shape->until_ns - 1);
}

TP_INLINE void add_clocks_at(const tp_time_shape *restrict shape, rows *restrict some, place where,
                             bool may_lose_zeros, bool half_day) {
    const bool colons = shape->kind == TP_CLOCK_COLONS;
    /* What each digit is worth within its pair of bytes, and each pair in seconds. */
    const uint64_t worths = colons ? 0x010A00010A00010A : 0x0000010A010A010A;
    const uint64_t seconds_of = colons ? 0x0001003C003C0E10 : 0x00000001003C0E10;
    for (size_t i = 0; i < some->vectors; i++) {
        tp_words text = words_at(where, i), keep = ALL_BYTES, bad = {0};
        if (may_lose_zeros) {
            /* A number that has lost zeros does not start with one. */
            const tp_words shorter =
                shape->from_end ? shape->most_size - some->sizes[i] : tp_words_all(0);
            const tp_words lost_bits = (shorter + shape->lost_zeros) * 8 & 63;
            keep <<= lost_bits;
            bad = (tp_words)((text >> lost_bits & 0xFF) == '0') & above(lost_bits, 0);
        }
        const tp_words halves =
            tp_words_weigh(apply(&shape->clock, text, keep, &bad), worths, seconds_of);
        tp_words seconds = (halves & UINT32_MAX) + (halves >> 32);
        if (half_day) {
            bad |= above(seconds, 13 * 3600 - 1);
            seconds += shape->afternoon_hours * 3600 - (above(seconds, 12 * 3600 - 1) & 12 * 3600);
        }
        add_seconds(shape, some, i, seconds, bad);
    }
}

static void add_clocks(const tp_time_shape *restrict shape, rows *restrict some) {
    const place where = place_in_time(some, shape->from_end, shape->clock.at);
    const bool may_lose_zeros =
        shape->kind != TP_CLOCK_COLONS &&
        (shape->lost_zeros > 0 ||
         (shape->from_end && (!some->even || some->sizes[0][0] != shape->most_size)));
    if (!where.from_end && !may_lose_zeros && !shape->half_day)
        add_clocks_at(shape, some, where, false, false);
    else
        add_clocks_at(shape, some, where, may_lose_zeros, shape->half_day);
}

static void add_counts(const tp_time_shape *restrict shape, rows *restrict some) {
    const place high = place_in_time(some, shape->from_end, shape->high.at);
    const place low = place_in_time(some, shape->from_end, shape->clock.at);
    for (size_t i = 0; i < some->vectors; i++) {
        tp_words bad = {0};
        const tp_words first = pairs_of(apply(&shape->high, words_at(high, i), ALL_BYTES, &bad));
        const tp_words rest = apply(&shape->clock, words_at(low, i), ALL_BYTES, &bad);
        const tp_words seconds = tp_words_multiply(first & 0xFF, 100000000) + tp_words_digits(rest);
        add_seconds(shape, some, i, seconds, bad | above(seconds, UINT32_MAX));
    }
}

static bool may_have_fractions(const tp_time_shape *shape, const rows *some) {
    if (shape->kind == TP_CLOCK_ABSENT) return false;
    if (shape->from_end) return shape->places > 0;
    return !some->even || some->sizes[0][0] != shape->least_size;
}

/* Reads `vectors` of rows from `row` on. Returns whether some failed. */
static bool read_rows(const tp_time_shape *restrict shape, tp_time_cells cells, size_t row,
                      size_t vectors, int64_t *restrict times) {
    rows some;
    some.cells = tp_time_cells_from(cells, row);
    some.vectors = vectors;
    check_sizes(shape, &some);
    if (shape->suffix.keep != 0) check_suffixes(&shape->suffix, &some);
    if (may_have_fractions(shape, &some)) read_fractions(shape, &some);
    if (cells.millis != NULL) add_millis(&some);
    if (shape->kind == TP_CLOCK_COLONS || shape->kind == TP_CLOCK_PACKED)
        add_clocks(shape, &some);
    else if (shape->kind != TP_CLOCK_ABSENT)
        add_counts(shape, &some);
    const uint64_t rest_ns = (uint64_t)add_dates(shape, &some) + (uint64_t)shape->shift_ns;
    tp_words any = {0};
#pragma GCC unroll 2
    for (size_t i = 0; i < vectors; i++) {
        any |= some.bad[i];
        tp_words_store(times + row + i * TP_LANES, tp_words_reorder(some.ns[i] + rest_ns));
    }
    if (G_LIKELY(!tp_words_any(any))) return false;
    for (size_t i = 0; i < vectors; i++) {
        int64_t *to = times + row + i * TP_LANES;
        const tp_words failed = tp_words_reorder((tp_words)((some.bad[i] & TOP_BITS) != 0));
        tp_words_store(
            to, tp_words_pick(failed, tp_words_all((uint64_t)TP_NO_TIME), tp_words_load(to)));
    }
    return true;
}

bool TP_PER_TARGET(tp_time_shape_read)(const tp_time_shape *shape, tp_time_cells cells,
                                       uint32_t count, int64_t *times) {
    assert(count >= TP_LANES);
    bool failed = false;
    for (size_t row = 0; row + TP_LANES <= count; row += MOST_ROWS)
        failed |= read_rows(shape, cells, row, MIN(count - row, MOST_ROWS) / TP_LANES, times);
    /* The last step overlaps the one before. */
    if (count % TP_LANES != 0) failed |= read_rows(shape, cells, count - TP_LANES, 1, times);
    return failed;
}
