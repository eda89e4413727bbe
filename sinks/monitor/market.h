/* What the monitor knows of the market, in bounded memory.
 * Threads: the engine's changes it under its lock; the screen takes copies. */
#pragma once

#include "sinks/monitor.h"

enum { TP_TREND_POINTS = 40, TP_KEPT_NOTICES = 8, TP_CLOCK_CHARS = 8 };

/* A window's start, and what the exchange's clock read then. */
typedef struct tp_minute {
    int64_t unix_s : 48;
    int64_t minute_of_day : 16;
} tp_minute;

typedef struct tp_point {
    tp_minute minute;
    double close;
} tp_point;

typedef struct tp_extreme {
    tp_decimal price;
    char time[TP_CLOCK_CHARS + 1];
} tp_extreme;

typedef struct tp_range {
    int32_t day;     /* TP_NO_DAY if there is none. */
    unsigned places; /* Of its prices. */
    tp_extreme high, low;
} tp_range;

typedef struct tp_bar {
    tp_minute minute;
    int32_t day;
    tp_decimal open, close;
    unsigned places; /* Of its prices. */
    bool is_open;
    tp_decimal average;
} tp_bar;

/* One line of the screen. */
typedef struct tp_ticker {
    char *name; /* A GRefString, fit for display. */
    unsigned places;
    int64_t minute_s;
    tp_decimal last;
    tp_decimal reference; /* The close of the day before, if it was seen; else the day's open. */
    tp_decimal average;
    int last_move; /* Its sign. */
    tp_range range;
    unsigned trend_count;
    double trend[TP_TREND_POINTS];
} tp_ticker;

typedef struct tp_snapshot {
    uint64_t version;
    GArray *tickers; /* Of tp_ticker, in no set order. */
    char *tags;      /* NULL if there are none. */
    char *notice;    /* The newest, or NULL. */
    uint64_t notice_count;
    tp_monitor_status status;
    bool ended;
} tp_snapshot;

typedef struct tp_market tp_market;

tp_market *tp_market_create(void);
void tp_market_destroy(tp_market *market);

/* These go between tp_market_lock and tp_market_unlock. */
void tp_market_lock(tp_market *market);
void tp_market_unlock(tp_market *market);
void tp_market_set_bar(tp_market *market, tp_text stock, const tp_bar *bar);
/* Returns the range that it replaces. */
tp_range tp_market_set_range(tp_market *market, tp_text stock, const tp_range *range);
void tp_market_set_tags(tp_market *market, const char *tags);
void tp_market_set_status(tp_market *market, const tp_monitor_status *status);
void tp_market_add_notice(tp_market *market, const char *notice);
void tp_market_end(tp_market *market);

/* These take the lock themselves. */

/* Brings a snapshot up to date, and returns whether it changed. It starts zeroed. */
bool tp_market_copy(tp_market *market, tp_snapshot *snapshot);
void tp_snapshot_clear(tp_snapshot *snapshot);
/* The closes up to a ticker's minute, as tp_point, oldest first. */
GArray *tp_market_history(tp_market *market, const tp_ticker *ticker);
/* Empties the notices, oldest first, into `context`. */
void tp_market_pass_notices(tp_market *market, const tp_context *context);

/* A price as the operators write it. Raises `*places` to the number that it has. */
tp_decimal tp_price_parse(tp_text text, unsigned *places);
TP_INLINE double tp_price_double(tp_decimal price) {
    return (double)price / (double)TP_DECIMAL_ONE;
}
