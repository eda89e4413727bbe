/* Ranks prices without sorting rows. A level is one price in one group; rows are counted by level,
 * and only the levels are sorted. When the table of levels is full or does not pay, the levels so
 * far are stashed as a segment, and numbering starts again. */
#pragma once

#include "operators/tiers/numbering.h"
#include "operators/tiers/order.h"
#include "stream/core/batch.h"

typedef struct tp_levels tp_levels;

/* For going through a block's levels, which are padded: starts the load for a row to come. */
TP_INLINE tp_standing tp_standing_of(const tp_standing *standings, const uint32_t *level) {
    enum { AHEAD = TP_PADDING / sizeof *level };
    __builtin_prefetch((void *)((uintptr_t)standings + level[AHEAD] * sizeof *standings));
    return standings[*level];
}

tp_levels *tp_levels_create(const tp_cuts *cuts, size_t memory_bytes);
void tp_levels_destroy(tp_levels *self);
/* The caller ends its blocks: last of all before a segment does. */
tp_numbering *tp_levels_numbering(const tp_levels *self);

/* `groups` is NULL if all rows are of one. Takes the rows that it lists in `kept`, and returns how
 * many they are. The others are mixed: their currency is not their group's. */
uint32_t tp_levels_count(tp_levels *self, const tp_batch *batch, const tp_cell *groups,
                         uint16_t *kept);
/* Says why a row of the last batch was mixed. */
void tp_levels_explain(const tp_levels *self, const tp_batch *batch, uint32_t row, tp_error *err);

bool tp_levels_are_full(const tp_levels *self);
TP_NODISCARD bool tp_levels_end_segment(tp_levels *self, tp_error *err);

/* Ends the last segment, and ranks all. */
TP_NODISCARD bool tp_levels_rank(tp_levels *self, tp_pool *pool, tp_error *err);
/* The next segment's standings, by level. Valid until the next call. */
TP_NODISCARD bool tp_levels_next_segment(tp_levels *self, const tp_standing **standings,
                                         tp_error *err);
