/* The second half of a run: feeds batches to the operators in order, keeps the event clock, and
 * writes their rows. The engine, a replay and each shuffle partition drive one.
 * Threads: the engine's. */
#pragma once

#include "stream/engine/engine.h"

typedef struct tp_stage tp_stage;
struct tp_rejects;

/* Uses the run's context, pool and tasks, and not its source or plan. */
tp_stage *tp_stage_create(tp_run *run, struct tp_rejects *rejects);
void tp_stage_destroy(tp_stage *stage);

/* Loads operators, ledgers and the clock from `store`, unless it is NULL; starts the operators. */
TP_NODISCARD bool tp_stage_start(tp_stage *stage, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_stage_add(tp_stage *stage, size_t task, tp_batch *batch, tp_error *err);
/* The input's first times, for a stage that is given only some of its rows. */
void tp_stage_hear_first(tp_stage *stage, size_t task, const int64_t *times, size_t count);
/* A track was heard from, and these are its latest times for a task. */
void tp_stage_hear(tp_stage *stage, size_t task, uint32_t track, const int64_t *times,
                   size_t count);
/* Moves the event clock, lets the operators close windows, and writes their rows. Reads each
 * track's `backlog` and `ended`, and sets its `position_ns`. */
TP_NODISCARD bool tp_stage_advance(tp_stage *stage, tp_track *tracks, uint32_t track_count,
                                   int64_t skipped_before_ns, tp_error *err);
/* The same for a driver that knows event time itself, as a replay does. */
TP_NODISCARD bool tp_stage_advance_to(tp_stage *stage, int64_t event_ns, tp_error *err);
/* When to advance again if nothing arrives, on the monotonic clock; or TP_NEVER. */
int64_t tp_stage_due_ns(const tp_stage *stage);
/* Flushes the sinks and the rejects. */
TP_NODISCARD bool tp_stage_flush(tp_stage *stage, tp_error *err);
/* Asked after a flush: when to flush again if nothing arrives; or TP_NEVER. */
int64_t tp_stage_flush_due_ns(const tp_stage *stage);
TP_NODISCARD bool tp_stage_save(tp_stage *stage, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_stage_finish(tp_stage *stage, bool stopped, tp_error *err);
/* Fills in the tasks and the event clock. */
void tp_stage_report(const tp_stage *stage, tp_report *report);
