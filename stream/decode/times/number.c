/* Times that are plain numbers: counts since 1970 or midnight, and stamps with no punctuation. */
#include "stream/decode/times/reading.h"

enum { DATE_DIGITS = 8, MOST_DIGITS = 19 };

size_t tp_whole_digits(tp_text text) {
    const size_t digits = tp_count_digits(text);
    tp_text rest = {text.data + digits, text.size - digits};
    if (rest.size == 0) return digits;
    return tp_take_decimal_mark(&rest) && tp_count_digits(rest) == rest.size ? digits : 0;
}

static void set_instant(tp_reading *reading, int64_t time_ns) {
    reading->day = (int32_t)tp_floor_divide(time_ns, TP_DAY);
    reading->clock_ns = time_ns - reading->day * TP_DAY;
    reading->zoned = true;
}

/* The nanoseconds in a plain number of units; false if they do not fit. */
static bool count_ns(tp_text text, int64_t unit_ns, tp_clock_text *clock, int64_t *ns) {
    const size_t digits = tp_count_digits(text);
    if (digits > MOST_DIGITS) return false;
    size_t places = 0;
    for (int64_t unit = unit_ns; unit < TP_SECOND && places < digits; unit *= 10) places++;
    const bool marked = unit_ns == TP_SECOND && text.size > digits;
    *clock = (tp_clock_text){.start = text.data,
                             .whole = (uint8_t)(digits - places),
                             .fraction = (uint8_t)MIN(marked ? text.size - digits : places, 99),
                             .marked = marked,
                             .has_seconds = true};
    const uint64_t units = tp_take_digits(&text, digits);
    const int64_t part_ns = tp_take_decimal_mark(&text) ? tp_take_fraction(&text) : 0;
    return !__builtin_mul_overflow(units, unit_ns, ns) &&
           !__builtin_add_overflow(*ns, part_ns * unit_ns / TP_SECOND, ns);
}

static bool is_usual_epoch(int64_t time_ns) {
    return time_ns >= TP_FIRST_EPOCH_SECOND * TP_SECOND &&
           time_ns < TP_END_EPOCH_SECOND * TP_SECOND;
}

tp_time_fault tp_read_count(tp_text text, int64_t unit_ns, bool since_midnight,
                            tp_reading *reading) {
    const bool negative = !since_midnight && tp_take_char(&text, '-');
    if (tp_whole_digits(text) == 0) return TP_TIME_PATTERN_DIFFERS;
    int64_t ns = 0;
    if (!count_ns(text, unit_ns, &reading->clock, &ns)) return TP_TIME_NO_SUCH_YEAR;
    if (since_midnight && !is_usual_epoch(ns)) {
        reading->clock.kind = TP_CLOCK_ELAPSED;
        reading->clock_ns = ns;
        return ns <= TP_DAY ? TP_TIME_READ : TP_TIME_NO_SUCH_CLOCK;
    }
    reading->clock.kind = negative ? TP_CLOCK_IRREGULAR : TP_CLOCK_EPOCH;
    if (ns / TP_DAY > tp_date_to_day((tp_date){TP_LAST_YEAR, 12, 31})) return TP_TIME_NO_SUCH_YEAR;
    set_instant(reading, negative ? -ns : ns);
    return tp_set_date(reading, tp_day_to_date(reading->day));
}

tp_time_fault tp_read_packed_stamp(tp_text text, tp_reading *reading) {
    const size_t digits = tp_count_digits(text), width = digits - DATE_DIGITS;
    tp_text head = {text.data, DATE_DIGITS},
            rest = {text.data + DATE_DIGITS, text.size - head.size};
    tp_date date;
    if (digits < DATE_DIGITS || !tp_take_date(&head, &date)) return TP_TIME_NUMBER_SIZE;
    tp_time_fault fault = tp_set_date(reading, date);
    if (fault != TP_TIME_READ) return fault;
    if (width == 0) {
        tp_take_word(&rest, ".0");
    } else if (width == 2) {
        reading->clock.kind = TP_CLOCK_IRREGULAR;
        fault = tp_set_clock(reading, (int)tp_take_digits(&rest, 2), 0, 0, 0);
    } else {
        fault = tp_take_packed_clock(&rest, width, width, reading);
    }
    return rest.size > 0 ? TP_TIME_UNKNOWN : fault;
}

tp_time_fault tp_read_clock_digits(tp_text text, tp_clock_digits width, tp_reading *reading) {
    const size_t digits = tp_count_digits(text);
    const bool keeps_zeros = digits > 1 && text.data[0] == '0';
    const bool fits = (keeps_zeros ? digits == width : digits <= width) &&
                      tp_take_packed_clock(&text, digits, width, reading) == TP_TIME_READ;
    return fits && text.size == 0 ? TP_TIME_READ : TP_TIME_DIGITS_UNCLEAR;
}

static tp_time_fault read_epoch(tp_text text, size_t digits, tp_reading *reading) {
    static const int64_t units_ns[] = {TP_SECOND, TP_MILLISECOND, TP_MICROSECOND, 1};
    int64_t ns = 0;
    if (digits < 9 || digits > MOST_DIGITS ||
        !count_ns(text, units_ns[(digits - 9) / 3], &reading->clock, &ns) || !is_usual_epoch(ns))
        return TP_TIME_NUMBER_SIZE;
    reading->clock.kind = TP_CLOCK_EPOCH;
    set_instant(reading, ns);
    return TP_TIME_READ;
}

tp_time_fault tp_read_number(tp_text text, tp_reading *reading) {
    const size_t digits = tp_count_digits(text);
    if (read_epoch(text, digits, reading) == TP_TIME_READ) return TP_TIME_READ;
    reading->clock = (tp_clock_text){0};
    if (digits == 8 || digits == 12 || digits == 14 || digits == 17 || digits == 20 ||
        digits == 23) {
        const tp_time_fault fault = tp_read_packed_stamp(text, reading);
        if (fault != TP_TIME_NO_SUCH_YEAR) return fault;
    }
    return TP_TIME_NUMBER_SIZE;
}

bool tp_expand_exponent(tp_text text, tp_plain_number *plain) {
    enum { MOST_PLACES = 32, EPOCH_DIGITS = 10, STAMP_DIGITS = 14 };
    if (tp_count_digits(text) != 1) return false;
    const char first = *text.data;
    tp_take_digits(&text, 1);
    tp_take_decimal_mark(&text);
    const tp_text places = {text.data, tp_count_digits(text)};
    text = (tp_text){text.data + places.size, text.size - places.size};
    int exponent = 0;
    if (!tp_take_word(&text, "e")) return false;
    tp_take_char(&text, '+');
    if (!tp_take_number(&text, 1, 3, &exponent) || text.size > 0 || exponent > MOST_PLACES)
        return false;

    const size_t whole = (size_t)exponent + 1;
    size_t kept = MIN(places.size, MOST_PLACES);
    while (kept > 0 && places.data[kept - 1] == '0') kept--;
    *plain = (tp_plain_number){0};
    char *start = plain->space + TP_PADDING, *at = start;
    *at++ = first;
    for (size_t i = 1; i < MAX(whole, kept + 1); i++) {
        if (i == whole) *at++ = '.';
        *at++ = (char)(i <= kept ? places.data[i - 1] : '0');
    }
    plain->text = (tp_text){start, (size_t)(at - start)};
    const bool packed = whole == STAMP_DIGITS || whole == STAMP_DIGITS + 3;
    plain->shows_seconds = places.size + 1 >= (packed ? STAMP_DIGITS : EPOCH_DIGITS);
    return true;
}
