/* Topics as a source, without a consumer group. Each partition is a track. */
#pragma once

#include "stream/core/calendar.h"
#include "stream/core/source.h"
#include "stream/kafka/cluster.h"

typedef struct tp_consumer_setup {
    const char *url; /* kafka://HOST:PORT[,...]/TOPIC[,...] */
    const tp_kafka_settings *settings;
    const tp_context *context;
    bool live;
    int64_t offset_ns; /* The time that --offset names, if it names one. */
    /* If set, and --offset is not, starts on the day of the newest message by this calendar. */
    const tp_calendar *latest_day;
} tp_consumer_setup;

tp_source *tp_consumer_open(const tp_consumer_setup *setup, tp_error *err);
