#include "stream/core/civil.h"

/* The arithmetic counts years from March, which puts the leap day last. */
enum { DAYS_BEFORE_1970 = 719468, DAYS_IN_400_YEARS = 146097, DAYS_IN_4_YEARS = 1461 };

int32_t tp_date_to_day(tp_date date) {
    static const int8_t month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (date.year < TP_FIRST_YEAR || date.year > TP_LAST_YEAR || date.month < 1 ||
        date.month > 12 || date.day < 1)
        return TP_NO_DAY;
    if (date.day > month_days[date.month - 1] &&
        !(date.month == 2 && date.day == 29 && g_date_is_leap_year((GDateYear)date.year)))
        return TP_NO_DAY;
    const unsigned year = (unsigned)date.year - (date.month < 3);
    const unsigned month = (unsigned)date.month + (date.month < 3 ? 9 : -3);
    const unsigned days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int32_t)days + date.day - 1 - DAYS_BEFORE_1970;
}

tp_date tp_day_to_date(int32_t day) {
    const unsigned quarter_days = 4 * (unsigned)(day + DAYS_BEFORE_1970) + 3;
    const unsigned in_century = quarter_days % DAYS_IN_400_YEARS | 3;
    const unsigned year = quarter_days / DAYS_IN_400_YEARS * 100 + in_century / DAYS_IN_4_YEARS;
    const unsigned fifths = in_century % DAYS_IN_4_YEARS / 4 * 5 + 2;
    const int month = (int)(fifths / 153);
    return (tp_date){(int)year + (month >= 10), month + (month < 10 ? 3 : -9),
                     (int)(fifths % 153 / 5) + 1};
}

static bool take_month_and_day(tp_text *rest, tp_date *date) {
    if (tp_take_word(rest, "年"))
        return tp_take_number(rest, 1, 2, &date->month) && tp_take_word(rest, "月") &&
               tp_take_number(rest, 1, 2, &date->day) && tp_take_word(rest, "日");
    const char mark = rest->size > 0 ? *rest->data : '\0';
    return (mark == '-' || mark == '/' || mark == '.' || mark == '_') && tp_take_char(rest, mark) &&
           tp_take_number(rest, 1, 2, &date->month) && tp_take_char(rest, mark) &&
           tp_take_number(rest, 1, 2, &date->day);
}

bool tp_take_date(tp_text *rest, tp_date *date) {
    tp_text text = *rest;
    const size_t digits = tp_count_digits(text);
    if (digits != 4 && digits != 8) return false;
    date->year = (int)tp_take_digits(&text, 4);
    if (digits == 8) {
        date->month = (int)tp_take_digits(&text, 2);
        date->day = (int)tp_take_digits(&text, 2);
    } else if (!take_month_and_day(&text, date)) {
        return false;
    }
    *rest = text;
    return true;
}
