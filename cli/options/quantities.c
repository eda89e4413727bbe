#include "cli/options/quantities.h"

#include <inttypes.h>
#include <math.h>

#define LONGEST_NS (36500 * TP_DAY)

static const struct {
    const char *name;
    int64_t ns;
} time_units[] = {{"d", TP_DAY},    {"h", TP_HOUR},         {"m", TP_MINUTE},
                  {"s", TP_SECOND}, {"ms", TP_MILLISECOND}, {"us", TP_MICROSECOND},
                  {"ns", 1}};

/* `digits` / `divisor`, exactly. */
typedef struct amount {
    __int128 digits, divisor;
} amount;

/* Reads a number such as 15 or 1.5, and returns what follows it; NULL if there is none. */
static const char *read_amount(const char *text, amount *number) {
    enum { MOST_DIGITS = 19 };
    *number = (amount){0, 1};
    int count = 0;
    for (bool in_fraction = false;; text++) {
        if (*text == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!g_ascii_isdigit(*text)) return count > 0 ? text : NULL;
        if (++count > MOST_DIGITS) return NULL;
        number->digits = number->digits * 10 + (*text - '0');
        if (in_fraction) number->divisor *= 10;
    }
}

static bool refuse(const char *text, const char *wanted, tp_error *err) {
    return tp_refuse(err, "%s is not %s", tp_quote(tp_text_of(text)).text, wanted);
}

bool tp_count_parse(const char *text, uint64_t most, uint64_t *count, tp_error *err) {
    if (g_ascii_string_to_unsigned(text, 10, 1, most, count, NULL)) return true;
    g_autofree char *wanted = g_strdup_printf("a whole number from 1 to %" PRIu64, most);
    return refuse(text, wanted, err);
}

bool tp_size_parse(const char *text, uint64_t *bytes, tp_error *err) {
    static const char prefixes[] = "KMGT";
    amount number;
    const char *unit = read_amount(text, &number);
    const char *prefix = unit && *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;
    if (prefix != NULL && (unit[1] == '\0' || g_ascii_strcasecmp(unit + 1, "B") == 0 ||
                           g_ascii_strcasecmp(unit + 1, "iB") == 0)) {
        const __int128 size = (number.digits << (10 * (prefix - prefixes + 1))) / number.divisor;
        *bytes = (uint64_t)size;
        if (size >= 1024 && size <= (__int128)1 << 50) return true;
    }
    return refuse(text, "a size such as 64M or 2G", err);
}

/* Reads one number and its unit, adds it to `total_ns` and returns the rest; NULL if it is bad. */
static const char *add_duration_part(const char *text, __int128 *total_ns) {
    amount number;
    const char *unit = read_amount(text, &number);
    if (unit == NULL) return NULL;
    const tp_text name = {unit, strcspn(unit, "0123456789")};
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        const __int128 scaled = number.digits * time_units[i].ns;
        if (!tp_text_is(name, time_units[i].name) || scaled % number.divisor != 0) continue;
        *total_ns += scaled / number.divisor;
        return unit + name.size;
    }
    return NULL;
}

bool tp_duration_parse(const char *text, int64_t *duration_ns, tp_error *err) {
    __int128 total_ns = 0;
    const char *rest = strcmp(text, "0") == 0 ? "" : add_duration_part(text, &total_ns);
    while (rest != NULL && *rest != '\0' && total_ns <= LONGEST_NS)
        rest = add_duration_part(rest, &total_ns);
    if (rest == NULL) return refuse(text, "a duration such as 250ms, 5s, 1m, 4h or 1d", err);
    if (total_ns > LONGEST_NS) return refuse(text, "within the limit of 36500d", err);
    *duration_ns = (int64_t)total_ns;
    return true;
}

bool tp_speed_parse(const char *text, double *speed, tp_error *err) {
    char *end = NULL;
    *speed = strcmp(text, "max") == 0 ? INFINITY : g_ascii_strtod(text, &end);
    if (end == NULL || (*end == '\0' && isfinite(*speed) && *speed > 0)) return true;
    return refuse(text, "a number above 0, or max", err);
}

void tp_duration_describe(int64_t duration_ns, GString *out) {
    size_t unit = 0;
    while (duration_ns % time_units[unit].ns != 0) unit++;
    g_string_append_printf(out, "%" PRId64 "%s", duration_ns / time_units[unit].ns,
                           time_units[unit].name);
}
