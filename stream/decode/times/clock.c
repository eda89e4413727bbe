/* Times of day, and the zones after them. */
#include "stream/decode/times/reading.h"

int64_t tp_take_fraction(tp_text *rest) {
    const size_t digits = tp_count_digits(*rest), kept = MIN(digits, 9);
    int64_t nanos = (int64_t)tp_take_digits(rest, kept);
    for (size_t place = kept; place < 9; place++) nanos *= 10;
    *rest = (tp_text){rest->data + digits - kept, rest->size - (digits - kept)};
    return nanos;
}

bool tp_take_decimal_mark(tp_text *rest) {
    return rest->size > 1 && g_ascii_isdigit(rest->data[1]) &&
           (tp_take_char(rest, '.') || tp_take_char(rest, ','));
}

tp_time_fault tp_set_clock(tp_reading *reading, int hour, int minute, int second, int64_t nanos) {
    if (second == 60 && minute == 59) { /* A leap second stays in its minute and its day. */
        second = 59;
        nanos = TP_SECOND - 1;
    }
    reading->clock_ns = hour * TP_HOUR + minute * TP_MINUTE + second * TP_SECOND + nanos;
    return minute < 60 && second < 60 && reading->clock_ns <= TP_DAY ? TP_TIME_READ
                                                                     : TP_TIME_NO_SUCH_CLOCK;
}

/* Takes a fraction if one follows the whole part, which ends at `rest`. */
static int64_t take_marked_fraction(tp_text *rest, tp_clock_text *clock) {
    const char *mark = rest->data;
    if (!tp_take_decimal_mark(rest)) return 0;
    const int64_t nanos = tp_take_fraction(rest);
    clock->marked = true;
    clock->fraction = (uint8_t)MIN(rest->data - mark, UINT8_MAX);
    return nanos;
}

tp_time_fault tp_take_packed_clock(tp_text *rest, size_t digits, tp_clock_digits width,
                                   tp_reading *reading) {
    const size_t places = width > TP_HHMMSS ? width - TP_HHMMSS : 0, there = MIN(places, digits);
    reading->clock = (tp_clock_text){.kind = TP_CLOCK_PACKED,
                                     .start = rest->data,
                                     .whole = (uint8_t)(digits - there),
                                     .fraction = (uint8_t)there,
                                     .has_seconds = width != TP_HHMM};
    const int whole = (int)tp_take_digits(rest, digits - there) * (width == TP_HHMM ? 100 : 1);
    int64_t nanos = (int64_t)tp_take_digits(rest, there);
    for (size_t place = places; place < 9; place++) nanos *= 10;
    if (width == TP_HHMMSS)
        nanos = take_marked_fraction(rest, &reading->clock);
    else if (rest->size == 2)
        tp_take_word(rest, ".0");
    return tp_set_clock(reading, whole / 10000, whole / 100 % 100, whole % 100, nanos);
}

/* After a date the digits' count tells their meaning, as at most one leading zero is missing. */
static tp_time_fault take_clock_of_digits(tp_text *rest, size_t digits, tp_reading *reading) {
    const bool hour_is_one_digit = digits % 3 == 2 && *rest->data > '2';
    const size_t width = digits + hour_is_one_digit;
    if (width != TP_HHMM && (width % 3 != 0 || width < TP_HHMMSS || width > TP_HHMMSS_NANOS))
        return TP_TIME_UNKNOWN;
    const tp_time_fault fault = tp_take_packed_clock(rest, digits, width, reading);
    if (hour_is_one_digit) reading->clock.kind = TP_CLOCK_IRREGULAR;
    return fault;
}

enum { WHOLE_DAY = -1, MORNING = 0, AFTERNOON = 12 };

static int take_half_day(tp_text *rest) {
    tp_text text = *rest;
    if (!tp_take_spaces(&text)) tp_take_word(&text, "\u202F");
    int half = WHOLE_DAY;
    if (tp_take_word(&text, "AM") || tp_take_word(&text, "a.m.") || tp_take_word(&text, "上午"))
        half = MORNING;
    else if (tp_take_word(&text, "PM") || tp_take_word(&text, "p.m.") ||
             tp_take_word(&text, "下午"))
        half = AFTERNOON;
    if (half != WHOLE_DAY) *rest = text;
    return half;
}

/* The milliseconds of 09:30:00:123. */
static int64_t take_fourth_field(tp_text *rest, tp_clock_text *clock) {
    tp_text text = *rest;
    int millis = 0;
    if (!tp_take_char(&text, ':') || !tp_take_number(&text, 3, 3, &millis)) return 0;
    *rest = text;
    clock->kind = TP_CLOCK_IRREGULAR;
    return millis * TP_MILLISECOND;
}

/* What follows the hour. Only with seconds do 9.30.05 and 09-30-05 differ from other numbers. */
static char clock_mark(tp_text rest) {
    const bool other = rest.size > 3 && (rest.data[0] == '.' || rest.data[0] == '-') &&
                       rest.data[3] == rest.data[0];
    return other ? rest.data[0] : ':';
}

tp_time_fault tp_take_clock(tp_text *rest, tp_reading *reading) {
    const size_t digits = tp_count_digits(*rest);
    if (digits > 2) return take_clock_of_digits(rest, digits, reading);
    int half = digits == 0 ? take_half_day(rest) : WHOLE_DAY;
    tp_take_spaces(rest);
    tp_clock_text *clock = &reading->clock;
    *clock = (tp_clock_text){.kind = TP_CLOCK_COLONS, .start = rest->data};
    int hour = 0, minute = 0, second = 0;
    if (!tp_take_number(rest, 1, 2, &hour)) return TP_TIME_UNKNOWN;
    const char mark = clock_mark(*rest);
    if (mark != ':') clock->kind = TP_CLOCK_IRREGULAR;
    if (!tp_take_char(rest, mark) || !tp_take_number(rest, 2, 2, &minute)) return TP_TIME_UNKNOWN;
    clock->has_seconds = tp_take_char(rest, mark);
    if (clock->has_seconds && !tp_take_number(rest, 2, 2, &second)) return TP_TIME_UNKNOWN;
    clock->whole = (uint8_t)(rest->data - clock->start);
    int64_t nanos = take_marked_fraction(rest, clock);
    if (clock->marked && !clock->has_seconds) return TP_TIME_HOUR_LOST;
    if (!clock->marked) nanos = take_fourth_field(rest, clock);
    if (half == WHOLE_DAY) half = take_half_day(rest);
    clock->half_day = half != WHOLE_DAY;
    if (clock->half_day && hour > 12) { /* 13:05 PM is redundant, but clear. */
        if (half == MORNING) return TP_TIME_NO_SUCH_CLOCK;
    } else if (clock->half_day) {
        hour = hour % 12 + half;
    }
    return tp_set_clock(reading, hour, minute, second, nanos);
}

static bool take_offset(tp_text *rest, int64_t *offset_ns) {
    tp_text text = *rest;
    const bool west = tp_take_char(&text, '-') || tp_take_word(&text, "−");
    int hours = 0, minutes = 0, seconds = 0;
    if (!west && !tp_take_char(&text, '+')) return false;
    if (tp_take_number(&text, 4, 4, &hours)) {
        minutes = hours % 100;
        hours /= 100;
    } else if (!tp_take_number(&text, 1, 2, &hours) ||
               (tp_take_char(&text, ':') && !tp_take_number(&text, 2, 2, &minutes)) ||
               (tp_take_char(&text, ':') && !tp_take_number(&text, 2, 2, &seconds))) {
        return false;
    }
    if (hours > 18 || minutes > 59 || seconds > 59) return false;
    *offset_ns = (hours * TP_HOUR + minutes * TP_MINUTE + seconds * TP_SECOND) * (west ? -1 : 1);
    *rest = text;
    return true;
}

void tp_take_zone(tp_text *rest, tp_reading *reading) {
    tp_text text = *rest;
    tp_take_spaces(&text);
    const bool utc =
        tp_take_word(&text, "Z") || tp_take_word(&text, "UTC") || tp_take_word(&text, "GMT");
    if (!take_offset(&text, &reading->offset_ns) && !utc) return;
    reading->zoned = true;
    *rest = text;
}

/* CST, [Asia/Shanghai] or (China Standard Time). */
static bool is_zone_name(tp_text text) {
    const bool spaced = tp_take_spaces(&text);
    if (text.size < 2) return false;
    const char first = text.data[0], last = text.data[text.size - 1];
    if ((first == '[' && last == ']') || (first == '(' && last == ')')) return true;
    if (text.size == 2 && last == 'M') return false;
    for (size_t i = 0; i < text.size; i++)
        if (!g_ascii_isalpha(text.data[i]) && text.data[i] != '/' && text.data[i] != '_')
            return false;
    return spaced && g_ascii_isupper(first);
}

tp_time_fault tp_read_zone(tp_text rest, tp_reading *reading) {
    if (rest.size == 0) return TP_TIME_READ;
    tp_take_zone(&rest, reading);
    if (rest.size == 0) return TP_TIME_READ;
    if (!is_zone_name(rest)) return TP_TIME_UNKNOWN;
    return reading->zoned ? TP_TIME_READ : TP_TIME_ZONE_NAME;
}
