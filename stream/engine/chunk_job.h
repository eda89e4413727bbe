/* Decoding one chunk for every task, on any lane, and what that leaves for the engine's thread. */
#pragma once

#include "stream/core/signal_count.h"
#include "stream/engine/intake.h"
#include "stream/engine/rejects.h"

/* What a lane uses over and over, so that it stays in that core's cache. Starts zeroed. */
typedef struct tp_lane_space {
    tp_decoder *decoder;
    tp_batch *batch;
    tp_buffer text;
} __attribute__((aligned(64))) tp_lane_space;

void tp_lane_space_free(tp_lane_space *space);

/* One task's part of a job. */
typedef struct tp_chunk_share {
    bool parallel; /* As the operator was when the chunk was taken in. */
    GPtrArray *batches;
    tp_buffer block, notes;
    tp_ledger ledger;
    int64_t leading_bad; /* Bad rows that are known to come before any other row. */
} tp_chunk_share;

/* Jobs are handed out as far ahead as jobs like the last one fit in memory. A lane whose job swells
 * beyond that waits here before it takes another. Starts zeroed. */
typedef struct tp_leash {
    _Atomic uint64_t oldest; /* The number of the first job that is yet to be retired. */
    tp_signal_count moved;
} tp_leash;

void tp_leash_move(tp_leash *leash, uint64_t oldest);

typedef struct tp_chunk_job {
    tp_job job;
    const tp_run *run;
    tp_lane_space *lanes;
    tp_leash *leash;
    tp_chunk chunk;
    tp_reader *reader;
    uint64_t turn;
    int64_t arrival_ns;
    uint64_t number;     /* Of its chunk, among all of the run. */
    tp_decoder *decoder; /* For batches that outlive the job. */

    /* Each has one element for each task. */
    tp_chunk_share *shares;
    tp_reject_log *logs;
    tp_decoded_view *views;

    bool ok;
    tp_error err;
} tp_chunk_job;

tp_chunk_job *tp_chunk_job_create(const tp_run *run, tp_lane_space *lanes, tp_leash *leash,
                                  const tp_rejects *rejects);
void tp_chunk_job_destroy(tp_chunk_job *job); /* Accepts NULL. */
/* Once the source has set `chunk`. */
void tp_chunk_job_submit(tp_chunk_job *job, tp_reader *reader);
/* Roughly what a job that has run holds. Never 0. */
size_t tp_chunk_job_bytes(const tp_chunk_job *job);
/* How many such jobs may be in flight. At least 2. */
size_t tp_chunk_job_affordable(const tp_chunk_job *job);
