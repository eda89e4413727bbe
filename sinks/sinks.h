/* Opening the sink that the settings name. */
#pragma once

#include "stream/core/context.h"
#include "stream/core/settings.h"
#include "stream/core/sink.h"

typedef struct tp_sink_setup {
    const tp_output_settings *settings;
    const tp_kafka_settings *kafka;
    tp_context *context;
    bool live;         /* Rows are written as they come, not all or nothing. */
    bool checkpointed; /* `load` will be called. */
    bool lazy;         /* Create nothing before `begin`, and add to what is there. */
    size_t memory_bytes;
    /* Under --group, the run's transactional producer; else NULL. */
    struct tp_producer *producer;
} tp_sink_setup;

tp_sink *tp_sink_open(const tp_sink_setup *setup, tp_error *err);
/* Takes TP_TO_LINES rows. */
tp_sink *tp_stderr_sink_open(tp_context *context);
