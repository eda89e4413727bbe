/* The real engine, decoder and operators between a simulated clock, source, sinks and store. */
#pragma once

#include "tests/simulation/stream.h"

/* What a sink holds: lines of cells joined by commas, and when each was written. */
typedef struct sim_output {
    GString *text;
    GArray *written_ns; /* Of int64_t. */
} sim_output;

typedef struct sim_result {
    bool ok;
    tp_error err;
    sim_output rows, rejects;
    tp_ledger ledger;
} sim_result;

/* Called whenever the run falls idle. Output is thrown away while there is one. */
typedef struct sim_probe {
    void (*look)(void *state, int64_t now_ns);
    void *state;
} sim_probe;

/* Plays the stream to a live job, which it kills or stops, and restarts, `kills` times. */
sim_result sim_run_live(const sim_stream *stream, tp_pool *pool, const sim_probe *probe);
/* Gives all of the stream's tracks to a finite job. */
sim_result sim_run_finite(const sim_stream *stream, tp_pool *pool);
void sim_result_free(sim_result *result);
