/* Ranks levels that lie in memory, by sorting them. */
#pragma once

#include "operators/tiers/cuts.h"
#include "operators/tiers/table.h"

/* A level's rank, above its tier in the low eight bits; 0 for rows with no price. */
typedef uint64_t tp_standing;

TP_INLINE tp_standing tp_standing_make(const tp_cuts *cuts, uint64_t rank, uint64_t priced_rows) {
    return rank << 8 | tp_cuts_tier(cuts, rank, priced_rows);
}

/* The rows of one group that are not among the levels at hand. */
typedef struct tp_outsiders {
    uint32_t group;
    uint64_t rows;
} tp_outsiders;

/* What a level takes while it is ranked, its own bytes included. */
enum { TP_RANKING_BYTES = sizeof(tp_level) + 32 };

/* Several levels may have one key. Their standings are in `space`, in the order of `levels`. */
const tp_standing *tp_rank_levels(const tp_level *levels, uint32_t count, tp_outsiders cheaper,
                                  tp_outsiders dearer, const tp_cuts *cuts, tp_buffer *space);
