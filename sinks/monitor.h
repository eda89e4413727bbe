/* The console monitor: sinks for the ordinary live operators, which share one market of stocks.
 * Threads: the engine's, but for tp_monitor_notify. The screen is drawn on a thread of its own. */
#pragma once

#include "sinks/sinks.h"
#include "stream/core/batch.h"
#include "stream/core/calendar.h"

typedef struct tp_monitor tp_monitor;

/* What each of the monitor's sinks takes. */
typedef enum tp_feed {
    TP_FEED_MINUTES, /* Those of `avg`; for the screen, with their open and close. */
    TP_FEED_HIGHLOW,
    TP_FEED_TAGS,
    TP_FEED_REJECTS,
} tp_feed;

/* Takes over the terminal on stdout. Quitting requests a stop. */
tp_monitor *tp_monitor_open_screen(tp_context *context, const char *title, tp_error *err);
/* Writes a line to stdout for each minute of TP_FEED_MINUTES, and each new high or low. */
tp_monitor *tp_monitor_open_plain(tp_context *context, tp_error *err);
/* Gives the terminal back, and passes the last notices on to `context`. Accepts NULL. */
void tp_monitor_close(tp_monitor *monitor, const tp_context *context);

/* Once the monitor is closed, it may only be destroyed. */
tp_sink *tp_monitor_sink(tp_monitor *monitor, tp_feed feed);

typedef struct tp_monitor_status {
    char clock[TP_TIME_CHARS + 1]; /* Empty if unknown. */
    int64_t lag;
    bool lag_in_bytes;
    tp_ledger ledger;
} tp_monitor_status;

void tp_monitor_report(tp_monitor *monitor, const tp_monitor_status *status);
/* A tp_context's `notify`. */
void tp_monitor_notify(void *monitor, const char *message);
/* The input has ended: leaves the screen up until the user quits. */
void tp_monitor_linger(tp_monitor *monitor);
