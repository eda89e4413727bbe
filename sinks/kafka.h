/* A topic as a sink: a message for each row. */
#pragma once

#include "sinks/sinks.h"

tp_sink *tp_kafka_sink_open(const tp_sink_setup *setup, tp_error *err);
