/* What one share knows of every input partition, from the blocks that it reads.
 *
 * A partition that was caught up when its sender last spoke may have a backlog by now. So times
 * move the event clock only once every partition has been reported on since they came, and the
 * wall clock moves it only while all reports are recent. A dead instance holds it still. */
#pragma once

#include "stream/engine/stage.h"
#include "stream/kafka/group/block.h"

typedef struct tp_progress_board tp_progress_board;

/* `inputs` is the consumer, whose tracks say which partitions there are. */
tp_progress_board *tp_board_create(const tp_source *inputs);
void tp_board_destroy(tp_progress_board *board);

/* Starts on the block at `offset`. `sent_ns` is when it was sent if this instance sent it, which
 * shows that later blocks are no older; else TP_NO_TIME. */
void tp_board_begin_block(tp_progress_board *board, int64_t offset, int64_t sent_ns);
void tp_board_take_report(tp_progress_board *board, const tp_block_report *report);
void tp_board_take_times(tp_progress_board *board, const tp_entry *entry, tp_text times);
void tp_board_end_block(tp_progress_board *board);

/* Tells the stage the times that may now count, and advances it. */
TP_NODISCARD bool tp_board_advance(tp_progress_board *board, tp_stage *stage, int64_t now_ns,
                                   tp_error *err);
/* Whether every partition had ended at the last advance. */
bool tp_board_has_ended(const tp_progress_board *board);
/* The `sent_ns` of the last block from this instance. */
int64_t tp_board_echo_ns(const tp_progress_board *board);

/* The times that are still held back. */
TP_NODISCARD bool tp_board_save(tp_progress_board *board, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_board_load(tp_progress_board *board, tp_store *store, size_t task_count,
                                tp_error *err);
