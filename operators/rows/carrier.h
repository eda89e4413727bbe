/* Carries the input's own columns to the output, with an operator's after them. It settles which
 * columns the output has, and puts the cells of each row under them.
 * Threads: `screen`, `write` and `open_priced` on any lane once it has begun; all else on the
 * engine's. */
#pragma once

#include "stream/core/operator.h"

typedef struct tp_carrier tp_carrier;

/* `added` names the operator's own columns, ends with NULL and is borrowed. */
tp_carrier *tp_carrier_create(const tp_operator_setup *setup, const char *const *added);
void tp_carrier_destroy(tp_carrier *carrier);

/* Whether the output keys its messages. */
bool tp_output_is_keyed(const tp_operator_setup *setup);
/* Asks for what the output has use for, and returns the needs of `write`. Of the key and time, only
 * those that `needs` has by then reach the output. */
tp_needs tp_carrier_add_needs(tp_carrier *carrier, tp_needs *needs);

/* Begins the sink if its columns are known without any input. */
TP_NODISCARD bool tp_carrier_start(tp_carrier *carrier, tp_output *out, tp_error *err);
/* Begins it, unless it has begun or later batches may yet have a say in its columns. */
TP_NODISCARD bool tp_carrier_offer(tp_carrier *carrier, const tp_batch *batch, tp_output *out,
                                   tp_error *err);
bool tp_carrier_has_begun(const tp_carrier *carrier);

/* Rejects the rows that have a field for which the output has no column. */
void tp_carrier_screen(const tp_carrier *carrier, tp_batch *batch, const tp_needs *needs,
                       tp_output *out);
/* `added` holds the operator's cells, row after row. */
void tp_carrier_write(tp_carrier *carrier, unsigned lane, const tp_batch *batch,
                      const tp_cell *added, tp_output *out);

/* For a sink that splices. Leaves the rows that have a price unfinished, and gives the others empty
 * cells. `ends` gets the bytes written up to the end of each row. */
void tp_carrier_open_priced(tp_carrier *carrier, unsigned lane, const tp_batch *batch,
                            uint32_t *ends, tp_output *out);
/* The text that finishes any such row with these cells. It lies in `space`. */
tp_text tp_carrier_ending(const tp_carrier *carrier, const tp_cell *added, const tp_sink *sink,
                          tp_buffer *space);

TP_NODISCARD bool tp_carrier_save(tp_carrier *carrier, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_carrier_load(tp_carrier *carrier, tp_store *store, tp_error *err);
