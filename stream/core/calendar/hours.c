/* Reading --sessions. */
#include "stream/core/calendar/parts.h"
#include "stream/core/civil.h"

static bool take_colon(tp_text *rest) {
    return tp_take_char(rest, ':') || tp_take_word(rest, "：");
}

/* 9:30, 09:30:15 or 0930. */
static bool take_clock(tp_text *rest, int64_t *clock_ns) {
    int hour = 0, minute = 0, second = 0;
    tp_take_spaces(rest);
    if (tp_take_number(rest, 4, 4, &hour)) {
        minute = hour % 100;
        hour /= 100;
    } else if (!tp_take_number(rest, 1, 2, &hour) || !take_colon(rest) ||
               !tp_take_number(rest, 2, 2, &minute) ||
               (take_colon(rest) && !tp_take_number(rest, 2, 2, &second))) {
        return false;
    }
    tp_take_spaces(rest);
    *clock_ns = hour * TP_HOUR + minute * TP_MINUTE + second * TP_SECOND;
    return minute < 60 && second < 60 && *clock_ns <= TP_DAY;
}

static bool take_hours(tp_text *rest, tp_hours *hours) {
    return take_clock(rest, &hours->start_ns) && hours->start_ns < TP_DAY &&
           (tp_take_char(rest, '-') || tp_take_char(rest, '~') || tp_take_word(rest, "–")) &&
           take_clock(rest, &hours->end_ns);
}

static bool read_list(tp_text rest, GArray *list, tp_error *err) {
    do {
        const tp_text from = rest;
        tp_hours hours = {0};
        if (!take_hours(&rest, &hours))
            return tp_refuse(err, "cannot read %s; write hours as 09:30-11:30,13:00-15:00",
                             tp_quote(from).text);
        if (hours.end_ns == hours.start_ns)
            return tp_refuse(err,
                             "%s ends when it starts; write a whole day as 00:00-24:00 or "
                             "17:00-24:00,00:00-17:00",
                             tp_quote((tp_text){from.data, from.size - rest.size}).text);
        if (hours.end_ns < hours.start_ns) hours.end_ns += TP_DAY;
        g_array_append_val(list, hours);
        (void)(tp_take_char(&rest, ',') || tp_take_char(&rest, ';') || tp_take_word(&rest, "，"));
    } while (rest.size > 0);
    return true;
}

static void mark_nights(tp_hours *hours, size_t count) {
    size_t earliest = 0;
    for (size_t i = 1; i < count; i++)
        if (hours[i].start_ns < hours[earliest].start_ns) earliest = i;
    for (size_t i = 0; i < earliest; i++) hours[i].night = true;
}

static int compare_starts(const void *a, const void *b) {
    const int64_t first_ns = ((const tp_hours *)a)->start_ns;
    const int64_t second_ns = ((const tp_hours *)b)->start_ns;
    return (first_ns > second_ns) - (first_ns < second_ns);
}

static char *spell(const tp_hours *hours) {
    const int start = (int)(hours->start_ns / TP_MINUTE);
    const int end = (int)((hours->end_ns - (hours->end_ns > TP_DAY) * TP_DAY) / TP_MINUTE);
    return g_strdup_printf("%02d:%02d-%02d:%02d", start / 60, start % 60, end / 60, end % 60);
}

static bool check_neighbours(const tp_hours *hours, size_t count, tp_error *err) {
    for (size_t i = 0; i < count; i++) {
        const bool last = i + 1 == count;
        const tp_hours *next = &hours[last ? 0 : i + 1];
        g_autofree char *one = spell(&hours[i]);
        g_autofree char *other = spell(next);
        if (hours[i].end_ns > next->start_ns + last * TP_DAY)
            return tp_refuse(err, "%s and %s overlap", one, other);
        if (!last && hours[i].night && !next->night)
            return tp_refuse(err,
                             "%s is out of order: listed first, it belongs to the next "
                             "trading day, yet %s follows it on the same day",
                             one, other);
    }
    return true;
}

GArray *tp_hours_parse(const char *sessions, tp_error *err) {
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(tp_hours));
    if (read_list(tp_text_trim(tp_text_of(sessions)), list, err)) {
        tp_hours *hours = &g_array_index(list, tp_hours, 0);
        mark_nights(hours, list->len);
        g_array_sort(list, compare_starts);
        if (check_neighbours(hours, list->len, err)) return g_steal_pointer(&list);
    }
    tp_error_prefix(err, "--sessions: ");
    return NULL;
}
