/* Dates in figures and words, and the whole stamps that start with them. */
#include "stream/decode/times/reading.h"

tp_time_fault tp_set_date(tp_reading *reading, tp_date date) {
    reading->day = tp_date_to_day(date);
    if (reading->day != TP_NO_DAY) return TP_TIME_READ;
    return date.year < TP_FIRST_YEAR || date.year > TP_LAST_YEAR ? TP_TIME_NO_SUCH_YEAR
                                                                 : TP_TIME_NO_SUCH_DATE;
}

/* As strptime's %y. */
static int full_year(int year) { return year + (year < 69 ? 2000 : 1900); }

/* One of `names`, in full or cut to three letters or more. Returns its number from 1, or 0. */
static int take_name(tp_text *rest, const char *const *names) {
    size_t size = 0;
    while (size < rest->size && g_ascii_isalpha(rest->data[size])) size++;
    for (int i = 0; size >= 3 && names[i] != NULL; i++) {
        if (g_ascii_strncasecmp(rest->data, names[i], size) != 0) continue;
        *rest = (tp_text){rest->data + size, rest->size - size};
        return i + 1;
    }
    return 0;
}

static int take_month(tp_text *rest) {
    static const char *const months[] = {"January",  "February", "March",  "April",     "May",
                                         "June",     "July",     "August", "September", "October",
                                         "November", "December", NULL};
    return take_name(rest, months);
}

static void skip_punctuation(tp_text *rest) {
    (void)(tp_take_char(rest, '-') || tp_take_char(rest, '/') || tp_take_char(rest, '.'));
    tp_take_char(rest, ',');
    tp_take_spaces(rest);
}

static void skip_weekday(tp_text *rest) {
    static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday",    NULL};
    if (take_name(rest, weekdays) != 0) skip_punctuation(rest);
}

static bool take_day_of_month(tp_text *rest, int *day) {
    if (!tp_take_number(rest, 1, 2, day)) return false;
    (void)(tp_take_word(rest, "st") || tp_take_word(rest, "nd") || tp_take_word(rest, "rd") ||
           tp_take_word(rest, "th"));
    return true;
}

static bool take_year(tp_text *rest, int *year) {
    if (tp_take_number(rest, 4, 4, year)) return true;
    if (!tp_take_number(rest, 2, 2, year)) return false;
    *year = full_year(*year);
    return true;
}

tp_time_fault tp_read_after_date(tp_text rest, tp_reading *reading) {
    if (rest.size == 0) return TP_TIME_READ;
    const bool joined = *rest.data != '\0' && strchr("TtD_-:,", *rest.data) != NULL &&
                        tp_take_char(&rest, *rest.data);
    if (!tp_take_spaces(&rest) && !joined && g_ascii_isalnum(rest.data[-1])) return TP_TIME_UNKNOWN;
    const tp_time_fault fault = tp_take_clock(&rest, reading);
    return fault != TP_TIME_READ ? fault : tp_read_zone(rest, reading);
}

static tp_time_fault read_from_date(tp_date date, tp_text rest, tp_reading *reading) {
    const tp_time_fault fault = tp_read_after_date(rest, reading);
    return fault != TP_TIME_READ ? fault : tp_set_date(reading, date);
}

/* The end of "Fri Mar 1 09:30:00 +0000 2024". */
static tp_time_fault read_clock_then_year(tp_date date, tp_text rest, tp_reading *reading) {
    const tp_time_fault fault = tp_take_clock(&rest, reading);
    if (fault != TP_TIME_READ) return fault;
    tp_take_zone(&rest, reading);
    if (!tp_take_spaces(&rest) || !tp_take_number(&rest, 4, 4, &date.year) || rest.size > 0)
        return TP_TIME_UNKNOWN;
    return tp_set_date(reading, date);
}

/* 1 Mar 2024, 01-Mar-24, March 1st, 2024 or 2024-Mar-01. */
static tp_time_fault read_named_month(tp_text rest, tp_reading *reading) {
    tp_date date = {0};
    skip_weekday(&rest);
    const bool year_first = tp_take_number(&rest, 4, 4, &date.year);
    const bool day_first = !year_first && take_day_of_month(&rest, &date.day);
    if (year_first || day_first) skip_punctuation(&rest);
    if ((date.month = take_month(&rest)) == 0) return TP_TIME_UNKNOWN;
    skip_punctuation(&rest);
    if (!day_first && !take_day_of_month(&rest, &date.day)) return TP_TIME_UNKNOWN;
    if (year_first) return read_from_date(date, rest, reading);
    if (!day_first) skip_punctuation(&rest);
    const size_t digits = tp_count_digits(rest);
    if (digits <= 2 && digits < rest.size && rest.data[digits] == ':' && !day_first)
        return read_clock_then_year(date, rest, reading);
    return take_year(&rest, &date.year) ? read_from_date(date, rest, reading) : TP_TIME_UNKNOWN;
}

/* The numbers of 1/2/2024 or 1.2.24. */
typedef struct figures {
    int first, second, year;
    bool short_year;
} figures;

static bool take_figures(tp_text *rest, figures *found) {
    tp_text text = *rest;
    if (!tp_take_number(&text, 1, 2, &found->first) || text.size == 0) return false;
    const char mark = *text.data;
    if ((mark != '/' && mark != '.' && mark != '-') || !tp_take_char(&text, mark) ||
        !tp_take_number(&text, 1, 2, &found->second) || !tp_take_char(&text, mark))
        return false;
    found->short_year = tp_count_digits(text) == 2;
    if (!take_year(&text, &found->year)) return false;
    found->short_year &= rest->data[1] != mark; /* A year is never one digit. */
    *rest = text;
    return true;
}

static tp_date arrange(figures found, tp_date_order order) {
    if (order == TP_DAY_FIRST) return (tp_date){found.year, found.second, found.first};
    if (order == TP_MONTH_FIRST) return (tp_date){found.year, found.first, found.second};
    return (tp_date){full_year(found.first), found.second, found.short_year ? found.year % 100 : 0};
}

static tp_time_fault settle_order(figures found, tp_date_order learned, tp_reading *reading) {
    bool agreed = true;
    for (unsigned order = TP_DAY_FIRST; order <= TP_YEAR_FIRST; order *= 2) {
        const int32_t day = tp_date_to_day(arrange(found, order));
        if (day == TP_NO_DAY) continue;
        agreed &= reading->orders == 0 || day == reading->day;
        reading->orders |= order;
        reading->day = day;
    }
    if (reading->orders == 0 || (reading->orders & learned) != 0)
        return tp_set_date(reading, arrange(found, MAX(learned, TP_DAY_FIRST)));
    if (learned != TP_ORDER_UNKNOWN) return TP_TIME_ORDER_DIFFERS;
    return agreed && reading->orders != TP_YEAR_FIRST ? TP_TIME_READ : TP_TIME_ORDER_UNKNOWN;
}

/* A time of day, which kdb+ and pandas write as a span of no days. */
static bool take_up_to_colons(tp_text *rest) {
    if (tp_take_word(rest, "0D") || tp_take_word(rest, "0 days ")) return true;
    const size_t digits = tp_count_digits(*rest);
    if (digits == 0) return (uint8_t)*rest->data > 0x7F;
    return digits <= 2 && digits < rest->size && rest->data[digits] == ':';
}

tp_time_fault tp_read_stamp(tp_text text, tp_date_order order, tp_reading *reading) {
    if (text.size == 0) return TP_TIME_EMPTY;
    if (tp_whole_digits(text) > 0) return tp_read_number(text, reading);
    tp_date date;
    if (tp_take_date(&text, &date)) return read_from_date(date, text, reading);
    tp_time_fault fault;
    figures found;
    if (take_figures(&text, &found)) {
        fault = tp_read_after_date(text, reading);
        return fault != TP_TIME_READ ? fault : settle_order(found, order, reading);
    }
    if (take_up_to_colons(&text)) {
        fault = tp_take_clock(&text, reading);
        return fault != TP_TIME_READ ? fault : tp_read_zone(text, reading);
    }
    return read_named_month(text, reading);
}
