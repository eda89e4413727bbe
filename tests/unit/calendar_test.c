#include "stream/core/calendar.h"
#include "stream/core/civil.h"
#include "tests/unit/unit.h"

static tp_calendar *create(const char *zone, const char *sessions, const char *holidays,
                           tp_error *err) {
    return tp_calendar_create(zone, sessions, tp_text_of(holidays != NULL ? holidays : ""),
                              holidays != NULL ? "days.txt" : NULL, err);
}

static int64_t instant(const char *text) {
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(time) * TP_SECOND;
}

static void assert_time(const tp_calendar *calendar, int64_t time_ns, unsigned style,
                        const char *want) {
    char got[TP_TIME_CHARS + 1];
    got[tp_time_format(calendar, time_ns, style, got)] = '\0';
    assert_string_equal(got, want);
}

static void every_date_agrees_with_glib(void **state) {
    (void)state;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, 1, G_DATE_JANUARY, TP_FIRST_YEAR);
    for (int32_t day = -25567; g_date_get_year(&date) <= TP_LAST_YEAR; day++) {
        const tp_date want = {g_date_get_year(&date), g_date_get_month(&date),
                              g_date_get_day(&date)};
        char got[11] = "", spelled[16];
        assert_int_equal(tp_date_to_day(want), day);
        tp_day_format(day, got);
        g_snprintf(spelled, sizeof spelled, "%d-%02d-%02d", want.year, want.month, want.day);
        assert_string_equal(got, spelled);
        g_date_add_days(&date, 1);
    }
}

static void times_are_printed_in_each_style(void **state) {
    (void)state;
    tp_error err;
    tp_calendar *plain = create(NULL, NULL, NULL, &err),
                *london = create("Europe/London", NULL, NULL, &err);
    tp_calendar *fixed = create("-03:30", NULL, NULL, &err);
    assert_time(plain, -1, TP_TIME_NANOS, "1969-12-31T23:59:59.999999999");
    assert_time(plain, 1999999, TP_TIME_MILLIS | TP_TIME_ZONED, "1970-01-01T00:00:00.001Z");
    assert_time(fixed, 0, TP_TIME_ZONED, "1969-12-31T20:30:00-03:30");
    const int64_t jump_ns = instant("2150-10-25T01:00:00Z");
    assert_time(london, jump_ns - 1, TP_TIME_ZONED, "2150-10-25T01:59:59+01:00");
    assert_time(london, jump_ns, TP_TIME_ZONED | TP_TIME_IS_AN_END, "2150-10-25T01:00:00+00:00");
    assert_time(london, jump_ns, TP_TIME_IS_AN_END, "2150-10-25T02:00:00");
    assert_int_equal(tp_calendar_span(london, jump_ns).from_ns, jump_ns);
    assert_int_equal(tp_calendar_span(london, jump_ns - 100 * TP_DAY).until_ns, jump_ns);
    tp_calendar_destroy(plain);
    tp_calendar_destroy(london);
    tp_calendar_destroy(fixed);
}

static void nights_pass_weekends_and_holidays(void **state) {
    (void)state;
    tp_error err;
    tp_calendar *calendar = create("Asia/Shanghai", " 21:00 – 2:30， 0900-1130; 13:30:00~15:00",
                                   "\xEF\xBB\xBF"
                                   "date,name\r\n# Autumn\r\n\"2024/9/30\",Day "
                                   "1\r\n\r\n20241001..2024-10-04 国庆\r2024.10.07, 2024-10-08",
                                   &err);
    assert_non_null(calendar);
    const int64_t time_ns = instant("2024-09-28T01:00:00+08:00");
    const tp_session night = tp_calendar_session_before(calendar, time_ns);
    assert_time(calendar, night.start_ns, 0, "2024-09-27T21:00:00");
    assert_time(calendar, night.end_ns, 0, "2024-09-28T02:30:00");
    assert_int_equal(night.trading_day, tp_date_to_day((tp_date){2024, 10, 9}));
    assert_int_equal(tp_calendar_session_before(calendar, night.start_ns).end_ns, night.end_ns);
    assert_time(calendar, tp_calendar_session_after(calendar, night.start_ns).start_ns, 0,
                "2024-09-28T09:00:00");
    tp_calendar_destroy(calendar);
}

static void sessions_follow_a_clock_that_jumps(void **state) {
    (void)state;
    tp_error err;
    tp_calendar *calendar =
        create("America/New_York", "01:30-01:45,02:10-02:50,09:30-16:00", NULL, &err);
    const int64_t spring_ns = instant("2024-03-10T03:20:00-04:00");
    assert_time(calendar, tp_calendar_session_before(calendar, spring_ns).start_ns, 0,
                "2024-03-10T01:30:00");
    assert_time(calendar, tp_calendar_session_after(calendar, spring_ns - TP_HOUR / 2).start_ns, 0,
                "2024-03-10T09:30:00");
    const int64_t autumn_ns = instant("2024-11-03T01:10:00-05:00");
    assert_time(calendar, tp_calendar_session_before(calendar, autumn_ns).start_ns, TP_TIME_ZONED,
                "2024-11-03T01:30:00-04:00");
    assert_time(calendar, tp_calendar_session_after(calendar, autumn_ns).start_ns, TP_TIME_ZONED,
                "2024-11-03T02:10:00-05:00");
    tp_calendar_destroy(calendar);
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const struct {
        const char *zone, *sessions, *holidays, *want;
    } rows[] = {
        {"Asia/Shangai", NULL, NULL, "Asia/Shanghai"},
        {"Mars/Olympus", NULL, NULL, "Mars/Olympus"},
        {"UTC+8", NULL, NULL, "+08:00"},
        {"zone.tab", NULL, NULL, "--tz"},
        {"Asia", NULL, NULL, "--tz"},
        {"", NULL, NULL, "--tz"},
        {NULL, "", NULL, "--sessions"},
        {NULL, "09:30-11:30,11:00-15:00", NULL, "09:30-11:30 and 11:00-15:00 overlap"},
        {NULL, "21:00-09:30,09:00-15:00", NULL, "21:00-09:30 and 09:00-15:00 overlap"},
        {NULL, "11:00-12:00,09:00-10:00,14:00-15:00", NULL, "out of order"},
        {NULL, "09:30-09:30", NULL, "ends when it starts"},
        {NULL, "09:30-25:00", NULL, "09:30-25:00"},
        {NULL, NULL, "2024-10-01", "needs --sessions"},
        {NULL, "09:30-15:00", "2024-10-01\n2024-02-30\n", "days.txt:2: '2024-02-30'"},
        {NULL, "09:30-15:00", "tomorrow", "days.txt:1"},
        {NULL, "09:30-15:00", "2024-10-01 - 10/7", "days.txt:1"},
        {NULL, "09:30-15:00", "2024-10-01 until 2024-10-07", "days.txt:1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        tp_error err = {0};
        if (create(rows[i].zone, rows[i].sessions, rows[i].holidays, &err) != NULL ||
            strstr(err.message, rows[i].want) == NULL)
            fail_msg("row %zu: got '%s', not %s", i, err.message, rows[i].want);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_date_agrees_with_glib),
        cmocka_unit_test(times_are_printed_in_each_style),
        cmocka_unit_test(nights_pass_weekends_and_holidays),
        cmocka_unit_test(sessions_follow_a_clock_that_jumps),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
