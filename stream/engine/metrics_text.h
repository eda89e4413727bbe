/* A report in Prometheus's text format. */
#pragma once

#include "stream/engine/engine.h"

void tp_metrics_text(const tp_report *report, GString *text);
