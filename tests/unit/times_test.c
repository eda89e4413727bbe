#include "stream/decode/times.h"
#include "tests/unit/unit.h"

enum { MOST_ROWS = 700, SLOT_BYTES = 64 };

/* Rows are written as TIME, DATE|TIME or DATE|TIME|MILLIS. */
typedef struct column_set {
    tp_cell cells[3][MOST_ROWS];
    char text[3 * MOST_ROWS + 2][SLOT_BYTES];
    uint32_t count, width;
} column_set;

typedef struct example {
    const char *rows; /* Parted by ';'. */
    const char *want; /* A time for each row, or '!' and part of the reason; or '?' and that. */
    const char *format, *zone, *sessions;
    bool trading_day, daily;
    uint32_t sample; /* The rows to learn from, if not all. */
} example;

static void add_row(column_set *set, const char *row) {
    g_auto(GStrv) parts = g_strsplit(row, "|", 3);
    set->width = MAX(g_strv_length(parts), 1);
    for (uint32_t i = 0; i < set->width; i++) {
        const char *part = parts[0] != NULL ? parts[i] : "";
        char *slot = set->text[1 + 3 * set->count + i];
        memcpy(slot, part, strlen(part));
        set->cells[i][set->count] = (tp_cell){.data = slot, .size = (uint32_t)strlen(part)};
    }
    set->count++;
}

/* What surrounds a cell looks like a time, so that reading past its ends shows. */
static column_set *columns_create(void) {
    column_set *set = g_new0(column_set, 1);
    memset(set->text, '1', sizeof set->text);
    return set;
}

static tp_time_cells cells_from(const column_set *set, uint32_t row) {
    if (set->width == 1) return (tp_time_cells){.time = set->cells[0] + row};
    return (tp_time_cells){set->cells[1] + row, set->cells[0] + row,
                           .millis = set->width == 3 ? set->cells[2] + row : NULL};
}

static tp_time_rules rules_of(const example *given) {
    tp_error err;
    const tp_calendar *calendar =
        tp_calendar_create(given->zone, given->sessions, (tp_text){0}, NULL, &err);
    assert_non_null(calendar);
    return (tp_time_rules){.calendar = calendar,
                           .format = given->format,
                           .date_is_trading_day = given->trading_day,
                           .daily = given->daily,
                           .kernel = tp_kernel_best()};
}

/* In UTC, without trailing zeros. */
static void spell(int64_t time_ns, bool zoned, char *out) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(tp_floor_divide(time_ns, TP_SECOND));
    g_autofree char *whole = g_date_time_format(time, "%F %T");
    int size =
        g_snprintf(out, 40, "%s.%09d", whole, (int)((time_ns % TP_SECOND + TP_SECOND) % TP_SECOND));
    while (out[size - 1] == '0') size--;
    g_strlcpy(out + size - (out[size - 1] == '.'), zoned ? "Z" : "", 2);
}

static void check_row(const tp_time_rules *rules, const tp_time_spelling *spelling,
                      tp_time_cells cells, const char *row, const char *want) {
    int64_t time_ns = 0;
    tp_error got;
    const tp_times_seen seen = tp_times_convert(rules, spelling, cells, 1, &time_ns);
    assert_int_equal(seen.bad, time_ns == TP_NO_TIME);
    if (seen.bad)
        tp_times_explain(rules, spelling, cells, 0, &got);
    else
        spell(time_ns, seen.zoned, got.message);
    if (seen.bad ? want[0] != '!' || strstr(got.message, want + 1) == NULL
                 : strcmp(got.message, want) != 0)
        fail_msg("%s: got %s, not %s", row, got.message, want);
}

/* Rows that differ from the example's by a slip or two, and mostly only in their digits. */
static column_set *vary(char **rows, GRand *random, int slips) {
    static const char bytes[] = "00011223456789-:., TZ+/\xB1";
    column_set *set = columns_create();
    while (set->count < MOST_ROWS) {
        g_autoptr(GString) row = g_string_new(rows[g_rand_int(random) % g_strv_length(rows)]);
        for (int left = g_rand_int_range(random, 0, slips + 1); left > 0 && row->len > 0; left--) {
            const uint32_t at = g_rand_int(random) % row->len, kind = g_rand_int(random) % 24;
            const char byte = bytes[g_rand_int(random) % (sizeof bytes - 1)];
            if (row->str[at] == '|') continue;
            if (kind == 0) g_string_erase(row, at, 1);
            if (kind == 1) g_string_insert_c(row, at + 1, byte);
            if (kind == 2 || (kind > 2 && g_ascii_isdigit(row->str[at]) && g_ascii_isdigit(byte)))
                row->str[at] = byte;
        }
        add_row(set, row->str);
    }
    return set;
}

/* One row alone goes through the general parser, so that is the reference. */
static void check_kernels(tp_time_rules rules, const tp_time_spelling *spelling, char **rows) {
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(rows[0]));
    for (int slips = 1; slips <= 5; slips += 2) {
        g_autofree column_set *set = vary(rows, random, slips);
        int64_t want[MOST_ROWS], got[MOST_ROWS];
        for (uint32_t row = 0; row < set->count; row++)
            tp_times_convert(&rules, spelling, cells_from(set, row), 1, &want[row]);
        for (rules.kernel = 0; rules.kernel <= tp_kernel_best(); rules.kernel++) {
            tp_times_convert(&rules, spelling, cells_from(set, 0), set->count, got);
            for (uint32_t row = 0; row < set->count; row++)
                if (got[row] != want[row])
                    fail_msg("%s: %s differs on %.*s (%.*s)", rows[0], tp_kernel_name(rules.kernel),
                             TP_TEXT_ARGS(cells_from(set, row).time[0]),
                             TP_TEXT_ARGS(set->cells[0][row]));
        }
    }
}

static void check(const example *given) {
    g_auto(GStrv) rows = g_strsplit(given->rows, ";", -1);
    g_auto(GStrv) wants = g_strsplit(given->want, ";", -1);
    g_autofree column_set *set = columns_create();
    for (char **row = rows; *row != NULL; row++) add_row(set, *row);
    const tp_time_rules rules = rules_of(given);
    tp_time_spelling spelling;
    tp_error err = {0};
    uint32_t at = 0;
    const tp_time_lesson lesson =
        tp_times_learn(&rules, cells_from(set, 0), given->sample > 0 ? given->sample : set->count,
                       &spelling, &at, &err);
    if (lesson == TP_TIMES_AMBIGUOUS || lesson == TP_TIMES_DOUBTED || given->want[0] == '?') {
        if (given->want[0] != '?' || strstr(err.message, given->want + 1) == NULL)
            fail_msg("%s: got '%s', not %s", given->rows, err.message, given->want);
    } else {
        assert_int_equal(g_strv_length(wants), set->count);
        for (uint32_t row = 0; row < set->count; row++)
            check_row(&rules, &spelling, cells_from(set, row), rows[row], wants[row]);
        check_kernels(rules, &spelling, rows);
    }
    tp_calendar_destroy((tp_calendar *)rules.calendar);
}

#define EXAMPLES(name, ...)                                                                        \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        static const example examples[] = {__VA_ARGS__};                                           \
        for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) check(&examples[i]);                   \
    }

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define DAY "2023-05-17 "
#define NIGHTS "21:00-02:30,09:00-15:00"

/* clang-format off */
EXAMPLES(whole_stamps,
    {"2023-05-17T09:25:07", DAY "09:25:07"},
    {"2023.05.17D09:25:07.123456789", DAY "09:25:07.123456789"},
    {"2023-05-17 09:25:07,5;2023-05-17 09:25:07.1234567899", DAY "09:25:07.5;" DAY "09:25:07.123456789"},
    {"2023/5/17 9:25;2023/5/17 19:25", DAY "09:25:00;" DAY "19:25:00"},
    {"20230517 170000065;20230517 93000150", DAY "17:00:00.065;" DAY "09:30:00.15"},
    {"20230517-09:25:07.250;20230517T092507.5", DAY "09:25:07.25;" DAY "09:25:07.5"},
    {"20230517145004;202305171450;20230517145004123", DAY "14:50:04;" DAY "14:50:00;" DAY "14:50:04.123"},
    {"2023-05-17;20230517;20230517.0", DAY "00:00:00;" DAY "00:00:00;" DAY "00:00:00"},
    {"2023-05-17 09:25:07:250", DAY "09:25:07.25"},
    {"2023年5月17日 下午3:04:05", DAY "15:04:05"},
    {"5/17/2023 12:25:00 AM;5/17/2023 12:25:00 PM;5/17/2023 1:25 pm", DAY "00:25:00;" DAY "12:25:00;" DAY "13:25:00"},
    {"17-May-23 09:25:07;17MAY2023:09:25:07;May 17th, 2023, 9:25 AM", DAY "09:25:07;" DAY "09:25:07;" DAY "09:25:00"},
    {"Wed May 17 09:25:07 2023;2023-May-17 09:25", DAY "09:25:07;" DAY "09:25:00"},
    {"2024-02-29 23:59:59;2000-02-29 00:00:00;1999-12-31 10:00:00", "2024-02-29 23:59:59;2000-02-29 00:00:00;1999-12-31 10:00:00"},
    {"1900-01-01 00:00:00;2189-12-31 23:59:59", "1900-01-01 00:00:00;2189-12-31 23:59:59"},
    {"2016-12-31 23:59:60.5;2023-05-16 24:00:00", "2016-12-31 23:59:59.999999999;" DAY "00:00:00"})

EXAMPLES(zones_and_epochs,
    {"2023-05-17T09:25:07.12Z;2023-05-17 09:25:07 UTC", DAY "09:25:07.12Z;" DAY "09:25:07Z"},
    {"2023-05-17T09:25:07+08;2023-05-17T09:25:07.5+0530;2023-05-17 09:25-04:00", DAY "01:25:07Z;" DAY "03:55:07.5Z;" DAY "13:25:00Z"},
    {"2023-05-17 09:25:07 +0800 CST;Wed, 17 May 2023 09:25:07 GMT+1;Wed May 17 09:25:07 +0000 2023", DAY "01:25:07Z;" DAY "08:25:07Z;" DAY "09:25:07Z"},
    {"1684315507;1684315507.25;1684315507250", DAY "09:25:07Z;" DAY "09:25:07.25Z;" DAY "09:25:07.25Z"},
    {"1684315507250001;1684315507250.0", DAY "09:25:07.250001Z;" DAY "09:25:07.25Z"},
    {"1684315507999999999", DAY "09:25:07.999999999Z"},
    {"631152000;631152000000;4133980799", "1990-01-01 00:00:00Z;1990-01-01 00:00:00Z;2100-12-31 23:59:59Z"},
    {"2023-05-17 09:25:07;2023-05-17 09:25:08;1684315507", DAY "09:25:07;" DAY "09:25:08;!--tz"},
    {"2023-05-17 17:25:07;1684315507", DAY "09:25:07;" DAY "09:25:07Z", .zone = "Asia/Shanghai"},
    {"2023-03-12 01:59:59;2023-03-12 02:30:00;2023-03-12 03:00:00;2023-11-05 01:30:00;2023-11-05 02:00:00",
     "2023-03-12 06:59:59;!skipped;2023-03-12 07:00:00;2023-11-05 05:30:00;2023-11-05 07:00:00", .zone = "America/New_York"},
    {"2023-05-17T09:25:07+08:00", "?--tz", .daily = true},
    {"2023-05-17T09:25:07Z;2023-05-17T09:25:07+01:00", DAY "09:25:07Z;!--tz", .daily = true, .sample = 1},
    {"1684315507", "?--tz", .sessions = NIGHTS},
    {"2023-05-17 09:25:07 CST", "?--tz"},
    {"2023051709250763", "?--time-format"})

EXAMPLES(times_of_day,
    {"20230517|6:24:34;20230517|09:00:00.5;20230517|19:00", DAY "06:24:34;" DAY "09:00:00.5;" DAY "19:00:00"},
    {"20230517|095943;20230517|145943;20230517|1459", DAY "09:59:43;" DAY "14:59:43;!--time-format", .sample = 2},
    {"20230517|95943;20230517|105943;20230517|7", DAY "09:59:43;" DAY "10:59:43;" DAY "00:00:07"},
    {"2023-05-17|93000150;2023-05-17|150;2023-05-17|235959999;2023-05-17|100000", DAY "09:30:00.15;" DAY "00:00:00.15;" DAY "23:59:59.999;" DAY "00:01:00"},
    {"20230517|100000;20230517|100000500", DAY "10:00:00;!--time-format", .sample = 1},
    {"20230517|100000;20230517|100061;20230517|100002", DAY "10:00:00;!100061;" DAY "10:00:02"},
    {"20230517|9300015;20230517|14593099", "?a count since midnight"},
    {"20230517|09300015;20230517|14593099", DAY "09:30:00.15;" DAY "14:59:30.99"},
    {"20230517|093000123456789", DAY "09:30:00.123456789"},
    {"20230517|202403010930", DAY "20:24:03.01093"},
    {"20230517|0930;20230517|1500", DAY "09:30:00;" DAY "15:00:00"},
    {"20230517.0|93000.0;20230517.0|93000.25", DAY "09:30:00;" DAY "09:30:00.25"},
    {"2023-05-17 00:00:00|9:30:00 PM;1684281600000|09:30:00;2023-05-17T00:00:00+08:00|09:30:00", DAY "21:30:00;" DAY "09:30:00;" DAY "09:30:00"},
    {"20230517|9.30.05;20230517|09-30-06;20230517|13.12.11.25", DAY "09:30:05;" DAY "09:30:06;" DAY "13:12:11.25"},
    {"2023-05-17-09.30.05.123456;17.05.2023 9.30.05;2023-05-17_09-30-05", DAY "09:30:05.123456;" DAY "09:30:05;" DAY "09:30:05"},
    {"20230517|1900/1/1 9:30;20230517|12/30/1899 9:30 PM;20230517|1.1.1970 9:31;20230517|1900-01-00 9:32", DAY "09:30:00;" DAY "21:30:00;" DAY "09:31:00;" DAY "09:32:00"},
    {"20230517|0001-01-01T09:30;20230517|1970-01-02 09:30", DAY "09:30:00;1970-01-02 09:30:00"},
    {"20230517|1899-12-30 09:30:00;20230517|0D09:30:00.5", DAY "09:30:00;" DAY "09:30:00.5"},
    {"20230518|2023-05-17 21:00:00;|2023-05-17 21:00:01", DAY "21:00:00;" DAY "21:00:01"},
    {"20230517|20230517093000;20230517|202305170931", DAY "09:30:00;" DAY "09:31:00"},
    {"20230517|1684315507", DAY "09:25:07Z"},
    {"20230517|09:30:00|500;20230517|09:30:00|5;20230517|09:30:00|", DAY "09:30:00.5;" DAY "09:30:00.005;" DAY "09:30:00"},
    {"20230517|09:30:00.5|500;20230517|09:30:00.5|250;20230517|09:30:00|1000", DAY "09:30:00.5;!--millis;!--millis"},
    {"09:30:00", "?--set date="},
    {"93000150;93000151", "?--set date="},
    {"20230517|930;20230517|1500", "?--time-format"},
    {"20230517|34200.5", "?--time-format"},
    {"20230517|34200;20230517|34275", "?--time-format"},
    {"20230517|34200000;20230517|34275000;20230517|34280000", "?--time-format"})

EXAMPLES(trading_days,
    {"20230522|21:00:00;20230522|01:00:00;20230522|09:00:00;20230523|21:00:00",
     "2023-05-19 21:00:00;2023-05-20 01:00:00;2023-05-22 09:00:00;2023-05-22 21:00:00", .sessions = NIGHTS, .trading_day = true},
    {"20230522|15:00:00;20230522|13:00:00", "2023-05-19 15:00:00;2023-05-22 13:00:00", .sessions = "15:00-05:00,08:45-13:45", .trading_day = true},
    {"20230522|04:00:00;20230522|19:00:00", "2023-05-22 04:00:00;2023-05-22 19:00:00", .sessions = "04:00-20:00", .trading_day = true},
    {"20230522|17:59:59;20230522|18:00:00;20230522|05:59:59", "2023-05-22 17:59:59;!--sessions;!--sessions", .trading_day = true, .sample = 1},
    {"20230522|21:00:00", "?--sessions", .trading_day = true})

EXAMPLES(day_or_month_first,
    {"01/05/2023;17/05/2023", "2023-05-01 00:00:00;" DAY "00:00:00"},
    {"05.01.2023|9:00;05.17.2023|9:00;17.05.2023|9:00", "2023-05-01 09:00:00;" DAY "09:00:00;!--time-format", .sample = 2},
    {"05/05/2023;06/05/2023;17/05/2023", "2023-05-05 00:00:00;!--time-format;" DAY "00:00:00", .sample = 1},
    {"5/17/23 9:25;17/05/99 9:25", DAY "09:25:00;!--time-format", .sample = 1},
    {"01/05/2023", "?--time-format"},
    {"17/05/23", "?--time-format"},
    {"17/05/2023;05/18/2023;01/02/2023;02/03/2023;03/04/2023", "?--time-format"})

EXAMPLES(given_formats,
    {"01/05/2023|09:30:00;1/5/2023|9:30:00.25;2023-05-01|09:30:00", "2023-05-01 09:30:00;2023-05-01 09:30:00.25;!%d/%m", "%d/%m/%Y %H:%M:%S"},
    {"01/05/2023 09:30:00.25;01/05/2023 09:30:00;31/04/2023 09:30:00", "2023-05-01 09:30:00.25;2023-05-01 09:30:00;!exist", "%d/%m/%Y %H:%M:%S.%f"},
    {"01/05/23|93000;01/05/23|01/05/23", "2023-05-01 09:30:00;2023-05-01 00:00:00", "%d/%m/%y"},
    {"05/01/23 01:30:00.5 PM", "2023-05-01 13:30:00.5", "%m/%d/%y %I:%M:%S.%f %p"},
    {"230517|13000;230517|130000", DAY "01:30:00;" DAY "13:00:00", "%y%m%d %H%M%S"},
    {"20230517|13000150;20230517|130000150", DAY "01:30:00.15;" DAY "13:00:00.15", "%Y%m%d %H%M%S%f"},
    {"20230517|930;20230517|1500", DAY "09:30:00;" DAY "15:00:00", "%H%M"},
    {"2023051709250763", DAY "09:25:07.63", "%Y%m%d%H%M%S%f"},
    {"17.05.2023 09:25:07 +0800;17.05.2023 09:25:07 UTC", DAY "01:25:07Z;" DAY "09:25:07Z", "%d.%m.%Y %H:%M:%S %z"},
    {"2023-05-17 17:25:07 CST", DAY "09:25:07", "%Y-%m-%d %H:%M:%S CST", "Asia/Shanghai"},
    {"20230517|34200.004241176;20230517|9;20230517|86401", DAY "09:30:00.004241176;" DAY "00:00:09;!exist", "s"},
    {"20230517|34200004;20230517|4", DAY "09:30:00.004;" DAY "00:00:00.004", "ms"},
    {"1500;-1;99999999999999999", "1970-01-01 00:00:01.5Z;1969-12-31 23:59:59.999Z;!years", "ms"},
    {"2023-05-17", "?yyyy-MM-dd", "yyyy-MM-dd"},
    {"05-17 09:30", "?--time-format", "%m-%d %H:%M"})

EXAMPLES(bad_times,
    {"2023-05-17 09:00:00;2023-02-30 09:00:00;2100-02-29 09:00:00;2023-13-01 09:00:00", DAY "09:00:00;!exist;!exist;!exist"},
    {"2023-05-17 24:00:01;2023-05-17 09:60:00;2023-05-17 09:30:60;2023-05-17 13:00:00 AM", "!exist;!exist;!exist;!exist"},
    {"9999-12-31 00:00:00;0001-01-01;2190-01-01", "!years;!years;!years"},
    {"1.68432E+12;1,68432E+12;1.6843155e9", "!exponent;!exponent;!exponent"},
    {"20230517|40:48.5;20230517|12:48.5", "!lost its hour;!lost its hour"},
    {"1684315507;0;45063.39;16843155070;99999999999999999999999999", DAY "09:25:07Z;!--time-format;!--time-format;!--time-format;!--time-format"},
    {"20230517|09:30:00;|09:30:00;20230517|;230517|09:30:00;2023-05-16T16:00:00Z|09:30:00", DAY "09:30:00;!empty;!empty;!--date;!--date"},
    {"soon;2023-05-17T;2023-05-17 09:3;2023-05-17 09:30:00x;2023-05-17 09:30:00.", "!soon;!not a time;!not a time;!not a time;!not a time"})
/* clang-format on */

static void columns_are_recognised_without_a_header(void **state) {
    (void)state;
    assert_true(tp_times_is_date(tp_text_of("20230517")));
    assert_true(tp_times_is_date(tp_text_of("01/05/2023")));
    assert_false(tp_times_is_date(tp_text_of("093002")));
    assert_false(tp_times_is_date(tp_text_of("2023-05-17 09:30")));
    assert_true(tp_times_is_time_of_day(tp_text_of("093002")));
    assert_true(tp_times_is_time_of_day(tp_text_of("17:00")));
    assert_false(tp_times_is_time_of_day(tp_text_of("600519")));
    assert_false(tp_times_is_time_of_day(tp_text_of("1.25")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_stamps),
        cmocka_unit_test(zones_and_epochs),
        cmocka_unit_test(times_of_day),
        cmocka_unit_test(trading_days),
        cmocka_unit_test(day_or_month_first),
        cmocka_unit_test(given_formats),
        cmocka_unit_test(bad_times),
        cmocka_unit_test(columns_are_recognised_without_a_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
