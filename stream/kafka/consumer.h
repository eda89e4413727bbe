/* Topics as a source, without a consumer group. */
#pragma once

#include "stream/core/context.h"
#include "stream/core/source.h"

/* `url` is kafka://HOST:PORT[,...]/TOPIC[,...]. `offset_ns` is the time that --offset names, if it
 * names one. */
tp_source *tp_consumer_open(const char *url, const tp_kafka_settings *settings, bool live,
                            int64_t offset_ns, const tp_context *context, tp_error *err);
