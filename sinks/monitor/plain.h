/* The monitor for a pipe or a scrolling terminal. */
#pragma once

#include "sinks/monitor/feed.h"

typedef struct tp_plain tp_plain;

tp_plain *tp_plain_open(tp_market *market, tp_context *context, tp_error *err);
void tp_plain_close(tp_plain *plain); /* Accepts NULL. */
tp_feed_reader tp_plain_reader(tp_plain *plain);
