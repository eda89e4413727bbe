/* Where an operator puts its rows, its counts and the rows that it refuses. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/pool.h"
#include "stream/core/sink.h"

typedef struct tp_output {
    tp_sink *sink;
    tp_buffer *block; /* Whoever made the output writes what is left in it. */
    tp_ledger *ledger;
    tp_rejecter rejecter;
    tp_pool *pool;    /* NULL inside a job, where the sink may only format. */
    tp_buffer *notes; /* Inside a chunk's job: for the operator's `review`. Else NULL. */
} tp_output;

TP_INLINE void tp_output_row(tp_output *out, const tp_row *row) {
    out->sink->type->format(out->sink, row, out->block);
}

/* Rows as for a tp_keyed_writer. Each is keyed by its first cell. */
TP_INLINE void tp_output_keyed_rows(tp_output *out, tp_row row, size_t count) {
    if (out->sink->format_keyed != NULL) {
        out->sink->format_keyed(&row, count, out->block);
        return;
    }
    for (; count > 0; count--, row.cells += row.count) {
        row.key = row.cells[0];
        tp_output_row(out, &row);
    }
}

/* Refuses a row of a batch, and moves it from `used` to `rejected`. */
void tp_output_reject(tp_output *out, const tp_batch *batch, uint32_t row, const char *reason);

/* Writes the block if it has grown large; call it between rows. Does nothing inside a job. */
TP_NODISCARD bool tp_output_drain(tp_output *out, tp_error *err);
/* Writes the block, whatever its size. */
TP_NODISCARD bool tp_output_write(tp_output *out, tp_error *err);

/* Makes parts 0 up to `count` on all lanes, and writes them in order. A part should come to some
 * 100 KiB. Its output takes rows and counts, but no rejects. Not inside a job. */
typedef bool tp_output_part(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err);
TP_NODISCARD bool tp_output_parts(tp_output *out, size_t count, tp_output_part *make, void *state,
                                  tp_error *err);
/* The same, with `chore` run now and then as a job of its own, where it holds up no part. */
typedef void tp_output_chore(void *state);
TP_NODISCARD bool tp_output_parts_tidily(tp_output *out, size_t count, tp_output_part *make,
                                         tp_output_chore *chore, void *state, tp_error *err);
