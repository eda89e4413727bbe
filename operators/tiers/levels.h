/* Ranks prices without sorting rows. A level is one price in one group; rows are counted by level,
 * and only the levels are sorted. When memory is full, the levels so far are put away as a
 * segment, and numbering starts again. */
#pragma once

#include "operators/tiers/cuts.h"
#include "stream/core/batch.h"
#include "stream/core/pool.h"

#define TP_NO_LEVEL UINT32_MAX          /* The row has no price. */
#define TP_MIXED_LEVEL (UINT32_MAX - 1) /* Its currency is not its group's; it is not counted. */

typedef struct tp_levels tp_levels;

/* A level's rank, above its tier in the low eight bits. */
typedef uint64_t tp_standing;

tp_levels *tp_levels_create(const tp_cuts *cuts, size_t memory_bytes);
void tp_levels_destroy(tp_levels *self);

/* Gives each row's level. `groups` is NULL if all rows are of one. False if any is mixed. */
bool tp_levels_count(tp_levels *self, const tp_batch *batch, const tp_cell *groups,
                     uint32_t *row_levels);
/* Says why a row of the last batch was mixed. */
void tp_levels_explain(const tp_levels *self, const tp_batch *batch, uint32_t row, tp_error *err);

bool tp_levels_are_full(const tp_levels *self);
TP_NODISCARD bool tp_levels_end_segment(tp_levels *self, tp_error *err);

/* Ends the last segment, and ranks all. */
TP_NODISCARD bool tp_levels_rank(tp_levels *self, tp_pool *pool, tp_error *err);
/* The next segment's standings, by level. Valid until the next call. */
TP_NODISCARD bool tp_levels_next_segment(tp_levels *self, const tp_standing **standings,
                                         tp_error *err);
