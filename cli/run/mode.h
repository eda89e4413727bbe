/* Whether a run is finite or live, and the combinations of options that cannot work. */
#pragma once

#include "cli/options/request.h"

typedef struct tp_mode {
    bool live_source; /* Input is taken as it comes. */
    bool paced;       /* A finite source is replayed. */
    bool live;        /* Either: results are written as they come. */
    bool reads_topic, uses_kafka;
} tp_mode;

tp_mode tp_mode_of(const tp_request *request);
TP_NODISCARD bool tp_mode_check(const tp_request *request, tp_error *err);
