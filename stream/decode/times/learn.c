/* Learning from a sample what one cell cannot show: the meaning of bare digits, the order of day
 * and month, and whether times have a zone. */
#include "stream/decode/times/reading.h"

/* A doubt that an option must settle, and the row that shows it. */
typedef struct doubt {
    tp_time_fault fault;
    uint32_t row;
} doubt;

/* Whether `some` rows are too many to be bad ones among `others`. */
static bool is_many(uint32_t some, uint32_t others) { return some * 10 > others; }

/* The sample's times that are plain numbers. */
typedef struct numbers {
    uint32_t count, first_row;
    uint32_t by_digits[TP_HHMMSS_NANOS + 2]; /* The last counts all longer ones. */
    uint32_t zero_led, fractional;
    uint32_t with_colons; /* Of the other times. */
} numbers;

static numbers survey(const tp_time_reader *reader, uint32_t count) {
    numbers found = {0};
    for (uint32_t row = 0; row < count; row++) {
        const tp_text text = tp_cell_text(reader->cells.time[row]);
        const size_t digits = tp_whole_digits(text);
        if (digits == 0) {
            found.with_colons += memchr(text.data, ':', text.size) != NULL;
            continue;
        }
        if (found.count++ == 0) found.first_row = row;
        found.by_digits[MIN(digits, TP_HHMMSS_NANOS + 1)]++;
        found.zero_led += digits > 1 && text.data[0] == '0';
        found.fractional += digits < text.size && text.data[text.size - 1] != '0';
    }
    return found;
}

static uint32_t count_between(const numbers *found, size_t least, size_t most) {
    uint32_t count = 0;
    for (size_t digits = least; digits <= most; digits++) count += found->by_digits[digits];
    return count;
}

/* How one meaning of bare digits fits the sample. */
typedef struct fit {
    tp_clock_digits width;
    uint32_t rows, long_rows; /* The latter are too long for HHMMSS. */
    uint32_t misfit_row;
} fit;

/* Digits such as 202403010930 are a time of day too, so they must be near to the row's date. */
static bool is_whole_stamp(const tp_time_reader *reader, uint32_t row) {
    tp_reading stamp = TP_NO_READING, date = TP_NO_READING;
    if (tp_read_number(tp_cell_text(reader->cells.time[row]), &stamp) != TP_TIME_READ) return false;
    return stamp.zoned ||
           tp_read_day(reader, tp_cell_text(reader->cells.date[row]), &date) != TP_TIME_READ ||
           ABS(date.day - stamp.day) < 32;
}

static fit try_width(const tp_time_reader *reader, uint32_t count, tp_clock_digits width) {
    fit result = {.width = width};
    for (uint32_t row = count; row-- > 0;) {
        const tp_text text = tp_cell_text(reader->cells.time[row]);
        const size_t digits = tp_whole_digits(text);
        if (digits == 0) continue;
        tp_reading reading;
        const bool fits = width == TP_WHOLE_STAMPS
                              ? digits > TP_HHMMSS && is_whole_stamp(reader, row)
                              : tp_read_clock_digits(text, width, &reading) == TP_TIME_READ;
        result.rows += fits;
        result.long_rows += fits && digits > TP_HHMMSS;
        if (!fits) result.misfit_row = row;
    }
    return result;
}

/* The likeliest meaning, unless another explains many more rows. */
static fit best_fit(const tp_time_reader *reader, uint32_t count, const numbers *found, bool told) {
    static const tp_clock_digits widths[] = {TP_WHOLE_STAMPS,  TP_HHMMSS,        TP_HHMMSS_MILLIS,
                                             TP_HHMMSS_CENTIS, TP_HHMMSS_MICROS, TP_HHMMSS_NANOS};
    fit best = {.width = told ? TP_HHMMSS_MILLIS : TP_HHMMSS, .misfit_row = found->first_row};
    for (size_t i = told ? 2 : 0; i < G_N_ELEMENTS(widths) && best.rows < found->count; i++) {
        const tp_clock_digits width = widths[i];
        /* Short numbers fit every long width, so one of about its length must show it. */
        if (width > TP_HHMMSS && count_between(found, MAX(width - 2, 7), width) == 0) continue;
        const fit tried = try_width(reader, count, width);
        if (width > TP_HHMMSS && tried.long_rows == 0) continue;
        if (tried.rows > best.rows && is_many(tried.rows - best.rows, best.rows)) best = tried;
    }
    return best;
}

static bool could_be_elapsed(const tp_time_reader *reader, uint32_t count, tp_clock_digits width) {
    for (uint32_t row = 0; row < count; row++) {
        const tp_text text = tp_cell_text(reader->cells.time[row]);
        if (tp_whole_digits(text) > 0 && !tp_could_be_count(text, width)) return false;
    }
    return true;
}

static doubt doubt_fit(const tp_time_reader *reader, uint32_t count, const numbers *found,
                       fit best) {
    const uint32_t misfits = found->count - best.rows;
    const bool many_misfits = misfits * 5 > found->count;
    if (best.width == TP_WHOLE_STAMPS || found->zero_led > 0) return (doubt){0};
    if (many_misfits && misfits >= 3) return (doubt){TP_TIME_DIGITS_UNCLEAR, best.misfit_row};
    /* 930 is 09:30 to some and 00:09:30 to others, and 34200.5 is most often a count. */
    const bool unclear =
        count_between(found, 1, TP_HHMM) == found->count ||
        ((many_misfits || found->fractional > 0) && could_be_elapsed(reader, count, best.width));
    return (doubt){unclear ? TP_TIME_DIGITS_UNCLEAR : TP_TIME_READ,
                   misfits > 0 ? best.misfit_row : found->first_row};
}

static bool is_clock_told(const tp_time_reader *reader) {
    return reader->rules->format != NULL &&
           (reader->format.unit_ns != 0 || reader->format.clock.has_clock);
}

static doubt learn_digits(tp_time_reader *reader, uint32_t count) {
    const bool told = is_clock_told(reader);
    if (told && reader->format.digits != TP_HHMMSS_CENTIS) return (doubt){0};
    const numbers found = survey(reader, count);
    /* A few numbers among times with colons are bad rows. */
    if (found.count == 0 || found.count < found.with_colons) return (doubt){0};
    if (!told && found.zero_led > 0 && found.by_digits[TP_HHMM] * 2 > found.count) {
        reader->digits = TP_HHMM;
        reader->padded = true;
        return (doubt){0};
    }
    const fit best = best_fit(reader, count, &found, told);
    reader->digits = best.width;
    reader->padded =
        best.width != TP_WHOLE_STAMPS && found.zero_led > count_between(&found, 1, best.width - 2U);
    return told ? (doubt){0} : doubt_fit(reader, count, &found, best);
}

/* 2024030109 and 2024030109300015 are epoch times of 2034 too, but few of those look like stamps.
 */
static doubt doubt_epochs(const tp_time_reader *reader, uint32_t count) {
    uint32_t stamps = 0, first_row = 0;
    for (uint32_t row = 0; row < count; row++) {
        const tp_text text = tp_cell_text(reader->cells.time[row]);
        if ((text.size != 10 && text.size != 16) || tp_count_digits(text) != text.size) continue;
        tp_reading reading = TP_NO_READING;
        if (tp_read_packed_stamp(text, &reading) == TP_TIME_READ && text.data[0] == '2' &&
            stamps++ == 0)
            first_row = row;
    }
    const bool likely = stamps > 0 && !is_many(count - stamps, stamps);
    return (doubt){likely ? TP_TIME_STAMP_OR_EPOCH : TP_TIME_READ, first_row};
}

/* A spreadsheet rounds every value of a column; other programs only leave off trailing zeros. */
static bool has_exact_exponents(const tp_time_reader *reader, uint32_t count) {
    uint32_t exact = 0, others = 0;
    for (uint32_t row = 0; row < count; row++) {
        tp_plain_number plain;
        if (tp_expand_exponent(tp_cell_text(reader->cells.time[row]), &plain))
            ++*(plain.shows_seconds ? &exact : &others);
    }
    return is_many(exact, others);
}

/* What came of reading the whole sample. */
typedef struct tally {
    uint32_t read, zoned;
    uint32_t day_first, month_first, year_first; /* Rows that exist only in that order. */
    uint32_t faults[TP_TIME_SESSIONS_NEED_ZONE + 1], first_rows[TP_TIME_SESSIONS_NEED_ZONE + 1];
} tally;

static tally read_sample(const tp_time_reader *reader, uint32_t count) {
    tally seen = {0};
    for (uint32_t row = 0; row < count; row++) {
        tp_row_time time;
        tp_time_fault fault = tp_read_row_time(reader, row, &time);
        if (fault == TP_TIME_ZONES_MIXED) fault = TP_TIME_READ;
        if (seen.faults[fault]++ == 0) seen.first_rows[fault] = row;
        seen.zoned += fault == TP_TIME_READ && time.reading.zoned;
        seen.day_first += time.reading.orders == TP_DAY_FIRST;
        seen.month_first += time.reading.orders == TP_MONTH_FIRST;
        seen.year_first += time.reading.orders == TP_YEAR_FIRST;
    }
    seen.read = seen.faults[TP_TIME_READ];
    return seen;
}

static tp_date_order likely_order(const tally *seen) {
    const uint32_t most = MAX(seen->day_first, seen->month_first);
    const uint32_t others = MIN(seen->day_first, seen->month_first) + seen->year_first;
    if (most <= others * 2) return TP_ORDER_UNKNOWN;
    return most == seen->day_first ? TP_DAY_FIRST : TP_MONTH_FIRST;
}

/* Faults that an option mends stop the run if they are common; else they make bad rows. */
static doubt common_fault(const tally *seen, uint32_t count) {
    static const tp_time_fault of_most[] = {TP_TIME_PATTERN_UNUSABLE, TP_TIME_ORDER_UNKNOWN,
                                            TP_TIME_NO_DAY, TP_TIME_NUMBER_NO_DAY,
                                            TP_TIME_ZONE_NAME};
    static const tp_time_fault of_many[] = {TP_TIME_NIGHT, TP_TIME_DAY_NEEDS_ZONE,
                                            TP_TIME_SESSIONS_NEED_ZONE};
    for (size_t i = 0; i < G_N_ELEMENTS(of_most); i++) {
        const tp_time_fault fault = of_most[i];
        /* One stray number, as a live feed's first row, says nothing of the rest. */
        if (seen->faults[fault] > seen->read && (fault != TP_TIME_NUMBER_NO_DAY || count > 1))
            return (doubt){fault, seen->first_rows[fault]};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(of_many); i++)
        if (is_many(seen->faults[of_many[i]], seen->read))
            return (doubt){of_many[i], seen->first_rows[of_many[i]]};
    return (doubt){0};
}

/* Sets `row` to the first that shows it. */
static bool may_be_counts(const tp_time_reader *reader, const tp_time_spelling *spelling,
                          uint32_t count, uint32_t *row) {
    if (reader->digits < TP_HHMMSS || is_clock_told(reader)) return false;
    tp_clock_proof proof = {0};
    tp_clock_proof_add(&proof, spelling, reader->cells.time, count);
    if (tp_clock_proof_holds(&proof)) return false;
    *row = survey(reader, count).first_row;
    return true;
}

static tp_time_lesson learn_from_all(const tp_time_rules *rules, tp_time_cells cells,
                                     uint32_t count, tp_time_spelling *spelling, uint32_t *row,
                                     tp_error *err) {
    tp_time_reader reader;
    *spelling = (tp_time_spelling){0};
    tp_time_reader_start(&reader, rules, spelling, cells);
    reader.learned = true;
    reader.exponents |= has_exact_exponents(&reader, count);
    doubt found = cells.date != NULL ? learn_digits(&reader, count) : (doubt){0};
    if (found.fault == TP_TIME_READ && rules->format == NULL) found = doubt_epochs(&reader, count);
    tally seen = read_sample(&reader, count);
    reader.order = likely_order(&seen);
    if (reader.order != TP_ORDER_UNKNOWN) seen = read_sample(&reader, count);
    if (found.fault == TP_TIME_READ) found = common_fault(&seen, count);
    if (found.fault != TP_TIME_READ) {
        tp_row_time time;
        const bool same = tp_read_row_time(&reader, found.row, &time) == found.fault;
        tp_time_fault_explain(&reader, found.fault,
                              same ? time.culprit : tp_cell_text(cells.time[found.row]), err);
        *row = found.row;
        return TP_TIMES_AMBIGUOUS;
    }
    if (seen.read == 0) return TP_TIMES_UNREADABLE;
    spelling->zoned = seen.zoned * 2 > seen.read;
    spelling->learned[TP_LEARNED_AT_ALL] = true;
    spelling->learned[TP_LEARNED_ORDER] = (uint8_t)reader.order;
    spelling->learned[TP_LEARNED_DIGITS] = (uint8_t)reader.digits;
    spelling->learned[TP_LEARNED_PADDED] = reader.padded;
    spelling->learned[TP_LEARNED_EXPONENTS] = reader.exponents;
    if (!may_be_counts(&reader, spelling, count, row)) return TP_TIMES_LEARNED;
    spelling->learned[TP_LEARNED_DOUBTED] = true;
    tp_time_fault_explain(&reader, TP_TIME_CLOCK_OR_COUNT, tp_cell_text(cells.time[*row]), err);
    return TP_TIMES_DOUBTED;
}

/* Most inputs are regular: what a few rows from all over the sample teach reads every row. */
static bool learn_from_few(const tp_time_rules *rules, tp_time_cells cells, uint32_t count,
                           tp_time_spelling *spelling, tp_error *err) {
    enum { FEW = 12 };
    if (count < 4 * FEW) return false;
    tp_cell time[FEW], date[FEW], millis[FEW];
    for (uint32_t i = 0; i < FEW; i++) {
        const size_t row = (size_t)i * (count - 1) / (FEW - 1);
        time[i] = cells.time[row];
        if (cells.date != NULL) date[i] = cells.date[row];
        if (cells.millis != NULL) millis[i] = cells.millis[row];
    }
    const tp_time_cells few = {time, cells.date != NULL ? date : NULL,
                               .millis = cells.millis != NULL ? millis : NULL};
    uint32_t row = 0;
    if (learn_from_all(rules, few, FEW, spelling, &row, err) != TP_TIMES_LEARNED) return false;
    g_autofree int64_t *times = g_new(int64_t, count);
    return !tp_times_convert(rules, spelling, cells, count, times).bad;
}

tp_time_lesson tp_times_learn(const tp_time_rules *rules, tp_time_cells cells, uint32_t count,
                              tp_time_spelling *spelling, uint32_t *row, tp_error *err) {
    if (learn_from_few(rules, cells, count, spelling, err)) return TP_TIMES_LEARNED;
    return learn_from_all(rules, cells, count, spelling, row, err);
}
