/* Each lane of a vector holds eight bytes of one row. No branch depends on a single row: a row
 * that breaks a rule gets the top bit of some byte set in its lane of `bad`. */
#include "stream/core/lanes.h"
#include "stream/decode/times/shape.h"

#define TOP_BITS UINT64_C(0x8080808080808080)
#define SIGN_BIT (UINT64_C(1) << 63)

TP_INLINE tp_words above(tp_words a, uint64_t b) { return tp_words_above(a, tp_words_all(b)); }

TP_INLINE tp_words outside(tp_words value, uint64_t least, uint64_t most) {
    return ((value - least) | (most - value)) & SIGN_BIT;
}

TP_INLINE tp_words first_bytes(tp_words count) {
    return ~(tp_words_all(UINT64_MAX) << (count * 8 & 63)) | above(count, 7);
}

/* The digits' values, each in its byte. */
TP_INLINE tp_words apply(const tp_word_rule *rule, tp_words text, tp_words keep, tp_words *bad) {
    const tp_words digits = (text ^ rule->text) & rule->keep & keep;
    *bad |= (digits + rule->limits) | digits;
    return digits;
}

TP_INLINE tp_words take(const tp_word_rule *rule, const tp_cell *cells, bool from_end,
                        tp_words *bad) {
    return apply(rule, tp_cells_words(cells, from_end, rule->at), tp_words_all(UINT64_MAX), bad);
}

/* Each byte becomes the number that it and the next spell. */
TP_INLINE tp_words pairs_of(tp_words digits) { return digits * 10 + (digits >> 8); }

/* From 1971 to 2099, every fourth year is a leap year and no date is a placeholder. */
TP_INLINE tp_words work_out_midnight(const tp_time_shape *shape, const tp_words *text,
                                     tp_words *bad) {
    tp_words pairs[TP_DATE_WORDS] = {0};
    for (uint32_t word = 0; word < shape->date_words; word++)
        pairs[word] =
            pairs_of(apply(&shape->any_date[word], text[word], tp_words_all(UINT64_MAX), bad));
    const tp_words year = tp_words_multiply(pairs[0] & 0xFF, 100) + (pairs[0] >> 16 & 0xFF);
    const tp_words month = pairs[0] >> 8 * shape->month_at & 0xFF;
    const tp_words day = (shape->month_at == 4 ? pairs[0] >> 48 : pairs[1]) & 0xFF;
    const tp_words leap_february = (tp_words)(((year & 3) << 8 | month) == 2);
    const tp_words month_days =
        28 + (tp_words_all(0x3BBEECC) >> (month * 2 & 63) & 3) - leap_february;
    *bad |= outside(year, 1971, 2099) | outside(month, 1, 12) |
            (((day - 1) | (month_days - day)) & SIGN_BIT);
    /* Years count from March 1968, which was 671 days before 1970. */
    const tp_words early = ~above(month, 2);
    const tp_words days = (tp_words_multiply(year - 1968 + early, 1461) >> 2) +
                          ((tp_words_multiply(month - 3 + (early & 12), 979) + 15) >> 5) + day -
                          672;
    return tp_words_multiply(days, TP_DAY >> 16) << 16;
}

TP_INLINE tp_words read_midnight(const tp_time_shape *shape, const tp_cell *cells, tp_words *bad) {
    tp_words text[TP_DATE_WORDS], differs = {0};
    for (uint32_t word = 0; word < shape->date_words; word++) {
        text[word] = tp_cells_words(cells, false, shape->model_date[word].at);
        apply(&shape->model_date[word], text[word], tp_words_all(UINT64_MAX), &differs);
    }
    if (shape->date_is_apart)
        *bad |= outside(tp_cells_sizes(cells), shape->date_size, shape->date_size);
    if (shape->month_at != 0 && tp_words_any(differs)) return work_out_midnight(shape, text, bad);
    *bad |= differs;
    return tp_words_all((uint64_t)shape->midnight_ns);
}

TP_INLINE tp_words read_clock_seconds(const tp_time_shape *shape, const tp_cell *cells,
                                      tp_words sizes, tp_words *bad) {
    tp_words digits = tp_cells_words(cells, shape->from_end, shape->clock.at),
             keep = tp_words_all(UINT64_MAX);
    if (shape->kind == TP_CLOCK_PACKED) {
        /* A number that has lost zeros does not start with one. */
        const tp_words shorter = shape->from_end ? shape->most_size - sizes : tp_words_all(0);
        const tp_words lost_bits = (shorter + shape->lost_zeros) * 8 & 63;
        keep <<= lost_bits;
        *bad |= (tp_words)((digits >> lost_bits & 0xFF) == '0') & above(lost_bits, 0);
    }
    const tp_words pairs = pairs_of(apply(&shape->clock, digits, keep, bad));
    const unsigned step = shape->kind == TP_CLOCK_COLONS ? 24 : 16;
    tp_words hour = pairs & 0xFF;
    if (shape->half_day) {
        *bad |= above(hour, 12);
        hour = (hour & ~above(hour, 11)) + shape->afternoon_hours;
    }
    return tp_words_multiply(hour, 3600) + tp_words_multiply(pairs >> step & 0xFF, 60) +
           (pairs >> 2 * step & 0xFF);
}

TP_INLINE tp_words read_count_seconds(const tp_time_shape *shape, const tp_cell *cells,
                                      tp_words *bad) {
    const tp_words high = pairs_of(take(&shape->high, cells, shape->from_end, bad)) & 0xFF;
    const tp_words seconds = tp_words_multiply(high, 100000000) +
                             tp_words_digits(take(&shape->clock, cells, shape->from_end, bad));
    *bad |= above(seconds, UINT32_MAX);
    return seconds;
}

TP_INLINE tp_words read_nanos(const tp_time_shape *shape, const tp_cell *cells, tp_words sizes,
                              tp_words *bad) {
    static const tp_word_rule last_two = {0, 0x3030, 0xFFFF, 0x7676};
    /* Counts the mark, or the byte where it would be. */
    const tp_words bytes =
        shape->from_end ? tp_words_all(shape->places + 1) : sizes - shape->least_size;
    if (!shape->from_end) *bad |= (tp_words)(bytes == 1);
    if (!tp_words_any(above(bytes, 1))) return tp_words_all(0);
    const tp_words head = tp_cells_words(cells, shape->from_end, shape->fraction.at);
    const tp_words nanos = tp_words_multiply(
        tp_words_digits(apply(&shape->fraction, head, first_bytes(bytes), bad)), 100);
    const tp_words longer = above(bytes, 8);
    if (!tp_words_any(longer)) return nanos;
    const tp_words tail = tp_cells_words(cells, shape->from_end, shape->fraction.at + 8);
    return nanos + (pairs_of(apply(&last_two, tail, first_bytes(bytes - 8) & longer, bad)) & 0xFF);
}

TP_INLINE tp_words read_millis(const tp_cell *cells, tp_words nanos, tp_words *bad) {
    static const tp_word_rule digits = {-8, 0x3030303030303030, UINT64_MAX, 0x7676767676767676};
    const tp_words sizes = tp_cells_sizes(cells);
    *bad |= above(sizes, 3) | above(nanos, 0);
    const tp_words text = tp_cells_words(cells, true, digits.at);
    return tp_words_multiply(tp_words_digits(apply(&digits, text, ~first_bytes(8 - sizes), bad)),
                             TP_MILLISECOND);
}

/* Reads TP_LANES rows from `row` on. Returns the lanes that failed. */
TP_INLINE tp_words read_lanes(const tp_time_shape *shape, tp_time_cells cells, uint32_t row,
                              int64_t *times) {
    const tp_cell *time = cells.time + row;
    const tp_words sizes = tp_cells_sizes(time);
    tp_words bad = outside(sizes, shape->least_size, shape->most_size), ns = {0}, nanos = {0};
    if (shape->kind != TP_CLOCK_ABSENT) {
        if (shape->suffix.keep != 0) take(&shape->suffix, time, true, &bad);
        const tp_words seconds = shape->kind == TP_CLOCK_COLONS || shape->kind == TP_CLOCK_PACKED
                                     ? read_clock_seconds(shape, time, sizes, &bad)
                                     : read_count_seconds(shape, time, &bad);
        nanos = read_nanos(shape, time, sizes, &bad);
        ns = tp_words_multiply(seconds, TP_SECOND) + nanos;
        bad |= outside(ns, (uint64_t)shape->from_ns, (uint64_t)shape->until_ns - 1);
    }
    if (cells.millis != NULL) ns += read_millis(cells.millis + row, nanos, &bad);
    ns += read_midnight(shape, shape->date_is_apart ? cells.date + row : time, &bad) +
          (uint64_t)shape->shift_ns;
    const tp_words failed = (tp_words)((bad & TOP_BITS) != 0);
    const tp_words result = (ns & ~failed) | (failed & (uint64_t)TP_NO_TIME);
    memcpy(times + row, &result, sizeof result);
    return failed;
}

bool TP_PER_TARGET(tp_time_shape_read)(const tp_time_shape *restrict shape, tp_time_cells cells,
                                       uint32_t count, int64_t *restrict times) {
    assert(count >= TP_LANES);
    tp_words failed = {0};
    /* The last step overlaps the one before. */
    for (uint32_t row = 0; row < count; row += TP_LANES)
        failed |= read_lanes(shape, cells, MIN(row, count - TP_LANES), times);
    return tp_words_any(failed);
}
