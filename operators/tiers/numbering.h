/* Gives each row the number of its level, and counts each level's rows. This waits on memory more
 * than anything else in `tiers`, so given a pool it runs as a job while the next rows are taken.
 * Where levels seldom repeat, looking them up does not pay, and each row is listed as a level.
 * Threads: the engine's; but any may `read` once all is drained. */
#pragma once

#include "operators/tiers/stash.h"
#include "operators/tiers/table.h"
#include "stream/core/error.h"
#include "stream/core/pool.h"

typedef struct tp_numbering tp_numbering;

/* `memory_bytes` is for the rows' numbers, and not for the table of levels. The levels of one
 * segment after another go to `stash`, which is borrowed. */
tp_numbering *tp_numbering_create(size_t memory_bytes, tp_stash *stash);
void tp_numbering_destroy(tp_numbering *self);

/* Rows are written to the room, and then added. */
tp_level_key *tp_numbering_room(tp_numbering *self, uint32_t count);
void tp_numbering_add(tp_numbering *self, uint32_t count);
/* The rows since the last block make one, unless there are none. `pool` may be NULL. */
TP_NODISCARD bool tp_numbering_end_block(tp_numbering *self, tp_pool *pool, tp_error *err);
/* The levels of the segment, a little while ago. */
size_t tp_numbering_level_count(const tp_numbering *self);
/* Whether the segment should end, if the table has room for so many levels. */
bool tp_numbering_is_full(const tp_numbering *self, size_t most_levels);

/* Numbers the rows of all blocks, and stashes their levels. New rows are numbered from 0 again. */
TP_NODISCARD bool tp_numbering_end_segment(tp_numbering *self, size_t most_levels,
                                           uint32_t *level_count, tp_error *err);
/* Or, for the first segment, gives its table away. The caller frees it, even if this fails. */
TP_NODISCARD bool tp_numbering_drain(tp_numbering *self, tp_level_table *table, tp_error *err);
/* The numbers may lie in `space`. */
TP_NODISCARD bool tp_numbering_read(const tp_numbering *self, size_t block, tp_buffer *space,
                                    const uint32_t **numbers, tp_error *err);
