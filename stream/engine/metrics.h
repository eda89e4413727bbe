/* --metrics: a run's latest report as Prometheus text, served over HTTP by a thread of its own. */
#pragma once

#include "stream/engine/engine.h"

typedef struct tp_metrics tp_metrics;

/* `address` is [HOST:]PORT, on 127.0.0.1 by default; an IPv6 host is in brackets. */
tp_metrics *tp_metrics_open(const char *address, tp_error *err);
void tp_metrics_close(tp_metrics *metrics); /* Accepts NULL. */
/* For the run's `observers`. */
tp_observer tp_metrics_observer(tp_metrics *metrics);
