/* --time-format, by strptime. */
#include "stream/decode/times/reading.h"

#include <time.h>

#define CLOCK_LETTERS "HIklMSTRrXc"
enum { UNSET = -9999, MOST_CHARS = 160 };

/* The first directive whose letter is one of `letters`, or NULL. */
static const char *find_directive(const char *pattern, const char *letters) {
    for (const char *at = strchr(pattern, '%'); at != NULL; at = strchr(at + 1, '%')) {
        const char *letter = at + 1 + strspn(at + 1, "-_0^EO");
        if (*letter == '\0') break;
        if (strchr(letters, *letter) != NULL) return at;
        at = letter;
    }
    return NULL;
}

static void cut(char *text, size_t at, size_t size) {
    memmove(text + at, text + at + size, strlen(text + at + size) + 1);
}

static void lift_fraction(tp_time_pattern *pattern) {
    char *text = pattern->text;
    const char *fraction = find_directive(text, "f"), *seconds = find_directive(text, "ST");
    if (fraction != NULL && fraction > text) {
        pattern->bare_fraction = fraction[-1] != '.' && fraction[-1] != ',';
        pattern->fraction_at = (uint8_t)(fraction - text - !pattern->bare_fraction);
        cut(text, pattern->fraction_at, 2 + !pattern->bare_fraction);
    } else if (seconds != NULL && g_ascii_isalpha(seconds[1]) && seconds[2] != '.' &&
               seconds[2] != ',') {
        pattern->fraction_at = (uint8_t)(seconds + 2 - text);
    }
}

static void compile(const char *format, size_t size, tp_time_pattern *pattern) {
    *pattern = (tp_time_pattern){0};
    memcpy(pattern->text, format, size);
    if (size >= 2 && find_directive(pattern->text, "zZ") == pattern->text + size - 2)
        pattern->text[size - 2] = '\0';
    lift_fraction(pattern);
    pattern->has_date = find_directive(pattern->text, "YyFDxcmbBhdej") != NULL;
    pattern->has_clock = find_directive(pattern->text, CLOCK_LETTERS) != NULL;
}

static int64_t unit_ns(const char *format) {
    if (strcmp(format, "s") == 0 || strcmp(format, "%s") == 0) return TP_SECOND;
    if (strcmp(format, "ms") == 0) return TP_MILLISECOND;
    if (strcmp(format, "us") == 0) return TP_MICROSECOND;
    return strcmp(format, "ns") == 0;
}

static tp_clock_digits digits_of(const tp_time_pattern *clock) {
    if (strcmp(clock->text, "%H%M") == 0) return TP_HHMM;
    if (strcmp(clock->text, "%H%M%S") != 0) return TP_WHOLE_STAMPS;
    return clock->bare_fraction ? TP_HHMMSS_CENTIS : TP_HHMMSS;
}

void tp_time_format_split(const char *format, tp_time_format_parts *parts) {
    *parts = (tp_time_format_parts){.unit_ns = unit_ns(format)};
    const size_t size = strlen(format);
    if (parts->unit_ns != 0) return;
    if (size < TP_PATTERN_CHARS) compile(format, size, &parts->whole);
    /* strptime would read %s in this machine's zone, and pass over %Z. */
    parts->unusable = (!parts->whole.has_date && !parts->whole.has_clock) ||
                      find_directive(parts->whole.text, "sZfNLQq") != NULL;
    if (parts->unusable) return;
    const char *clock = find_directive(format, CLOCK_LETTERS "p");
    size_t date_size = clock != NULL ? (size_t)(clock - format) : size;
    compile(format + date_size, size - date_size, &parts->clock);
    while (date_size > 1 && strchr(" T_-,", format[date_size - 1]) != NULL) date_size--;
    compile(format, date_size, &parts->date);
    parts->digits = digits_of(&parts->clock);
}

/* Takes the fraction out of `copy`. Returns its bytes, or -1 if the text does not fit. */
static int cut_fraction(const tp_time_pattern *pattern, char *copy, int64_t *nanos) {
    if (pattern->fraction_at == 0) return 0;
    char before[TP_PATTERN_CHARS];
    g_strlcpy(before, pattern->text, pattern->fraction_at + 1U);
    const char *start = strptime(copy, before, &(struct tm){0});
    if (start == NULL) return -1;
    tp_text rest = tp_text_of(start);
    if (!pattern->bare_fraction && !tp_take_decimal_mark(&rest)) return 0;
    *nanos = tp_take_fraction(&rest);
    const int size = (int)(rest.data - start);
    cut(copy, (size_t)(start - copy), (size_t)size);
    return size > 0 ? size : -1;
}

/* Finds a clock that the pattern spells as 09:30:00 with no colon before it. */
static tp_clock_text locate_clock(const tp_time_pattern *pattern, tp_text text, int fraction) {
    const tp_clock_text irregular = {.kind = TP_CLOCK_IRREGULAR};
    const char *spelled = strstr(pattern->text, "%H:%M:%S");
    const char *colon = memchr(text.data, ':', text.size);
    if (spelled == NULL || strchr(pattern->text, ':') != spelled + 2 || colon == NULL ||
        colon < text.data + 2 || pattern->bare_fraction ||
        pattern->text + pattern->fraction_at != spelled + 8)
        return irregular;
    return (tp_clock_text){.kind = TP_CLOCK_COLONS,
                           .start = colon - 2,
                           .whole = 8,
                           .fraction = (uint8_t)fraction,
                           .marked = fraction > 0,
                           .has_seconds = true};
}

static tp_time_fault set_date(const struct tm *fields, tp_reading *reading) {
    if (fields->tm_year == UNSET || fields->tm_mon == UNSET || fields->tm_mday == UNSET)
        return TP_TIME_PATTERN_UNUSABLE;
    return tp_set_date(reading,
                       (tp_date){fields->tm_year + 1900, fields->tm_mon + 1, fields->tm_mday});
}

tp_time_fault tp_read_pattern(const tp_time_pattern *pattern, tp_text text, tp_reading *reading) {
    char copy[MOST_CHARS];
    if (text.size >= sizeof copy) return TP_TIME_PATTERN_DIFFERS;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    int64_t nanos = 0;
    const int fraction = cut_fraction(pattern, copy, &nanos);
    struct tm fields = {
        .tm_year = UNSET, .tm_mon = UNSET, .tm_mday = UNSET, .tm_hour = UNSET, .tm_gmtoff = UNSET};
    const char *end = fraction < 0 ? NULL : strptime(copy, pattern->text, &fields);
    if (end == NULL || end == copy) return TP_TIME_PATTERN_DIFFERS;
    const size_t used = (size_t)(end - copy + fraction);
    const tp_text rest = {text.data + used, text.size - used};
    if (fields.tm_gmtoff != UNSET) {
        reading->zoned = true;
        reading->offset_ns = fields.tm_gmtoff * TP_SECOND;
    }
    tp_time_fault fault = pattern->has_date ? set_date(&fields, reading) : TP_TIME_READ;
    if (fault != TP_TIME_READ) return fault;
    if (!pattern->has_clock) {
        fault = tp_read_after_date(rest, reading);
    } else {
        if (fields.tm_hour == UNSET) return TP_TIME_PATTERN_UNUSABLE;
        reading->clock = locate_clock(pattern, text, fraction);
        fault = tp_set_clock(reading, fields.tm_hour, fields.tm_min, fields.tm_sec, nanos);
        if (fault == TP_TIME_READ) fault = tp_read_zone(rest, reading);
    }
    return fault == TP_TIME_UNKNOWN ? TP_TIME_PATTERN_DIFFERS : fault;
}
