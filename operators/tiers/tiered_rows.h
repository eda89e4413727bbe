/* Rows that wait for their tiers: all of a finite run, or one window of a live one. */
#pragma once

#include "operators/rows/carrier.h"
#include "operators/tiers/cuts.h"

/* What `tiers` was asked to do. */
typedef struct tp_tiers_plan {
    tp_operator_setup setup;
    tp_needs needs;
    tp_needs kept; /* What writing a row takes. */
    tp_cuts cuts;
    tp_carrier *carrier;
} tp_tiers_plan;

typedef struct tp_tiered_rows tp_tiered_rows;

/* Borrows the plan. */
tp_tiered_rows *tp_tiered_rows_create(const tp_tiers_plan *plan);
void tp_tiered_rows_destroy(tp_tiered_rows *rows);

/* `groups` is NULL if all rows are of one. A row in the wrong currency is an error or, live, is
 * rejected and taken out of the batch. */
TP_NODISCARD bool tp_tiered_rows_add(tp_tiered_rows *rows, tp_batch *batch, const tp_cell *groups,
                                     tp_output *out, tp_error *err);
/* Instead of that, in a finite run whose sink has begun and splices: any lane may make notes of a
 * batch, which changes it, and the engine's thread takes the notes in input order. */
TP_NODISCARD bool tp_tiered_rows_note(const tp_tiered_rows *rows, unsigned lane, tp_batch *batch,
                                      const tp_cell *groups, tp_output *out, tp_error *err);
TP_NODISCARD bool tp_tiered_rows_take_notes(tp_tiered_rows *rows, tp_text notes, tp_pool *pool,
                                            tp_error *err);

/* Once. `status` is for a live run's last column. */
TP_NODISCARD bool tp_tiered_rows_write(tp_tiered_rows *rows, const char *status, tp_output *out,
                                       tp_error *err);
