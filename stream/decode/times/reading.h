/* The general parser: what one cell, and then one row, says about its time. */
#pragma once

#include "stream/core/civil.h"
#include "stream/decode/times.h"

typedef enum tp_time_fault {
    TP_TIME_READ,
    TP_TIME_EMPTY,
    TP_TIME_UNKNOWN,
    TP_TIME_NO_SUCH_DATE,
    TP_TIME_NO_SUCH_YEAR,
    TP_TIME_NO_SUCH_CLOCK,
    TP_TIME_ORDER_UNKNOWN,
    TP_TIME_ORDER_DIFFERS,
    TP_TIME_NO_DAY,
    TP_TIME_NUMBER_NO_DAY,
    TP_TIME_NUMBER_SIZE,
    TP_TIME_DIGITS_UNCLEAR,
    TP_TIME_CLOCK_OR_COUNT,
    TP_TIME_STAMP_OR_EPOCH,
    TP_TIME_HOUR_LOST,
    TP_TIME_EXPONENT,
    TP_TIME_ZONE_NAME,
    TP_TIME_PATTERN_DIFFERS,
    TP_TIME_PATTERN_UNUSABLE,
    TP_TIME_NOT_A_DAY,
    TP_TIME_BAD_MILLIS,
    TP_TIME_SKIPPED,
    TP_TIME_ZONES_MIXED,
    TP_TIME_NIGHT,
    TP_TIME_DAY_NEEDS_ZONE,
    TP_TIME_SESSIONS_NEED_ZONE,
} tp_time_fault;

/* The next three are saved in tp_time_spelling, so their numbers must last. */
enum {
    TP_LEARNED_AT_ALL,
    TP_LEARNED_ORDER,
    TP_LEARNED_DIGITS,
    TP_LEARNED_PADDED,
    TP_LEARNED_EXPONENTS,
    TP_LEARNED_DOUBTED
};

typedef enum tp_date_order {
    TP_ORDER_UNKNOWN = 0,
    TP_DAY_FIRST = 1,
    TP_MONTH_FIRST = 2,
    TP_YEAR_FIRST = 4, /* With a year of two digits. It casts doubt, but is never inferred. */
} tp_date_order;

/* A time of day in digits alone, by its full width. */
typedef enum tp_clock_digits {
    TP_WHOLE_STAMPS = 0, /* Numbers are no times of day. */
    TP_HHMM = 4,
    TP_HHMMSS = 6,
    TP_HHMMSS_CENTIS = 8,
    TP_HHMMSS_MILLIS = 9,
    TP_HHMMSS_MICROS = 12,
    TP_HHMMSS_NANOS = 15,
} tp_clock_digits;

/* Epoch numbers are told apart by size from 1990 to 2100. */
#define TP_FIRST_EPOCH_SECOND INT64_C(631152000)
#define TP_END_EPOCH_SECOND INT64_C(4133980800)

typedef enum tp_clock_kind {
    TP_CLOCK_ABSENT,
    TP_CLOCK_IRREGULAR,
    TP_CLOCK_COLONS,
    TP_CLOCK_PACKED,  /* HHMM or HHMMSS. */
    TP_CLOCK_EPOCH,   /* Seconds since 1970. */
    TP_CLOCK_ELAPSED, /* Seconds since midnight. */
} tp_clock_kind;

/* How and where a cell spells its clock, so that other rows can be read by likeness. */
typedef struct tp_clock_text {
    tp_clock_kind kind;
    const char *start;
    uint8_t whole;    /* Bytes down to the second or minute. */
    uint8_t fraction; /* Bytes after those, with the mark. */
    bool marked;      /* The fraction follows a point or comma. */
    bool has_seconds;
    bool half_day;    /* With AM or PM. */
    bool loses_zeros; /* Other rows may be shorter or longer at the front. */
} tp_clock_text;

typedef struct tp_reading {
    int32_t day; /* TP_NO_DAY for a time of day. */
    int64_t clock_ns, offset_ns;
    bool zoned;
    uint8_t orders; /* The orders in which a date such as 1/2/2024 exists. */
    tp_clock_text clock;
} tp_reading;

#define TP_NO_READING ((tp_reading){.day = TP_NO_DAY})

enum { TP_PATTERN_CHARS = 128 };

/* A strptime pattern, less what strptime cannot read: the fraction and a zone's name. */
typedef struct tp_time_pattern {
    char text[TP_PATTERN_CHARS];
    uint8_t fraction_at; /* Where in `text` a fraction may come; 0 for nowhere. */
    bool bare_fraction;  /* It has no point or comma before it, and must be there. */
    bool has_date, has_clock;
} tp_time_pattern;

/* --time-format, taken apart. */
typedef struct tp_time_format_parts {
    bool unusable;
    int64_t unit_ns;                    /* For s, ms, us and ns. */
    tp_time_pattern whole, date, clock; /* The last two serve where there is a date column. */
    tp_clock_digits digits;             /* The least width, if `clock` is digits alone. */
} tp_time_format_parts;

/* All that decides how a row is read. */
typedef struct tp_time_reader {
    const tp_time_rules *rules;
    tp_time_cells cells;
    bool learned, zoned;
    tp_date_order order;
    tp_clock_digits digits;
    bool padded;    /* Those digits keep their leading zeros. */
    bool exponents; /* A number with an exponent has lost no digits but zeros. */
    tp_daytime daytime;
    tp_time_format_parts format; /* Set only if the rules have one. */
} tp_time_reader;

typedef struct tp_row_time {
    int64_t time_ns;    /* An instant if `reading.zoned`, else on the exchange's clock. */
    tp_reading reading; /* Its day is the row's own, wherever that came from. */
    bool uses_date;     /* From the date column. */
    tp_text culprit;    /* After a fault, the cell that has it. */
} tp_row_time;

/* clock.c */
/* The digits after a decimal mark, as nanoseconds; more than nine are cut. */
int64_t tp_take_fraction(tp_text *rest);
bool tp_take_decimal_mark(tp_text *rest);
tp_time_fault tp_set_clock(tp_reading *reading, int hour, int minute, int second, int64_t nanos);
/* `digits` bytes that stand for `width`, and any fraction. */
tp_time_fault tp_take_packed_clock(tp_text *rest, size_t digits, tp_clock_digits width,
                                   tp_reading *reading);
tp_time_fault tp_take_clock(tp_text *rest, tp_reading *reading);
void tp_take_zone(tp_text *rest, tp_reading *reading);
/* What is left after the clock: a zone, or nothing. */
tp_time_fault tp_read_zone(tp_text rest, tp_reading *reading);

/* stamp.c */
tp_time_fault tp_set_date(tp_reading *reading, tp_date date);
/* What is left after the date: a clock and a zone, or nothing. */
tp_time_fault tp_read_after_date(tp_text rest, tp_reading *reading);
/* Anything but a time of day in digits alone. */
tp_time_fault tp_read_stamp(tp_text text, tp_date_order order, tp_reading *reading);

/* number.c */
/* The count of digits before the fraction if `text` is a plain number; else 0. */
size_t tp_whole_digits(tp_text text);
tp_time_fault tp_read_number(tp_text text, tp_reading *reading);
/* As YYYYMMDD and then a clock, whatever else it could be. */
tp_time_fault tp_read_packed_stamp(tp_text text, tp_reading *reading);
/* As a time of day of `width` digits, which may have lost all its leading zeros. */
tp_time_fault tp_read_clock_digits(tp_text text, tp_clock_digits width, tp_reading *reading);
tp_time_fault tp_read_count(tp_text text, int64_t unit_ns, bool since_midnight,
                            tp_reading *reading);

/* A number with an exponent, written out without one. */
typedef struct tp_plain_number {
    char space[TP_PADDING + 48 + TP_PADDING];
    tp_text text;
    bool shows_seconds; /* It was written with enough digits for that. */
} tp_plain_number;
/* False if `text` is no such number. */
bool tp_expand_exponent(tp_text text, tp_plain_number *plain);

/* counts.c */
/* Whether a plain number could be a count since midnight, in the unit that `width` ends in. */
bool tp_could_be_count(tp_text text, tp_clock_digits width);

/* pattern.c */
void tp_time_format_split(const char *format, tp_time_format_parts *parts);
tp_time_fault tp_read_pattern(const tp_time_pattern *pattern, tp_text text, tp_reading *reading);

/* row.c */
void tp_time_reader_start(tp_time_reader *reader, const tp_time_rules *rules,
                          const tp_time_spelling *spelling, tp_time_cells cells);
tp_time_fault tp_read_day(const tp_time_reader *reader, tp_text text, tp_reading *reading);
tp_time_fault tp_read_row_time(const tp_time_reader *reader, uint32_t row, tp_row_time *time);

/* explain.c */
void tp_time_fault_explain(const tp_time_reader *reader, tp_time_fault fault, tp_text culprit,
                           tp_error *err);
