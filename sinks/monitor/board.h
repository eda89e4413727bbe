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
} tp_bar;

/* One line of the screen. */
typedef struct tp_ticker {
    char *name; /* A GRefString, fit for display. */
    unsigned places;
    int64_t minute_s;
    tp_decimal last;
    tp_decimal reference; /* The close of the day before, if it was seen; else the day's open. */
    tp_decimal average;   /* TP_NO_VALUE if unknown. */
    int last_move;        /* Its sign. */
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

typedef struct tp_board tp_board;

tp_board *tp_board_create(void);
void tp_board_destroy(tp_board *board);

/* These go between tp_board_lock and tp_board_unlock. */
void tp_board_lock(tp_board *board);
void tp_board_unlock(tp_board *board);
void tp_board_set_bar(tp_board *board, tp_text stock, const tp_bar *bar);
void tp_board_set_average(tp_board *board, tp_text stock, tp_minute minute, tp_decimal average);
/* Returns the range that it replaces. */
tp_range tp_board_set_range(tp_board *board, tp_text stock, const tp_range *range);
void tp_board_set_tags(tp_board *board, const char *tags);
void tp_board_set_status(tp_board *board, const tp_monitor_status *status);
void tp_board_add_notice(tp_board *board, const char *notice);
void tp_board_end(tp_board *board);

/* These take the lock themselves. */

/* Brings a snapshot up to date, and returns whether it changed. It starts zeroed. */
bool tp_board_copy(tp_board *board, tp_snapshot *snapshot);
void tp_snapshot_clear(tp_snapshot *snapshot);
/* The closes up to a ticker's minute, as tp_point, oldest first. */
GArray *tp_board_history(tp_board *board, const tp_ticker *ticker);
/* Empties the notices, oldest first, into `context`. */
void tp_board_pass_notices(tp_board *board, const tp_context *context);

/* A price as the operators write it. Raises `*places` to the number that it has. */
tp_decimal tp_price_parse(tp_text text, unsigned *places);
TP_INLINE double tp_price_double(tp_decimal price) {
    return (double)price / (double)TP_DECIMAL_ONE;
}
