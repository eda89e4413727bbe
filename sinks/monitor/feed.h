/* The rows of the operators, as the monitor reads them. */
#pragma once

#include "sinks/monitor/market.h"

/* Every column that some feed is read by. */
typedef enum tp_field {
    TP_FIELD_STOCK,
    TP_FIELD_STATUS,
    TP_FIELD_START,
    TP_FIELD_END,
    TP_FIELD_AVG,
    TP_FIELD_TICKS,
    TP_FIELD_OPEN,
    TP_FIELD_CLOSE,
    TP_FIELD_HIGH,
    TP_FIELD_HIGH_TIME,
    TP_FIELD_LOW,
    TP_FIELD_LOW_TIME,
    TP_FIELD_RANK,
    TP_FIELD_TAG,
    TP_FIELD_FREQ,
    TP_FIELD_LINE, /* Of the rejects. */
    TP_FIELD_COUNT
} tp_field;

typedef struct tp_feed_row {
    tp_text fields[TP_FIELD_COUNT]; /* Empty where the feed has none. */
    int32_t day;
    tp_minute minute; /* Of TP_FIELD_START. */
} tp_feed_row;

typedef struct tp_feed_reader {
    tp_market *market; /* Locked during `take`. */
    void (*take)(void *state, tp_feed feed, const tp_feed_row *row);
    bool (*flush)(void *state, tp_error *err);
    void *state;
} tp_feed_reader;

tp_sink *tp_feed_sink_open(tp_feed feed, const tp_feed_reader *reader);

tp_bar tp_feed_bar(const tp_feed_row *row);
tp_range tp_feed_range(const tp_feed_row *row);
