/* Cutting cells into tags: trimmed, and without the empty ones and `-`. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/kernel.h"

/* Tags, each with the row that it came from. They borrow from the batch. */
typedef struct tp_tag_list {
    uint32_t count;
    tp_cell tags[TP_BATCH_ROWS];
    uint16_t rows[TP_BATCH_ROWS];
} tp_tag_list;

/* How far the rows up to `until` have been cut. */
typedef struct tp_split_cursor {
    const tp_batch *batch;
    tp_text separator;
    uint32_t row, until;
    uint32_t at; /* In the row's cell: where the next tag starts. */
} tp_split_cursor;

/* Fills `list` with the next tags; false when there are no more. */
typedef bool tp_split_next(tp_split_cursor *cursor, tp_tag_list *list);
TP_KERNEL_DECLARE(tp_split_next, tp_split_next);
