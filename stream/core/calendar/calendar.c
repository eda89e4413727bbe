#include "stream/core/calendar/parts.h"

tp_calendar *tp_calendar_create(const char *zone, const char *sessions, tp_text holidays,
                                const char *holidays_name, tp_error *err) {
    const bool has_holidays = holidays.size > 0 || holidays_name != NULL;
    if (has_holidays && sessions == NULL) {
        tp_refuse(err, "--holidays says when no session is held, so it needs --sessions");
        return NULL;
    }
    tp_calendar *calendar = g_new0(tp_calendar, 1);
    if ((zone == NULL || (calendar->zone = tp_zone_create(zone, err)) != NULL) &&
        (sessions == NULL || (calendar->hours = tp_hours_parse(sessions, err)) != NULL) &&
        (!has_holidays ||
         (calendar->holidays = tp_holidays_parse(holidays, holidays_name, err)) != NULL))
        return calendar;
    tp_calendar_destroy(calendar);
    return NULL;
}

void tp_calendar_destroy(tp_calendar *calendar) {
    if (calendar == NULL) return;
    g_clear_pointer(&calendar->zone, tp_zone_destroy);
    g_clear_pointer(&calendar->hours, g_array_unref);
    g_clear_pointer(&calendar->holidays, g_hash_table_unref);
    g_free(calendar);
}

bool tp_calendar_has_zone(const tp_calendar *calendar) { return calendar->zone != NULL; }
bool tp_calendar_has_sessions(const tp_calendar *calendar) { return calendar->hours != NULL; }

tp_zone_span tp_calendar_span(const tp_calendar *calendar, int64_t time_ns) {
    if (calendar->zone == NULL) return (tp_zone_span){INT64_MIN, TP_NEVER, 0};
    return tp_zone_span_at(calendar->zone, time_ns);
}

bool tp_calendar_instant(const tp_calendar *calendar, int64_t local_ns, int64_t *time_ns) {
    /* No clock is more than a day ahead of UTC. */
    tp_zone_span span = tp_calendar_span(calendar, local_ns - TP_DAY);
    while (local_ns - span.offset_ns >= span.until_ns)
        span = tp_calendar_span(calendar, span.until_ns);
    *time_ns = MAX(local_ns - span.offset_ns, span.from_ns);
    return *time_ns == local_ns - span.offset_ns;
}

bool tp_calendar_trades_on(const tp_calendar *calendar, int32_t day) {
    const int64_t since_monday = day + 3 - tp_floor_divide(day + 3, 7) * 7;
    return since_monday < 5 && (calendar->holidays == NULL ||
                                !g_hash_table_contains(calendar->holidays, GINT_TO_POINTER(day)));
}

static int32_t nearest_trading_day(const tp_calendar *calendar, int32_t day, int step) {
    do day += step;
    while (!tp_calendar_trades_on(calendar, day));
    return day;
}

/* Sessions are numbered from the first of 1970. Every day has them all: a tick shows that there
 * was trading, whatever the day of the week. */
static tp_session session_numbered(const tp_calendar *calendar, int64_t number) {
    const int64_t count = calendar->hours->len, day = tp_floor_divide(number, count);
    const tp_hours *hours = &g_array_index(calendar->hours, tp_hours, number - day * count);
    tp_session session = {.trading_day = (int32_t)day};
    tp_calendar_instant(calendar, day * TP_DAY + hours->start_ns, &session.start_ns);
    tp_calendar_instant(calendar, day * TP_DAY + hours->end_ns, &session.end_ns);
    if (hours->night) session.trading_day = nearest_trading_day(calendar, (int32_t)day, 1);
    return session;
}

/* The number of the last session to start by the clock's reading at `time_ns`. Where the clock
 * jumps, that is only near to the last one that has started. */
static int64_t number_by_clock(const tp_calendar *calendar, int64_t time_ns) {
    const int64_t local_ns = time_ns + tp_calendar_span(calendar, time_ns).offset_ns;
    const int64_t day = tp_floor_divide(local_ns, TP_DAY);
    int64_t number = day * calendar->hours->len - 1;
    for (size_t i = 0; i < calendar->hours->len; i++)
        number += day * TP_DAY + g_array_index(calendar->hours, tp_hours, i).start_ns <= local_ns;
    return number;
}

/* A session that lies wholly in a skipped hour is not held. */
static bool is_held(tp_session session) { return session.start_ns < session.end_ns; }

tp_session tp_calendar_session_after(const tp_calendar *calendar, int64_t time_ns) {
    for (int64_t number = number_by_clock(calendar, time_ns) + 1;; number++) {
        const tp_session session = session_numbered(calendar, number);
        if (session.start_ns > time_ns && is_held(session)) return session;
    }
}

tp_session tp_calendar_session_before(const tp_calendar *calendar, int64_t time_ns) {
    int64_t number = number_by_clock(calendar, time_ns);
    while (session_numbered(calendar, number + 1).start_ns <= time_ns) number++;
    for (;; number--) {
        const tp_session session = session_numbered(calendar, number);
        if (is_held(session)) return session;
    }
}

tp_daytime tp_calendar_daytime(const tp_calendar *calendar) {
    const tp_daytime usual = {6 * TP_HOUR, 18 * TP_HOUR};
    tp_daytime daytime = usual;
    for (size_t i = 0; calendar->hours != NULL && i < calendar->hours->len; i++) {
        const tp_hours *hours = &g_array_index(calendar->hours, tp_hours, i);
        const int64_t closed_ns = hours->end_ns + TP_MINUTE;
        if (hours->night) {
            daytime.until_ns = MIN(daytime.until_ns, hours->start_ns);
            if (closed_ns - TP_DAY > usual.from_ns) daytime.from_ns = closed_ns - TP_DAY;
        } else if (hours->start_ns < usual.until_ns && hours->end_ns > usual.from_ns) {
            daytime.from_ns = MIN(daytime.from_ns, hours->start_ns);
            daytime.until_ns = MAX(daytime.until_ns, closed_ns);
        }
    }
    return daytime;
}

int32_t tp_calendar_trading_day_before(const tp_calendar *calendar, int32_t day) {
    return nearest_trading_day(calendar, day, -1);
}
