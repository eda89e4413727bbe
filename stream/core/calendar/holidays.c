/* Reading --holidays: on each line, dates or ranges of dates, and then perhaps a name. */
#include "stream/core/calendar/parts.h"
#include "stream/core/civil.h"

static bool take_separators(tp_text *rest) {
    const size_t before = rest->size;
    while (tp_take_spaces(rest) || tp_take_char(rest, ',') || tp_take_char(rest, ';') ||
           tp_take_char(rest, '"') || tp_take_word(rest, "，"))
        continue;
    return rest->size < before;
}

static bool take_day(tp_text *rest, int32_t *day) {
    tp_text text = *rest;
    tp_date date;
    if (!tp_take_date(&text, &date) || (*day = tp_date_to_day(date)) == TP_NO_DAY) return false;
    (void)(tp_take_word(&text, " 00:00:00") || tp_take_word(&text, "T00:00:00"));
    *rest = text;
    return true;
}

static bool take_range_end(tp_text *rest, int32_t *last) {
    tp_text text = *rest;
    tp_take_spaces(&text);
    if (!tp_take_word(&text, "..") && !tp_take_char(&text, '-') && !tp_take_char(&text, '~') &&
        !tp_take_word(&text, "–") && !tp_take_word(&text, "to"))
        return false;
    tp_take_spaces(&text);
    if (!take_day(&text, last)) return false;
    *rest = text;
    return true;
}

/* A name holds nothing that could be a date which we would miss: "Day 2" is one, "- 10/7" is not.
 */
static bool is_name(tp_text text) {
    bool worded = false;
    for (; text.size > 0; text.data++, text.size--) {
        tp_text rest = text;
        tp_date date;
        if (g_ascii_isdigit(*text.data) && (!worded || tp_take_date(&rest, &date))) return false;
        worded |= g_ascii_isalpha(*text.data) || (uint8_t)*text.data >= 0xE3;
    }
    return true;
}

static bool is_header(tp_text line) {
    return (tp_take_word(&line, "date") || tp_take_word(&line, "holiday") ||
            tp_take_word(&line, "日期")) &&
           is_name(line);
}

static bool read_line(tp_text line, GHashTable *days) {
    const char *comment = memchr(line.data, '#', line.size);
    if (comment != NULL) line.size = (size_t)(comment - line.data);
    line = tp_text_trim(line);
    take_separators(&line);
    if (line.size == 0 || (g_hash_table_size(days) == 0 && is_header(line))) return true;
    bool dated = false, parted = true;
    for (int32_t first = 0; parted && take_day(&line, &first); dated = true) {
        int32_t last = first;
        if (take_range_end(&line, &last) && (last < first || last - first > 366)) return false;
        for (int32_t day = first; day <= last; day++) g_hash_table_add(days, GINT_TO_POINTER(day));
        parted = take_separators(&line) || tp_take_char(&line, ':');
    }
    return dated && (line.size == 0 || (parted && is_name(line)));
}

GHashTable *tp_holidays_parse(tp_text text, const char *name, tp_error *err) {
    g_autoptr(GHashTable) days = g_hash_table_new(NULL, NULL);
    tp_take_word(&text, "\xEF\xBB\xBF");
    for (size_t number = 1; text.size > 0; number++) {
        tp_text line = {text.data, 0};
        while (line.size < text.size && line.data[line.size] != '\n' &&
               line.data[line.size] != '\r')
            line.size++;
        text = (tp_text){text.data + line.size, text.size - line.size};
        tp_take_char(&text, '\r');
        tp_take_char(&text, '\n');
        if (read_line(line, days)) continue;
        tp_fail(err,
                "%s:%zu: %s is not a date; --holidays takes lines such as 2024-10-01 or "
                "2024-10-01..2024-10-07",
                name, number, tp_quote(line).text);
        return NULL;
    }
    return g_steal_pointer(&days);
}
