/* What becomes of bad rows: a JSON line each, or the end of a run that keeps none.
 * Threads: the engine's. */
#pragma once

#include "stream/engine/engine.h"

typedef struct tp_rejects tp_rejects;

tp_rejects *tp_rejects_create(const tp_run *run);
void tp_rejects_destroy(tp_rejects *rejects);

/* Ends a run that went well: prepares every sink and the rejects, then commits them. */
TP_NODISCARD bool tp_run_commit(tp_run *run, tp_rejects *rejects, tp_error *err);
