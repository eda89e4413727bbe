/* What one share knows of every input partition, from the blocks that it reads.
 *
 * A partition that was caught up when its sender last spoke may have a backlog by now. So times
 * move the event clock only once every partition has been reported on since they came, and the
 * wall clock moves it only while all reports are recent. A dead instance holds it still. */
#pragma once

#include "stream/engine/stage.h"
#include "stream/kafka/group/block.h"

typedef struct tp_standings tp_standings;

/* `inputs` is the consumer, whose tracks say which partitions there are. */
tp_standings *tp_standings_create(const tp_source *inputs);
void tp_standings_destroy(tp_standings *all);

/* Starts on the block at `offset`. `sent_ns` is when it was sent if this instance sent it, which
 * shows that later blocks are no older; else TP_NO_TIME. */
void tp_standings_begin_block(tp_standings *all, int64_t offset, int64_t sent_ns);
void tp_standings_take_report(tp_standings *all, const tp_block_report *report);
void tp_standings_take_times(tp_standings *all, const tp_entry *entry, const int64_t *times);
void tp_standings_end_block(tp_standings *all);

/* Tells the stage the times that may now count, and advances it. */
TP_NODISCARD bool tp_standings_advance(tp_standings *all, tp_stage *stage, int64_t now_ns,
                                       tp_error *err);
/* Whether every partition had ended at the last advance. */
bool tp_standings_has_ended(const tp_standings *all);
/* The `sent_ns` of the last block from this instance. */
int64_t tp_standings_echo_ns(const tp_standings *all);

/* The times that are still held back. */
TP_NODISCARD bool tp_standings_save(tp_standings *all, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_standings_load(tp_standings *all, tp_store *store, size_t task_count,
                                    tp_error *err);
