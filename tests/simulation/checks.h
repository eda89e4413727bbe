/* What must hold for every live run. */
#pragma once

#include "tests/simulation/world.h"

/* Runs a finite job on the rows that the live one kept, and compares. `err` says what is wrong. */
TP_NODISCARD bool sim_check(const sim_stream *stream, const sim_result *live, tp_pool *pool,
                            tp_error *err);
