/* Decoded rows as bytes, for the sorter and the shuffle topic. The form is versioned, as shuffle
 * blocks outlive a run. */
#pragma once

#include "stream/core/batch.h"

enum { TP_PACK_VERSION = 1 };

/* Appends the parts of one row that `needs` names. What holds for the whole batch (its input,
 * partition, flags and columns) is the caller's to keep. */
void tp_pack_row(const tp_batch *batch, uint32_t row, const tp_needs *needs, tp_buffer *out);

/* Adds the row at the front of `bytes` to `batch`, which must have room, and moves past it. The
 * batch borrows from the bytes, which must be padded as a tp_buffer is. False if they are damaged.
 */
TP_NODISCARD bool tp_unpack_row(tp_text *bytes, const tp_needs *needs, tp_batch *batch);

/* The same for several rows, and faster. Setting `batch->count` to 0 empties a batch. */
void tp_pack_rows(const tp_batch *batch, uint32_t from, uint32_t until, const tp_needs *needs,
                  tp_buffer *out);
TP_NODISCARD bool tp_unpack_rows(tp_text *bytes, uint32_t count, const tp_needs *needs,
                                 tp_batch *batch);
