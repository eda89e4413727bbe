#include "operators/rows/result_shape.h"

#include "stream/core/civil.h"

/* The last, as `tiers` puts its own columns after those of its input. */
static int find_last(const tp_columns *columns, const char *name) {
    int at = (int)columns->count - 1;
    while (at >= 0 && !tp_text_is(columns->names[at], name)) at--;
    return at;
}

/* A ranking's group goes by its own name, which may be any. */
static int find_group(const tp_columns *columns) {
    static const char *const own[] = {"window_start", "window_end", "rank",
                                      "tag",          "freq",       "status"};
    for (int at = 0; at < (int)columns->count; at++) {
        bool known = false;
        for (size_t i = 0; i < G_N_ELEMENTS(own); i++) known |= find_last(columns, own[i]) == at;
        if (!known) return at;
    }
    return -1;
}

bool tp_result_shape_find(const tp_columns *columns, tp_result_shape *shape, tp_error *err) {
    const int status = find_last(columns, "status"), rank = find_last(columns, "rank");
    const int start = find_last(columns, "window_start"), end = find_last(columns, "window_end");
    const int stock = find_last(columns, "stockid"), date = find_last(columns, "date");
    const bool windowed = start >= 0 && end >= 0;
    if (status < 0)
        return tp_fail(err, "--latest reads the results of a live run with their header, but there "
                            "is no `status` column; finite results need no --latest");
    if (rank >= 0 && find_last(columns, "tier") == rank + 1)
        *shape = (tp_result_shape){TP_RESULT_ONCE, status, -1, -1, -1, -1, -1};
    else if (windowed && rank >= 0)
        *shape = (tp_result_shape){TP_RESULT_RANKING, status, find_group(columns), start, end, rank,
                                   .ticks = -1};
    else if (windowed && stock >= 0)
        *shape = (tp_result_shape){
            TP_RESULT_OF_STOCK, status, stock, start, end, .rank = -1, find_last(columns, "ticks")};
    else if (date >= 0 && stock >= 0)
        *shape = (tp_result_shape){TP_RESULT_OF_STOCK, status, stock, date, date, -1, -1};
    else
        return tp_fail(err, "--latest reads the results of a live run, but these rows have neither "
                            "`stockid` with `window_start` and `window_end` or `date`, nor `rank`");
    return true;
}

/* HH:MM or HH:MM:SS. */
static bool take_clock(tp_text *rest, int64_t *time_ns) {
    int hours, minutes, seconds = 0;
    if (!tp_take_number(rest, 2, 2, &hours) || !tp_take_char(rest, ':') ||
        !tp_take_number(rest, 2, 2, &minutes) ||
        (tp_take_char(rest, ':') && !tp_take_number(rest, 2, 2, &seconds)))
        return false;
    *time_ns = hours * TP_HOUR + minutes * TP_MINUTE + seconds * TP_SECOND;
    return true;
}

static int64_t take_fraction_ns(tp_text *rest) {
    if (!tp_take_char(rest, '.')) return 0;
    const size_t digits = MIN(tp_count_digits(*rest), 9);
    int64_t fraction_ns = (int64_t)tp_take_digits(rest, digits);
    for (size_t place = digits; place < 9; place++) fraction_ns *= 10;
    return fraction_ns;
}

static bool parse_edge(tp_text rest, int64_t *time_ns) {
    tp_date date;
    if (!tp_take_date(&rest, &date)) return false;
    /* A window's edge may lie just outside the years that a tick can have. */
    if (!g_date_valid_dmy((GDateDay)date.day, (GDateMonth)date.month, (GDateYear)date.year) ||
        date.year < 1700 || date.year > 2250)
        return false;
    GDate day = {0}, epoch = {0};
    g_date_set_dmy(&day, (GDateDay)date.day, (GDateMonth)date.month, (GDateYear)date.year);
    g_date_set_dmy(&epoch, 1, G_DATE_JANUARY, 1970);
    *time_ns = g_date_days_between(&epoch, &day) * TP_DAY;
    if (rest.size == 0) return true;

    int64_t clock_ns, offset_ns = 0;
    if (!tp_take_char(&rest, 'T') || !take_clock(&rest, &clock_ns)) return false;
    clock_ns += take_fraction_ns(&rest);
    const int sign = tp_take_char(&rest, '+') ? 1 : tp_take_char(&rest, '-') ? -1 : 0;
    if (sign != 0 && !take_clock(&rest, &offset_ns)) return false;
    if (sign == 0) tp_take_char(&rest, 'Z');
    *time_ns += clock_ns - sign * offset_ns;
    return rest.size == 0;
}

bool tp_edge_read(tp_edge_reader *reader, tp_text text, int64_t *time_ns) {
    if (text.size == 0 || text.size > sizeof reader->text) return false;
    if (tp_text_equal(text, (tp_text){reader->text, reader->size})) {
        *time_ns = reader->time_ns;
        return true;
    }
    if (!parse_edge(text, time_ns)) return false;
    memcpy(reader->text, text.data, text.size);
    reader->size = text.size;
    reader->time_ns = *time_ns;
    return true;
}
