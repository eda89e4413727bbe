/* Cutting cells into tags: trimmed, and without the empty ones and `-`. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/kernel.h"

/* How much text is cut at a time, and how far tp_mask_positions may write past a list's end. */
enum { TP_SPLIT_BYTES = 8192, TP_SPLIT_SLACK = 72 };

/* Tags, each with the row that it came from. They borrow from the list or the batch, and last until
 * the list is filled again. */
typedef struct tp_tag_list {
    uint32_t count;
    tp_cell tags[TP_BATCH_ROWS];
    uint16_t rows[TP_BATCH_ROWS];
    /* The splitter's: cells laid end to end, and where each of their tags ends. */
    _Alignas(64) char text[TP_SPLIT_BYTES + 2 * TP_PADDING];
    uint32_t ends[TP_SPLIT_BYTES + TP_SPLIT_SLACK];
} tp_tag_list;

/* How far the rows up to `until` have been cut. It goes with one list. */
typedef struct tp_split_cursor {
    const tp_batch *batch;
    tp_text separator;
    uint32_t row, until;
    uint32_t at; /* In the row's cell: where the next tag starts. */
    /* Of the list's ends: how many there are, how many are done with, and the row of the next. */
    uint32_t listed, taken, taken_row;
} tp_split_cursor;

/* Fills `list` with the next tags; false when there are no more. */
typedef bool tp_split_next(tp_split_cursor *cursor, tp_tag_list *list);
TP_KERNEL_DECLARE(tp_split_next, tp_split_next);
