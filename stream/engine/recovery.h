/* A run's checkpoints: which parts are saved, and under which prefixes. Threads: the engine's. */
#pragma once

#include "stream/engine/intake.h"
#include "stream/engine/stage.h"

/* Loads every part, cutting the outputs back to match, and starts the stage. */
TP_NODISCARD bool tp_recovery_start(tp_run *run, tp_intake *intake, tp_stage *stage, tp_error *err);
/* Saves every part and commits, while nothing is in flight. */
TP_NODISCARD bool tp_recovery_save(tp_run *run, tp_intake *intake, tp_stage *stage, tp_error *err);
