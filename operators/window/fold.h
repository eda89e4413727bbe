/* A fold sums up the ticks of one stock and pane in a state of fixed size. All else, from the grid
 * to the output, is the window module's. */
#pragma once

#include "operators/window/cells.h"
#include "operators/window/grid.h"

enum { TP_FOLD_MAX_BYTES = 192, TP_FOLD_MAX_COLUMNS = 8 };

/* Room for any fold's state. All zeros is the state of no ticks. */
typedef struct tp_fold_state {
    _Alignas(16) char bytes[TP_FOLD_MAX_BYTES];
} tp_fold_state;

/* A saved pane has ticks, and too few for a window's count to wrap. */
TP_INLINE bool tp_fold_ticks_are_sound(uint64_t ticks) {
    return ticks > 0 && ticks < INT64_MAX / TP_MAX_WINDOW_STEPS;
}

/* A smaller stand-in for a fold's state, which holds only so many ticks. A finite run keeps these.
 * All zeros is the tally of no ticks. */
typedef struct tp_tally {
    size_t bytes;
    /* Adds rows as a fold does. Lists the rows that have just filled theirs, which
     * then takes no further batch, and returns how many they are. */
    uint32_t (*add)(void *const *tallies, const tp_batch *batch, uint32_t from, uint32_t until,
                    uint16_t *filling);
    /* Adds one to another, unless that would fill it. Neither is full. */
    bool (*join)(void *tally, const void *more);
    /* The first sets a state from a tally, and the second adds one to it. */
    void (*widen)(void *state, const void *tally);
    void (*merge)(void *state, const void *tally);
} tp_tally;

typedef struct tp_fold {
    size_t state_bytes;
    const tp_tally *tally; /* May be NULL. */
    /* Adds each row from `from` up to `until` to its own one of `states`. */
    void (*add)(void *const *states, const tp_batch *batch, uint32_t from, uint32_t until);
    /* Neither is empty. Between equals, `more` counts as the later. */
    void (*merge)(void *state, const void *more);
    /* May be NULL. Completes a pane from the stock's one before it on that day, or from NULL.
     * Returns whether that changed it. */
    bool (*settle)(void *state, const void *before);
    /* May be NULL. Whether a row about to be added is worth an `open` row in a live run. */
    bool (*is_news)(const void *state, const tp_batch *batch, uint32_t row);
    /* Whether a state that was loaded is safe to merge and write. */
    bool (*is_sound)(const void *state);
    void (*write)(const tp_result *results, size_t count, tp_fold_cells *cells);
    const char *columns[TP_FOLD_MAX_COLUMNS + 1];
} tp_fold;

/* For states whose size is a multiple of 16, and too small to be worth a call. */
TP_INLINE void tp_fold_copy(const tp_fold *fold, void *to, const void *from) {
    const size_t size = fold->state_bytes;
    memcpy(to, from, 16);
    for (size_t at = 16; at < size; at += 16) {
        memcpy((char *)to + at, (const char *)from + at, 16);
        __asm__(""); /* Or the compiler turns the loop back into a call. */
    }
}

/* These take what a finite run keeps: a tally, or a state if the fold has none. */
TP_INLINE void tp_fold_take(const tp_fold *fold, void *state, const void *kept) {
    if (fold->tally != NULL)
        fold->tally->widen(state, kept);
    else
        tp_fold_copy(fold, state, kept);
}

TP_INLINE void tp_fold_take_more(const tp_fold *fold, void *state, const void *kept) {
    (fold->tally != NULL ? fold->tally->merge : fold->merge)(state, kept);
}

/* A fold with the settings of one operator. */
typedef struct tp_folding {
    const tp_fold *fold;
    tp_grid_rules rules;
    tp_needs needs;
    bool fill;
    bool by_date;        /* A `date` column stands for the window's edges. */
    bool refuses_totals; /* Nobody has said whether sizes are running totals. */
} tp_folding;

/* Fills in what every fold has in common, given `fold` and the fold's own `needs`. */
tp_operator *tp_fold_create(tp_folding folding, int64_t default_window_ns,
                            const tp_operator_setup *setup, tp_error *err);
tp_operator *tp_finite_fold_create(const tp_folding *folding, const tp_operator_setup *setup);
tp_operator *tp_live_fold_create(const tp_folding *folding, const tp_operator_setup *setup);
