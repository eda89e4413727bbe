/* One row's time, from its time, date and millisecond cells. */
#include "stream/decode/times/reading.h"

void tp_time_reader_start(tp_time_reader *reader, const tp_time_rules *rules,
                          const tp_time_spelling *spelling, tp_time_cells cells) {
    reader->rules = rules;
    reader->cells = cells;
    reader->learned = spelling->learned[TP_LEARNED_AT_ALL];
    reader->zoned = spelling->zoned;
    reader->order = spelling->learned[TP_LEARNED_ORDER];
    reader->digits = MIN(spelling->learned[TP_LEARNED_DIGITS], TP_HHMMSS_NANOS);
    reader->padded = spelling->learned[TP_LEARNED_PADDED];
    reader->exponents =
        rules->from_json || rules->format != NULL || spelling->learned[TP_LEARNED_EXPONENTS];
    reader->daytime = rules->date_is_trading_day ? tp_calendar_daytime(rules->calendar)
                                                 : (tp_daytime){0, TP_NEVER};
    if (rules->format != NULL) tp_time_format_split(rules->format, &reader->format);
}

/* Before anything is learned, only the usual widths are read. */
static tp_clock_digits usual_width(size_t digits) {
    if (digits == 5 || digits == 6) return TP_HHMMSS;
    return digits == 8 || digits == 9 ? TP_HHMMSS_MILLIS : TP_WHOLE_STAMPS;
}

static tp_time_fault read_clock_digits(const tp_time_reader *reader, tp_text text, size_t digits,
                                       tp_clock_digits width, tp_reading *reading) {
    if (reader->padded && digits + 1 < width) return TP_TIME_DIGITS_UNCLEAR;
    const tp_time_fault fault = tp_read_clock_digits(text, width, reading);
    reading->clock.loses_zeros = reader->learned;
    return fault;
}

/* Databases, spreadsheets and pandas give a time of day a date such as these, in any order. */
static bool is_placeholder(const int figures[3]) {
    static const tp_date dates[] = {{1, 1, 1},    {1899, 12, 30}, {1899, 12, 31}, {1900, 1, 0},
                                    {1900, 1, 1}, {1904, 1, 1},   {1970, 1, 1}};
    const bool year_first = figures[0] > figures[2];
    const int year = figures[year_first ? 0 : 2];
    const int one = figures[1], other = figures[year_first ? 2 : 0];
    for (const tp_date *date = dates; date < dates + G_N_ELEMENTS(dates); date++)
        if (year == date->year && MIN(one, other) == MIN(date->month, date->day) &&
            MAX(one, other) == MAX(date->month, date->day))
            return true;
    return false;
}

static void skip_placeholder_date(tp_text *text) {
    tp_text rest = *text;
    int figures[3];
    size_t most_digits = 0;
    for (int i = 0; i < 3; i++) {
        most_digits = MAX(most_digits, tp_count_digits(rest));
        if (!tp_take_number(&rest, 1, 4, &figures[i]) || rest.size < 2 ||
            strchr(i < 2 ? "-/." : " T", *rest.data) == NULL)
            return;
        tp_take_char(&rest, *rest.data);
    }
    if (most_digits == 4 && is_placeholder(figures)) *text = rest;
}

/* Beside a date column, 9.30.05 and 09-30-05 are no dates of 2005. */
static bool read_marked_clock(tp_text text, tp_reading *reading) {
    tp_reading clock = *reading;
    if (tp_count_digits(text) > 2 || tp_take_clock(&text, &clock) != TP_TIME_READ || text.size > 0)
        return false;
    *reading = clock;
    return true;
}

static tp_time_fault read_freely(const tp_time_reader *reader, tp_text text, tp_reading *reading) {
    const bool dated = reader->cells.date != NULL;
    if (dated) skip_placeholder_date(&text);
    const size_t digits = tp_whole_digits(text);
    if (digits == 0 && dated && read_marked_clock(text, reading)) return TP_TIME_READ;
    if (digits == 0) return tp_read_stamp(text, reader->order, reading);
    const tp_clock_digits width =
        reader->learned || reader->digits != TP_WHOLE_STAMPS ? reader->digits : usual_width(digits);
    if (dated && width != TP_WHOLE_STAMPS)
        return read_clock_digits(reader, text, digits, width, reading);
    const tp_time_fault fault = tp_read_number(text, reading);
    if (fault == TP_TIME_READ || digits > TP_HHMMSS_MILLIS) return fault;
    if (dated) return TP_TIME_DIGITS_UNCLEAR;
    return fault == TP_TIME_NUMBER_SIZE && digits >= 5 ? TP_TIME_NUMBER_NO_DAY : fault;
}

static tp_time_fault read_as_told(const tp_time_reader *reader, tp_text text, tp_reading *reading) {
    const tp_time_format_parts *format = &reader->format;
    const bool dated = reader->cells.date != NULL;
    if (format->unusable) return TP_TIME_PATTERN_UNUSABLE;
    if (format->unit_ns != 0) return tp_read_count(text, format->unit_ns, dated, reading);
    if (!dated) return tp_read_pattern(&format->whole, text, reading);
    const size_t digits = tp_whole_digits(text);
    tp_time_fault fault;
    if (!format->clock.has_clock) {
        fault = read_freely(reader, text, reading);
    } else if (format->digits != TP_WHOLE_STAMPS && digits > 0) {
        const tp_clock_digits width = format->digits < TP_HHMMSS_CENTIS   ? format->digits
                                      : reader->digits != TP_WHOLE_STAMPS ? reader->digits
                                                                          : TP_HHMMSS_MILLIS;
        fault = read_clock_digits(reader, text, digits, width, reading);
        if (fault != TP_TIME_READ) fault = TP_TIME_PATTERN_DIFFERS;
    } else {
        fault = tp_read_pattern(&format->clock, text, reading);
    }
    if (fault == TP_TIME_READ && reading->day == TP_NO_DAY) return fault;
    tp_reading stamp = TP_NO_READING;
    if (tp_read_pattern(&format->whole, text, &stamp) != TP_TIME_READ || stamp.day == TP_NO_DAY)
        return fault;
    *reading = stamp;
    return TP_TIME_READ;
}

static tp_time_fault read_spelled_out(const tp_time_reader *reader, tp_text text,
                                      tp_reading *reading) {
    return (reader->rules->format != NULL ? read_as_told : read_freely)(reader, text, reading);
}

static tp_time_fault read_time(const tp_time_reader *reader, tp_text text, tp_reading *reading) {
    tp_plain_number plain;
    if (!tp_expand_exponent(text, &plain)) return read_spelled_out(reader, text, reading);
    if (!plain.shows_seconds && !reader->exponents) return TP_TIME_EXPONENT;
    const tp_time_fault fault = read_spelled_out(reader, plain.text, reading);
    reading->clock = (tp_clock_text){.kind = TP_CLOCK_IRREGULAR};
    return fault;
}

tp_time_fault tp_read_day(const tp_time_reader *reader, tp_text text, tp_reading *reading) {
    if (text.size == 0) return TP_TIME_EMPTY;
    const bool told = reader->rules->format != NULL && reader->format.date.has_date;
    const tp_time_fault fault = told ? tp_read_pattern(&reader->format.date, text, reading)
                                     : tp_read_stamp(text, reader->order, reading);
    if (fault == TP_TIME_NUMBER_SIZE) return TP_TIME_NOT_A_DAY;
    if (fault != TP_TIME_READ) return fault;
    /* An instant other than midnight may be the midnight of a zone that we do not know. */
    const bool is_day = reading->day != TP_NO_DAY && (!reading->zoned || reading->clock_ns == 0);
    return is_day ? TP_TIME_READ : TP_TIME_NOT_A_DAY;
}

static tp_time_fault take_day_from_date(const tp_time_reader *reader, uint32_t row,
                                        tp_row_time *time) {
    if (reader->cells.date == NULL) return TP_TIME_NO_DAY;
    tp_reading date = TP_NO_READING, *reading = &time->reading;
    const tp_text text = tp_cell_text(reader->cells.date[row]);
    const tp_time_fault fault = tp_read_day(reader, text, &date);
    time->uses_date = true;
    reading->day = date.day;
    reading->orders = date.orders;
    if (fault != TP_TIME_READ) {
        time->culprit = text;
        return fault;
    }
    const bool morning = reading->clock_ns < reader->daytime.from_ns;
    if (!morning && reading->clock_ns < reader->daytime.until_ns) return TP_TIME_READ;
    if (!tp_calendar_has_sessions(reader->rules->calendar)) return TP_TIME_NIGHT;
    reading->day = tp_calendar_trading_day_before(reader->rules->calendar, date.day) + morning;
    return TP_TIME_READ;
}

/* A time that already shows the same milliseconds does not get them twice. */
static bool add_millis(tp_text text, tp_reading *reading) {
    int millis = 0;
    if (text.size == 0) return true;
    if (!tp_take_number(&text, 1, 3, &millis)) return false;
    tp_take_word(&text, ".0");
    const int64_t shown_ns = reading->clock_ns % TP_SECOND;
    if (shown_ns == 0) reading->clock_ns += millis * TP_MILLISECOND;
    return text.size == 0 && (shown_ns == 0 || millis == 0 || shown_ns / TP_MILLISECOND == millis);
}

static tp_time_fault check_zone(const tp_time_reader *reader, const tp_reading *reading) {
    const tp_calendar *calendar = reader->rules->calendar;
    if (tp_calendar_has_zone(calendar)) return TP_TIME_READ;
    if (reading->zoned && tp_calendar_has_sessions(calendar)) return TP_TIME_SESSIONS_NEED_ZONE;
    if (reading->offset_ns != 0 && reader->rules->daily) return TP_TIME_DAY_NEEDS_ZONE;
    return reader->learned && reading->zoned != reader->zoned ? TP_TIME_ZONES_MIXED : TP_TIME_READ;
}

tp_time_fault tp_read_row_time(const tp_time_reader *reader, uint32_t row, tp_row_time *time) {
    const tp_text text = tp_cell_text(reader->cells.time[row]);
    *time = (tp_row_time){.reading = TP_NO_READING, .culprit = text};
    tp_reading *reading = &time->reading;
    if (text.size == 0) return TP_TIME_EMPTY;
    tp_time_fault fault = read_time(reader, text, reading);
    if (fault == TP_TIME_READ && reading->day == TP_NO_DAY)
        fault = take_day_from_date(reader, row, time);
    if (fault != TP_TIME_READ) return fault;
    const tp_cell *millis = reader->cells.millis;
    if (millis != NULL && !add_millis(tp_cell_text(millis[row]), reading)) {
        time->culprit = tp_cell_text(millis[row]);
        return TP_TIME_BAD_MILLIS;
    }
    time->time_ns = reading->day * TP_DAY + reading->clock_ns - reading->offset_ns;
    return check_zone(reader, reading);
}

bool tp_times_is_date(tp_text text) {
    tp_reading reading = TP_NO_READING;
    const tp_time_fault fault = tp_read_stamp(text, TP_ORDER_UNKNOWN, &reading);
    return (fault == TP_TIME_READ || fault == TP_TIME_ORDER_UNKNOWN) && reading.day != TP_NO_DAY &&
           reading.clock_ns == 0 && reading.clock.kind != TP_CLOCK_EPOCH;
}

bool tp_times_is_time_of_day(tp_text text) {
    tp_reading reading = TP_NO_READING;
    const size_t digits = tp_whole_digits(text);
    if (digits == 0)
        return tp_read_stamp(text, TP_ORDER_UNKNOWN, &reading) == TP_TIME_READ &&
               reading.day == TP_NO_DAY;
    const tp_clock_digits width = digits <= TP_HHMMSS ? TP_HHMMSS : TP_HHMMSS_MILLIS;
    return (digits >= 5 || digits == text.size) &&
           tp_read_clock_digits(text, width, &reading) == TP_TIME_READ;
}

bool tp_times_parse_option(const tp_calendar *calendar, const char *option, const char *text,
                           int64_t *time_ns, bool *zoned, tp_error *err) {
    tp_reading reading = TP_NO_READING;
    const tp_text value = tp_text_trim(tp_text_of(text));
    if (tp_read_stamp(value, TP_ORDER_UNKNOWN, &reading) != TP_TIME_READ ||
        reading.day == TP_NO_DAY)
        return tp_refuse(err,
                         "%s: cannot read %s; give a date, or a date and time such as "
                         "2024-03-01T09:30:00",
                         option, tp_quote(value).text);
    *time_ns = reading.day * TP_DAY + reading.clock_ns - reading.offset_ns;
    *zoned = reading.zoned;
    if (!reading.zoned && calendar != NULL) tp_calendar_instant(calendar, *time_ns, time_ns);
    return true;
}
