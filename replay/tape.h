/* The rows of a finite run, for all of its tasks, in time order. Threads: the engine's. */
#pragma once

#include "stream/engine/rejects.h"
#include "stream/engine/reporter.h"

typedef struct tp_tape tp_tape;

typedef struct tp_tape_row {
    int64_t time_ns; /* TP_NEVER at the end. */
    uint64_t order;
    uint32_t task, origin;
    tp_text packed; /* Valid until the next row is taken. */
} tp_tape_row;

tp_tape *tp_tape_create(tp_run *run, size_t memory_bytes);
void tp_tape_destroy(tp_tape *tape);

/* Reads the whole source, before the operators start. Bad rows and rows left out are counted; the
 * rest are the caller's to count as it plays them. A stop ends it early. */
TP_NODISCARD bool tp_tape_record(tp_tape *tape, tp_rejects *rejects, tp_reporter *reporter,
                                 tp_error *err);
/* Of the recorded times and prices, however the input was cut into chunks. */
uint64_t tp_tape_digest(const tp_tape *tape);
TP_NODISCARD bool tp_tape_next(tp_tape *tape, tp_tape_row *row, tp_error *err);

/* Empties `batch` for rows of a task and origin; false if the task had no batch at all. */
bool tp_tape_reopen(const tp_tape *tape, uint32_t task, uint32_t origin, tp_batch *batch);
/* Takes rows' `packed`, end to end, which the batch then borrows from. Their times and orders are
 * the caller's to set. */
TP_NODISCARD bool tp_tape_unpack(const tp_tape *tape, uint32_t task, tp_text packed, uint32_t rows,
                                 tp_batch *batch, tp_error *err);
