/* Printing days and times. */
#include "stream/core/calendar/parts.h"
#include "stream/core/civil.h"

/* Spells three numbers below 100 as "aa?bb?cc", all at once. */
static void put_three_pairs(char *out, uint64_t a, uint64_t b, uint64_t c, char mark) {
    const uint64_t pairs = a | b << 24 | c << 48;
    const uint64_t tens = (pairs * 103 >> 10) & 0x000F00000F00000F;
    const uint64_t marks = (uint64_t)mark * 0x0000010000010000;
    const uint64_t text =
        GUINT64_TO_LE(tens | (pairs - tens * 10) << 8 | 0x3030003030003030 | marks);
    memcpy(out, &text, sizeof text);
}

static void put_clock(char *out, uint32_t seconds) {
    put_three_pairs(out, seconds / 3600, seconds / 60 % 60, seconds % 60, ':');
}

size_t tp_day_format(int32_t day, char *out) {
    const tp_date date = tp_day_to_date(day);
    const unsigned year = (unsigned)date.year;
    out[0] = (char)('0' + year / 1000);
    out[1] = (char)('0' + year / 100 % 10);
    put_three_pairs(out + 2, year % 100, (unsigned)date.month, (unsigned)date.day, '-');
    return 10;
}

static size_t put_fraction(char *out, uint32_t value, size_t places) {
    out[0] = '.';
    for (size_t at = places; at > 0; at--, value /= 10) out[at] = (char)('0' + value % 10);
    return places + 1;
}

static size_t put_offset(const tp_calendar *calendar, int64_t offset_ns, char *out) {
    if (calendar->zone == NULL || tp_zone_is_utc(calendar->zone)) {
        out[0] = 'Z';
        return 1;
    }
    const uint32_t seconds = (uint32_t)(ABS(offset_ns) / TP_SECOND);
    out[0] = offset_ns < 0 ? '-' : '+';
    put_clock(out + 1, seconds);
    return seconds % 60 == 0 ? 6 : 9;
}

size_t tp_time_format(const tp_calendar *calendar, int64_t time_ns, unsigned style, char *out) {
    const bool old_clock = (style & (TP_TIME_IS_AN_END | TP_TIME_ZONED)) == TP_TIME_IS_AN_END;
    const int64_t offset_ns = tp_calendar_span(calendar, time_ns - old_clock).offset_ns;
    const int64_t day = tp_floor_divide(time_ns + offset_ns, TP_DAY);
    const uint64_t clock_ns = (uint64_t)(time_ns + offset_ns - day * TP_DAY);
    const uint32_t nanos = (uint32_t)(clock_ns % TP_SECOND);
    size_t size = tp_day_format((int32_t)day, out);
    out[size++] = 'T';
    put_clock(out + size, (uint32_t)(clock_ns / TP_SECOND));
    size += 8;
    if (style & TP_TIME_NANOS)
        size += put_fraction(out + size, nanos, 9);
    else if (style & TP_TIME_MILLIS)
        size += put_fraction(out + size, nanos / TP_MILLISECOND, 3);
    return style & TP_TIME_ZONED ? size + put_offset(calendar, offset_ns, out + size) : size;
}
