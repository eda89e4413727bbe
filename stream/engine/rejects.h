/* What becomes of bad rows: a JSON line each, or the end of a run that keeps none.
 * Threads: the engine's. */
#pragma once

#include "stream/engine/reject_log.h"

typedef struct tp_rejects tp_rejects;

tp_rejects *tp_rejects_create(const tp_run *run);
void tp_rejects_destroy(tp_rejects *rejects);

/* Begins the sink, unless it waits for a first bad row. */
TP_NODISCARD bool tp_rejects_start(tp_rejects *rejects, tp_error *err);
/* An empty log that holds as much as these rejects have use for. */
tp_reject_log tp_rejects_log(const tp_rejects *rejects, const tp_task *task);
/* Writes and empties several tasks' logs of the same rows. A row that is in several is written
 * once. Fails on the first row if the run keeps no rejects. */
TP_NODISCARD bool tp_rejects_take(tp_rejects *rejects, tp_reject_log *logs, size_t count,
                                  tp_error *err);
/* While muted, rows are taken but not written. */
void tp_rejects_mute(tp_rejects *rejects, bool muted);
TP_NODISCARD bool tp_rejects_flush(tp_rejects *rejects, tp_error *err);
bool tp_rejects_are_in_flight(const tp_rejects *rejects);

/* Ends a run that went well: prepares every sink and the rejects, then commits them. */
TP_NODISCARD bool tp_run_commit(tp_run *run, tp_rejects *rejects, tp_error *err);
