/* The first half of a run: takes chunks from the source, decodes them on the pool, and hands the
 * results back in the source's order. Threads: the engine's. */
#pragma once

#include "stream/engine/engine.h"

typedef struct tp_intake tp_intake;

/* What one chunk gave one task. A `parallel` operator has had its batches already. */
typedef struct tp_decoded_view {
    tp_batch **batches;
    size_t batch_count;
    int64_t recent_times[TP_RECENT_TIMES];
    size_t recent_count;
} tp_decoded_view;

typedef struct tp_decoded {
    const tp_chunk *chunk;
    tp_decoded_view *views; /* One for each task. */
} tp_decoded;

/* `rejects` is from rejects.h. */
struct tp_rejects;
tp_intake *tp_intake_create(tp_run *run, struct tp_rejects *rejects);
/* Waits for jobs in flight and drops what they gave. */
void tp_intake_destroy(tp_intake *intake);

/* Gives the next chunk's results, valid until the next call. By then its counts are in the tasks'
 * ledgers, its bad rows are reported and the rows of `parallel` operators are written. With
 * `read_more` false it takes no new chunk, and yields nothing once all in flight are handed back.
 */
tp_yield tp_intake_next(tp_intake *intake, bool read_more, tp_decoded **decoded, tp_error *err);
/* When tp_intake_next may have a chunk though the source stays silent, or TP_NEVER. */
int64_t tp_intake_due_ns(const tp_intake *intake);
/* Whether chunks of this track have been read but not yet handed back. */
bool tp_intake_holds(const tp_intake *intake, uint32_t track);
/* Gives each such track a backlog, in a copy of the source's tracks. */
void tp_intake_mark_held(const tp_intake *intake, tp_track *tracks, uint32_t track_count);

/* The readers' layouts and cut records, while nothing is in flight. */
TP_NODISCARD bool tp_intake_save(tp_intake *intake, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_intake_load(tp_intake *intake, tp_store *store, tp_error *err);
