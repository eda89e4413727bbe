/* Feeding finite input to live operators in time order, at a chosen pace. `replay` is this with
 * `cat` as the operator. */
#pragma once

#include "stream/engine/engine.h"

/* Adds what a replay needs to an operator's needs, for its view of the plan. */
tp_needs tp_replay_needs(tp_needs needs);

/* As tp_engine_run, for a run with a finite source and plan, and live operators and sinks. */
TP_NODISCARD bool tp_replay_run(tp_run *run, const tp_replay_settings *settings,
                                size_t memory_bytes, tp_error *err);
