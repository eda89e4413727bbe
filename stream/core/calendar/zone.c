/* GTimeZone searches its transitions one by one and does not list them. So the spans of each era
 * of about a year are found by bisection when first asked for, and kept. */
#include "stream/core/calendar/parts.h"

enum { ERA_BITS = 55, ERAS = 1 << (64 - ERA_BITS), MODERN_ERA = 20 /* Starts in 1992. */ };
#define LAST_SECOND (INT64_MAX / TP_SECOND)

struct tp_zone {
    GTimeZone *rules, *modern_rules; /* The latter hold from MODERN_ERA on. */
    bool utc;
    tp_zone_span *eras[ERAS]; /* Each is set once, atomically. */
};

static char *tzdata_path(const char *name) {
    const char *folder = g_getenv("TZDIR");
    return g_build_filename(folder != NULL ? folder : "/usr/share/zoneinfo", name, NULL);
}

/* GLib also takes paths and POSIX rules, in which UTC+8 lies west of Greenwich. */
static bool is_offset_or_listed(const char *name) {
    if (name[0] == '+' || name[0] == '-' || strcmp(name, "UTC") == 0) return true;
    g_autofree char *path = tzdata_path(name);
    return g_ascii_isupper(name[0]) && strchr(name, '.') == NULL &&
           g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* The listed zone whose city is most like that of `name`, or NULL. */
static char *nearest_zone(const char *name) {
    g_autofree char *path = tzdata_path("zone.tab");
    g_autofree char *table = NULL;
    if (!g_file_get_contents(path, &table, NULL, NULL)) return NULL;
    g_auto(GStrv) words = g_strsplit_set(table, "\t\n", -1);
    g_autoptr(GPtrArray) zones = g_ptr_array_new();
    g_autoptr(GArray) cities = g_array_new(false, false, sizeof(tp_text));
    for (char **word = words; *word != NULL; word++) {
        if (strchr(*word, '/') == NULL || strchr(*word, ' ') != NULL) continue;
        const tp_text city = tp_text_of(strrchr(*word, '/') + 1);
        g_ptr_array_add(zones, *word);
        g_array_append_val(cities, city);
    }
    g_autofree char *typed = g_path_get_basename(name);
    const int nearest =
        tp_nearest_name(&g_array_index(cities, tp_text, 0), cities->len, tp_text_of(typed));
    return nearest < 0 ? NULL : g_strdup(zones->pdata[nearest]);
}

tp_zone *tp_zone_create(const char *name, tp_error *err) {
    if (g_ascii_strcasecmp(name, "UTC") == 0 || strcmp(name, "Z") == 0) name = "UTC";
    GTimeZone *rules = is_offset_or_listed(name) ? g_time_zone_new_identifier(name) : NULL;
    if (rules == NULL) {
        g_autofree char *nearest = nearest_zone(name);
        tp_refuse(err,
                  "--tz: unknown time zone %s; give a name such as %s, or an offset such as "
                  "+08:00",
                  tp_quote(tp_text_of(name)).text, nearest != NULL ? nearest : "America/New_York");
        return NULL;
    }
    tp_zone *zone = g_new0(tp_zone, 1);
    zone->rules = rules;
    /* Past the listed transitions, GLib misreads Ireland's rule, which has winter as the saving
     * time. Its clocks agree with London's. */
    const bool irish = strcmp(name, "Europe/Dublin") == 0 || strcmp(name, "Eire") == 0;
    zone->modern_rules = irish ? g_time_zone_new_identifier("Europe/London") : NULL;
    if (zone->modern_rules == NULL) zone->modern_rules = g_time_zone_ref(rules);
    zone->utc = strcmp(g_time_zone_get_abbreviation(rules, 0), "UTC") == 0;
    return zone;
}

void tp_zone_destroy(tp_zone *zone) {
    for (size_t era = 0; era < ERAS; era++) g_free(zone->eras[era]);
    g_time_zone_unref(zone->rules);
    g_time_zone_unref(zone->modern_rules);
    g_free(zone);
}

bool tp_zone_is_utc(const tp_zone *zone) { return zone->utc; }

static int interval_at(GTimeZone *rules, int64_t second) {
    return g_time_zone_find_interval(rules, G_TIME_TYPE_UNIVERSAL, second);
}

/* When `interval` starts, or the end of the range of times that it lies beyond. */
static int64_t interval_start_ns(GTimeZone *rules, int interval) {
    int64_t before = -LAST_SECOND, within = LAST_SECOND;
    if (interval_at(rules, before) >= interval) return INT64_MIN;
    if (interval_at(rules, within) < interval) return TP_NEVER;
    while (within - before > 1) {
        const int64_t middle = before + (within - before) / 2;
        *(interval_at(rules, middle) < interval ? &before : &within) = middle;
    }
    return within * TP_SECOND;
}

static tp_zone_span *find_spans(GTimeZone *rules, int64_t era_start_ns) {
    const int64_t era_last_ns = era_start_ns + ((INT64_C(1) << ERA_BITS) - 1);
    GArray *spans = g_array_new(false, false, sizeof(tp_zone_span));
    int interval = interval_at(rules, tp_floor_divide(era_start_ns, TP_SECOND));
    tp_zone_span span = {.until_ns = interval_start_ns(rules, interval)};
    do {
        span.from_ns = span.until_ns;
        span.offset_ns = g_time_zone_get_offset(rules, interval) * TP_SECOND;
        span.until_ns = interval_start_ns(rules, ++interval);
        g_array_append_val(spans, span);
    } while (span.until_ns <= era_last_ns && span.until_ns != TP_NEVER);
    return (tp_zone_span *)g_array_free(spans, false);
}

tp_zone_span tp_zone_span_at(tp_zone *zone, int64_t time_ns) {
    const int64_t era = time_ns >> ERA_BITS;
    tp_zone_span **slot = &zone->eras[era + ERAS / 2];
    if (g_atomic_pointer_get(slot) == NULL) {
        GTimeZone *rules = era < MODERN_ERA ? zone->rules : zone->modern_rules;
        tp_zone_span *found = find_spans(rules, era * (INT64_C(1) << ERA_BITS));
        if (!g_atomic_pointer_compare_and_exchange(slot, NULL, found)) g_free(found);
    }
    const tp_zone_span *span = g_atomic_pointer_get(slot);
    while (span->until_ns <= time_ns && span->until_ns != TP_NEVER) span++;
    return *span;
}
