/* Batches put aside in their order, within a budget of memory, and read back in blocks that suit
 * tp_output_parts. Threads: one puts; once it is closed, each lane may read, but no block twice. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/error.h"

typedef struct tp_shelf tp_shelf;

/* Keeps the parts of each row that `needs` names. */
tp_shelf *tp_shelf_create(const tp_needs *needs, size_t memory_bytes, unsigned lanes);
void tp_shelf_destroy(tp_shelf *shelf);

/* Changes the batch. */
TP_NODISCARD bool tp_shelf_put(tp_shelf *shelf, tp_batch *batch, tp_error *err);
/* The same in two steps: batches are packed on any thread, and then put in their order. */
TP_NODISCARD bool tp_shelf_pack(tp_shelf *shelf, tp_batch *batch, tp_buffer *packed, tp_error *err);
TP_NODISCARD bool tp_shelf_put_packed(tp_shelf *shelf, tp_text packed, tp_error *err);
/* The `number` of a block's first batch. */
uint64_t tp_shelf_first_number(const tp_shelf *shelf, size_t block);
/* False if the last batch with rows filled a block. */
bool tp_shelf_has_open_block(const tp_shelf *shelf);
/* Ends the block in hand, and gives the number of blocks so far. */
TP_NODISCARD bool tp_shelf_close_block(tp_shelf *shelf, size_t *block_count, tp_error *err);

/* A batch of no rows that has the columns of all, or NULL if none was put. Uses lane 0. */
tp_batch *tp_shelf_heading(tp_shelf *shelf);

typedef bool tp_shelf_visit(void *state, unsigned lane, tp_batch *batch, tp_error *err);
TP_NODISCARD bool tp_shelf_read(tp_shelf *shelf, size_t block, unsigned lane, tp_shelf_visit *visit,
                                void *state, tp_error *err);
