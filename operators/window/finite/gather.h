/* The states of a finite run: a table for each lane, which goes to the sorter when it is full, and
 * at the end all of them merged and in order of pane and then key. */
#pragma once

#include "operators/window/finite/states.h"

typedef struct tp_gather_plan {
    const tp_fold *fold;
    bool timeless; /* All panes are 0. */
    unsigned lanes;
    size_t memory_bytes;
    size_t owner_key_bytes; /* What the operator keeps for each key of a table. */
    /* What the reader will need if nothing spills: for each key, and for each record in a window
     * of `held_panes`. */
    size_t reader_key_bytes, reader_pane_bytes, held_panes;
} tp_gather_plan;

typedef struct tp_gather_lane {
    tp_table table;
    size_t reported_bytes; /* Its part of `claimed_bytes`. */
} __attribute__((aligned(64))) tp_gather_lane;

typedef struct tp_gather {
    tp_gather_plan plan;
    size_t usable_bytes; /* The plan's memory, less what the run and its lanes need themselves. */
    tp_gather_lane *lanes;
    tp_sorter *sorter;
    tp_spill_form form; /* Of the states in the sorter. */
    atomic_size_t claimed_bytes;
    atomic_size_t charged_bytes; /* What the operator uses otherwise, out of the same budget. */
    atomic_size_t lent_bytes;    /* And what it has borrowed of that budget. */
    atomic_bool spilled, trimmed;
    tp_order order; /* Set by tp_gather_sort, if nothing has spilled. */
} tp_gather;

void tp_gather_init(tp_gather *gather, const tp_gather_plan *plan);
void tp_gather_free(tp_gather *gather);
/* The share of memory that is left for a sorter of the reader's own. */
TP_INLINE size_t tp_gather_spare_bytes(const tp_gather *gather) {
    return gather->usable_bytes / 7 * 4;
}
/* The most that it can be charged. */
TP_INLINE size_t tp_gather_most_charged(const tp_gather *gather) {
    return gather->usable_bytes / 2;
}

/* What a lane's table may take, if the others take as much. */
size_t tp_gather_share_bytes(const tp_gather *gather);

/* The most that can be lent while each table keeps some room to grow. */
size_t tp_gather_lendable_bytes(const tp_gather *gather);

/* For a table whose keys and panes will get no more rows. Empties it if it is bound to spill. */
TP_NODISCARD bool tp_gather_retire(tp_gather *gather, unsigned lane, tp_error *err);
/* Empties a lane's table if it is full. */
TP_NODISCARD bool tp_gather_relieve(tp_gather *gather, unsigned lane, tp_error *err);
/* Ends the adding. */
TP_NODISCARD bool tp_gather_sort(tp_gather *gather, tp_pool *pool, tp_error *err);
/* Reads all the states from the start, once they are sorted. One reader at a time. */
tp_states *tp_gather_open(const tp_gather *gather);
