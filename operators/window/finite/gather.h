/* The states of a finite run: a table for each lane, which goes to the sorter when it is full, and
 * at the end all of them merged and in order. */
#pragma once

#include "operators/window/finite/table.h"
#include "operators/window/fold.h"
#include "operators/window/radix.h"
#include "stream/sort/sorter.h"

typedef enum tp_gather_order {
    TP_BY_PANE_AND_KEY,
    TP_BY_KEY_AND_PANE,
    TP_BY_PANE /* Keys come in any order, and a key's state may come in several parts. */
} tp_gather_order;

typedef struct tp_gather_plan {
    const tp_fold *fold;
    tp_gather_order order;
    unsigned lanes;
    size_t memory_bytes;
    /* What the reader will need if nothing spills: for each key, and for each record in a window
     * of `held_panes`. */
    size_t reader_key_bytes, reader_pane_bytes, held_panes;
} tp_gather_plan;

typedef struct tp_gather_lane {
    tp_table table;
    tp_buffer sort_key;
    size_t reported_bytes; /* Its part of `claimed_bytes`. */
} __attribute__((aligned(64))) tp_gather_lane;

typedef struct tp_gather {
    tp_gather_plan plan;
    tp_gather_lane *lanes;
    unsigned lane_bits; /* A reference is a record's or key's number above its lane. */
    tp_sorter *sorter;
    atomic_size_t claimed_bytes;
    atomic_size_t charged_bytes; /* What the operator uses otherwise, out of the same budget. */
    atomic_bool spilled;
    /* Set by tp_gather_sort. With no spill: each record's pane, its key's rank and its reference;
     * or, for TP_BY_PANE, each run's pane, its length and its first reference. */
    tp_ranked *items;
    size_t item_count;
    tp_cell *keys; /* By rank. */
    int64_t first_pane_ns, pane_unit_ns;
} tp_gather;

void tp_gather_init(tp_gather *gather, const tp_gather_plan *plan);
void tp_gather_free(tp_gather *gather);
/* The share of memory that is left for a sorter of the reader's own. */
TP_INLINE size_t tp_gather_spare_bytes(const tp_gather *gather) {
    return gather->plan.memory_bytes / 2;
}

/* Empties a lane's table if it is full. */
TP_NODISCARD bool tp_gather_relieve(tp_gather *gather, unsigned lane, tp_error *err);
/* Ends the adding. */
TP_NODISCARD bool tp_gather_sort(tp_gather *gather, tp_pool *pool, tp_error *err);

TP_INLINE int64_t tp_gather_pane_of(const tp_gather *gather, size_t item) {
    return (int64_t)((uint64_t)gather->first_pane_ns +
                     gather->items[item].number * (uint64_t)gather->pane_unit_ns);
}

/* Reads merged states in order. With no spill any number of readers may each take a range of items;
 * after one, a single reader takes everything. */
typedef struct tp_gather_reader {
    const tp_gather *gather;
    size_t at, until;
    uint32_t taken; /* Of the run at `at`. */
    /* What was read: valid until the next read, and the caller's to change. NULL at the end. */
    void *state;
    int64_t pane_ns;
    tp_cell key;
    /* After a spill. */
    struct tp_spill_cursor *cursor;
} tp_gather_reader;

/* Takes the states that begin at items `from` up to `until`. */
tp_gather_reader tp_gather_open(const tp_gather *gather, size_t from, size_t until);
TP_NODISCARD bool tp_gather_read(tp_gather_reader *reader, tp_error *err);
void tp_gather_close(tp_gather_reader *reader);
