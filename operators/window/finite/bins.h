/* Rows that are put off until the input has ended, in bins. A row takes far less room than a state,
 * and a bin's states then stay in the cache and on one lane.
 * Threads: each lane puts; once all are closed, any may read, but no bin twice. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/error.h"

enum { TP_ROW_BINS = 64 };

typedef struct tp_row_bins tp_row_bins;

/* Keeps each row's key, time and price, and what `needs` names of its sides, size and order. Rows
 * go to temporary files once they would take more than `memory_bytes`. */
tp_row_bins *tp_row_bins_create(const tp_needs *needs, unsigned lanes, size_t memory_bytes);
void tp_row_bins_destroy(tp_row_bins *bins); /* Accepts NULL. */
/* What they take, once closed. It falls as they are read. */
size_t tp_row_bins_bytes(const tp_row_bins *bins);

/* For a batch that has rows. Those with equal `marks` go to one bin. */
TP_NODISCARD bool tp_row_bins_put(tp_row_bins *bins, unsigned lane, tp_batch *batch,
                                  const uint64_t *marks, tp_error *err);
TP_NODISCARD bool tp_row_bins_close(tp_row_bins *bins, unsigned lane, tp_error *err);

/* Visits a bin's rows in input order. Of their input, a batch has only the name. */
typedef bool tp_row_bin_visit(void *state, tp_batch *batch, tp_error *err);
TP_NODISCARD bool tp_row_bins_read(tp_row_bins *bins, size_t bin, tp_row_bin_visit *visit,
                                   void *state, tp_error *err);
