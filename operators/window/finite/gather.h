/* The states of a finite run: a table for each lane, which goes to the sorter when it is full, and
 * at the end all of them merged and in order. */
#pragma once

#include "operators/window/finite/table.h"
#include "operators/window/fold.h"
#include "operators/window/radix.h"
#include "stream/sort/sorter.h"

typedef struct tp_gather_plan {
    const tp_fold *fold;
    bool by_key; /* In order of key, then pane; else of pane, then key. */
    unsigned lanes;
    size_t memory_bytes;
    /* What the reader will need if nothing spills: for each key, and for up to `held_panes` of its
     * panes. */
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
    /* Set by tp_gather_sort. With no spill: each record's pane, its key's rank and its reference.
     */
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
