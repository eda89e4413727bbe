/* Rows that are put off until the input has ended, in bins by a hash of their key. A row takes far
 * less room than a state, and a bin's states then stay in the cache and on one lane.
 * Threads: each lane puts; once all are closed, any may read, but no bin twice. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/error.h"

enum { TP_ROW_BINS = 64 };

typedef struct tp_row_bins tp_row_bins;

/* Keeps the parts of each row that `needs` names, which cells are not among. */
tp_row_bins *tp_row_bins_create(const tp_needs *needs, unsigned lanes, size_t memory_bytes);
void tp_row_bins_destroy(tp_row_bins *bins); /* Accepts NULL. */

TP_NODISCARD bool tp_row_bins_put(tp_row_bins *bins, unsigned lane, const tp_batch *batch,
                                  tp_error *err);
TP_NODISCARD bool tp_row_bins_close(tp_row_bins *bins, unsigned lane, tp_error *err);

/* Visits a bin's rows in input order. Of their input, a batch has only the name. */
typedef bool tp_row_bin_visit(void *state, tp_batch *batch, tp_error *err);
TP_NODISCARD bool tp_row_bins_read(const tp_row_bins *bins, size_t bin, tp_row_bin_visit *visit,
                                   void *state, tp_error *err);
