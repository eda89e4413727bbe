/* A run's checkpoints: which parts are saved, and under which prefixes. Threads: the engine's. */
#pragma once

#include "stream/engine/intake.h"
#include "stream/engine/stage.h"

#define TP_CHECKPOINT_EVERY_NS TP_SECOND

/* Loads every part, cutting the outputs back to match, and starts the stage. */
TP_NODISCARD bool tp_recovery_start(tp_run *run, tp_intake *intake, tp_stage *stage, tp_error *err);
/* Saves every part and commits, while nothing is in flight. */
TP_NODISCARD bool tp_recovery_save(tp_run *run, tp_intake *intake, tp_stage *stage, tp_error *err);

/* The steps of those two, for a driver that keeps its own place in the input. The last commits. */
TP_NODISCARD bool tp_recovery_cut_outputs(tp_run *run, tp_error *err);
TP_NODISCARD bool tp_recovery_start_stage(tp_run *run, tp_stage *stage, tp_error *err);
TP_NODISCARD bool tp_recovery_save_stage(tp_run *run, tp_stage *stage, tp_error *err);

/* If so, the last checkpoint comes before the final rows. A restart cuts them off and carries on
 * with the windows that they came from, just as if the run had not been broken. But windows that
 * were closed into a topic must stay closed. */
bool tp_recovery_takes_back_final_rows(const tp_run *run);
