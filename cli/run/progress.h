/* The line on a terminal that shows how a long run stands. */
#pragma once

#include "stream/engine/engine.h"

typedef struct tp_progress {
    const tp_context *context;
    int64_t start_ns, drawn_ns; /* `drawn_ns` is 0 while nothing shows. */
} tp_progress;

tp_observer tp_progress_start(tp_progress *progress, const tp_context *context);
/* Harmless on one that is zeroed. */
void tp_progress_erase(tp_progress *progress);
