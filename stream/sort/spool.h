/* Blocks of bytes kept for later: in memory while they fit, then in temporary files.
 * Threads: one has the open block, but any may add; once that is over, any may read. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/error.h"

typedef struct tp_spool tp_spool;

tp_spool *tp_spool_create(size_t memory_bytes);
void tp_spool_destroy(tp_spool *spool);

/* The block in hand, to append to. */
tp_buffer *tp_spool_open_block(tp_spool *spool);
/* Adds that block, unless it is empty. */
TP_NODISCARD bool tp_spool_close_block(tp_spool *spool, tp_error *err);
/* A size that is cheap to write and suits tp_output_parts. */
size_t tp_spool_block_bytes(const tp_spool *spool);
/* Adds that block if it has grown to that size. */
TP_NODISCARD bool tp_spool_close_if_full(tp_spool *spool, tp_error *err);
/* Copies a whole block. `index` may be NULL. */
TP_NODISCARD bool tp_spool_add(tp_spool *spool, tp_text block, size_t *index, tp_error *err);
size_t tp_spool_count(const tp_spool *spool);
/* Once for each block. It is padded, and may lie in `space`. */
TP_NODISCARD bool tp_spool_read(const tp_spool *spool, size_t index, tp_buffer *space,
                                tp_text *block, tp_error *err);
/* The two halves of that: closing a file that has been read takes a millisecond or more. */
TP_NODISCARD bool tp_spool_read_only(const tp_spool *spool, size_t index, tp_buffer *space,
                                     tp_text *block, tp_error *err);
void tp_spool_tidy(const tp_spool *spool);
