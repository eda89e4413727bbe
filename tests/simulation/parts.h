/* The simulated clock, source, sink and store. */
#pragma once

#include "stream/engine/engine.h"
#include "tests/simulation/world.h"

/* What outlasts a kill: time, luck and the feed. */
typedef struct sim_world {
    const sim_stream *stream;
    GRand *random;
    int64_t now_ns;
    int64_t feed_resumes_ns; /* A slow sink holds the feed up, which takes a moment to notice. */
    const sim_probe *probe;
} sim_world;

typedef struct sim_source {
    tp_source source;
    sim_world *world;
    tp_context context;
    tp_input inputs[SIM_MOST_TRACKS];
    tp_track tracks[SIM_MOST_TRACKS];
    struct {
        uint64_t read[SIM_MOST_TRACKS]; /* Bytes. */
    } saved;
    size_t arrived[SIM_MOST_TRACKS]; /* Rows. */
    bool closed[SIM_MOST_TRACKS];
    int64_t break_ns; /* When this life of the process ends early, or TP_NEVER. */
    bool orderly;     /* By a stop, and not a kill. */
    bool broken;
    unsigned idle_spins;
} sim_source;

/* Also sets up `context`, whose clock moves only when the run reads or waits. */
void sim_source_init(sim_source *source, sim_world *world, bool live);

typedef struct sim_sink {
    tp_sink sink;
    sim_world *world;
    sim_output *output;
    bool has_header, slow;
} sim_sink;

void sim_sink_init(sim_sink *sink, sim_world *world, sim_output *output, bool has_header);

typedef struct sim_store {
    tp_store store;
    GHashTable *durable, *pending; /* From GBytes to GBytes. */
} sim_store;

tp_checkpointer sim_store_open(sim_store *store);
/* Loses what was not committed. */
void sim_store_crash(sim_store *store);
void sim_store_close(sim_store *store);
