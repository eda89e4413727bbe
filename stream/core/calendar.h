/* The exchange's calendar: its zone, trading hours and holidays.
 * Every time in a batch is an instant. With no zone, the exchange's clock is taken to read UTC.
 * Threads: unchanging once created. */
#pragma once

#include "stream/core/error.h"

typedef struct tp_calendar tp_calendar;

/* Each of `zone`, `sessions` and `holidays` (the file's text) may be absent. */
tp_calendar *tp_calendar_create(const char *zone, const char *sessions, tp_text holidays,
                                const char *holidays_name, tp_error *err);
void tp_calendar_destroy(tp_calendar *calendar);
bool tp_calendar_has_zone(const tp_calendar *calendar);
bool tp_calendar_has_sessions(const tp_calendar *calendar);

/* The instants from `from_ns` up to `until_ns`, at which the clock reads UTC + `offset_ns`. */
typedef struct tp_zone_span {
    int64_t from_ns, until_ns, offset_ns;
} tp_zone_span;
tp_zone_span tp_calendar_span(const tp_calendar *calendar, int64_t time_ns);

/* The first instant at which the clock reads `local_ns`. If it skips that reading, returns false
 * and gives the instant of the jump. */
bool tp_calendar_instant(const tp_calendar *calendar, int64_t local_ns, int64_t *time_ns);

typedef struct tp_session {
    int64_t start_ns, end_ns;
    int32_t trading_day;
} tp_session;
/* The last session that starts at or before `time_ns`, and the first that starts after it.
 * Every day has sessions, weekends and holidays too. */
tp_session tp_calendar_session_before(const tp_calendar *calendar, int64_t time_ns);
tp_session tp_calendar_session_after(const tp_calendar *calendar, int64_t time_ns);
/* Whether the exchange trades on `day`: no weekend, no holiday. */
bool tp_calendar_trades_on(const tp_calendar *calendar, int32_t day);
int32_t tp_calendar_trading_day_before(const tp_calendar *calendar, int32_t day);

/* The times of day at which a trading day is the calendar's day too: 06:00 to 18:00, unless the
 * sessions say otherwise. */
typedef struct tp_daytime {
    int64_t from_ns, until_ns;
} tp_daytime;
tp_daytime tp_calendar_daytime(const tp_calendar *calendar);

typedef enum tp_time_style {
    TP_TIME_ZONED = 1,    /* Ends in Z or the offset. */
    TP_TIME_MILLIS = 2,   /* Shows milliseconds, cut. */
    TP_TIME_NANOS = 4,    /* Shows all nine places. */
    TP_TIME_IS_AN_END = 8 /* Without a zone, read on the clock that ran up to it. */
} tp_time_style;

enum { TP_TIME_CHARS = 40 };
/* These write no terminator and return the length. `style` is a set of tp_time_style. */
size_t tp_time_format(const tp_calendar *calendar, int64_t time_ns, unsigned style, char *out);
size_t tp_day_format(int32_t day, char *out);
