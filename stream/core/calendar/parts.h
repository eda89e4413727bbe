/* What a calendar is made of. */
#pragma once

#include "stream/core/calendar.h"

typedef struct tp_zone tp_zone;
tp_zone *tp_zone_create(const char *name, tp_error *err);
void tp_zone_destroy(tp_zone *zone);
tp_zone_span tp_zone_span_at(tp_zone *zone, int64_t time_ns);
bool tp_zone_is_utc(const tp_zone *zone);

/* One session on the exchange's clock, from the midnight before it starts. */
typedef struct tp_hours {
    int64_t start_ns, end_ns;
    bool night; /* It belongs to the next trading day. */
} tp_hours;

/* An array of tp_hours, by start. */
GArray *tp_hours_parse(const char *sessions, tp_error *err);
/* A set of days, as GINT_TO_POINTER. */
GHashTable *tp_holidays_parse(tp_text text, const char *name, tp_error *err);

/* Each part is NULL if it was not given. */
struct tp_calendar {
    tp_zone *zone;
    GArray *hours;
    GHashTable *holidays;
};
