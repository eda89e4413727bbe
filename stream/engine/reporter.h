/* Tells a run's observers how it stands, no more often than they were promised.
 * Threads: the engine's. */
#pragma once

#include "stream/engine/stage.h"

/* Set `run` and `stage`; the rest starts zeroed. */
typedef struct tp_reporter {
    const tp_run *run;
    const tp_stage *stage;
    bool pending, finishing;
    int64_t next_ns;
} tp_reporter;

/* Something has changed: reports it, unless the last report was too recent. */
void tp_reporter_note(tp_reporter *reporter);
/* When to call again for a change that is not reported yet, or TP_NEVER. */
int64_t tp_reporter_due_ns(const tp_reporter *reporter);
/* Reports at once, as the end of a run must. */
void tp_reporter_send(tp_reporter *reporter);
