/* Decoding one chunk for every task, on any lane, and what that leaves for the engine's thread. */
#pragma once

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

typedef struct tp_chunk_job {
    tp_job job;
    const tp_run *run;
    tp_lane_space *lanes;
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

tp_chunk_job *tp_chunk_job_create(const tp_run *run, tp_lane_space *lanes,
                                  const tp_rejects *rejects);
void tp_chunk_job_destroy(tp_chunk_job *job); /* Accepts NULL. */
/* Once the source has set `chunk`. */
void tp_chunk_job_submit(tp_chunk_job *job, tp_reader *reader);
/* Roughly what a job that has run holds. Never 0. */
size_t tp_chunk_job_bytes(const tp_chunk_job *job);
