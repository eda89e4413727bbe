/* Windows over live input: when each is closed, revised and forgotten. What a pane holds, and how a
 * window is written, is the subject's.
 *
 * Each stock has a series of panes. A window is owned by its latest pane, and an empty one by the
 * pane that it repeats. A pane closes its windows in order, but panes do not wait for one another:
 * so a wrongly stamped tick, in a pane of its own, moves nothing else. */
#pragma once

#include "operators/window/live/agenda.h"
#include "operators/window/printer.h"
#include "operators/window/streak.h"
#include "stream/core/keys.h"

typedef struct tp_pane {
    int64_t start_ns;
    int64_t first_ns; /* The first window that holds it. */
    int64_t next_ns;  /* Its windows before this one have been closed. */
    bool changed, announced, unsaved;
    bool stored; /* A record is named after it. Any other is saved in that of the next such pane. */
    _Alignas(16) char state[];
} tp_pane;

typedef struct tp_series {
    tp_deque panes;
    int64_t floor_ns; /* Windows up to this one are forgotten. TP_NO_TIME if none are. */
    void *totals;     /* The subject's, for rolling. */
    bool exists, unsaved, stored;
    bool stirred; /* It has had a tick since the last search for dormant series. */
    uint32_t
        packed_bytes; /* If not 0, it is dormant: `panes` is empty, and its block holds these. */
    tp_streak streak;
} tp_series;

typedef struct tp_live tp_live;

/* Rows of a batch, each with its series, the start of its pane and that pane's state. */
typedef struct tp_placed {
    const tp_batch *batch;
    uint32_t ids[TP_BATCH_ROWS];
    int64_t panes[TP_BATCH_ROWS];
    void *states[TP_BATCH_ROWS];
} tp_placed;

/* All but `add` and `write` may be NULL. */
typedef struct tp_subject {
    bool (*add)(tp_live *live, const tp_placed *placed, uint32_t from, uint32_t until,
                tp_error *err);
    /* Writes the window that the live's `edges` are at. `owner` indexes the series' panes. */
    bool (*write)(tp_live *live, uint32_t id, uint32_t owner, tp_status status, tp_output *out,
                  tp_error *err);
    /* A pane is about to change, and a window that holds it may have been written. */
    void (*change)(tp_live *live, tp_series *series, const tp_pane *pane);
    void (*free_pane)(tp_live *live, tp_series *series, tp_pane *pane);
    void (*free_totals)(tp_live *live, tp_series *series);
    /* For states that are more than their own bytes. */
    void (*pack)(const tp_series *series, const tp_pane *pane, tp_buffer *out);
    bool (*unpack)(tp_live *live, tp_series *series, tp_pane *pane, tp_text bytes);
} tp_subject;

typedef struct tp_live_rules {
    const tp_subject *subject;
    const tp_fold *fold; /* For its `state_bytes`, `settle` and `is_news`. */
    tp_grid_rules grid;
    bool fill;
    bool updates, updates_each_tick;
    int64_t lateness_ns, revise_ns;
    size_t memory_bytes;
    const struct tp_context *context;
} tp_live_rules;

/* The first member of each subject's operator. It must not move. */
struct tp_live {
    tp_operator op;
    tp_live_rules rules;
    tp_printer printer;
    tp_keys keys;     /* Each key's `mark` is the pane that takes ticks with no more ado. */
    tp_buffer hot;    /* That pane's state, by the key's number. */
    tp_buffer series; /* Likewise. */
    tp_agenda agenda;
    tp_moment moment;
    tp_buffer changes; /* Of tp_ranked: a pane's start and its series. */
    tp_buffer scratch;

    size_t bytes; /* Of panes and totals. Subjects add what they allocate. */
    size_t shed_at_bytes;
    bool told_of_shedding, told_of_excess;
    int64_t panes_until_search; /* To be made, before the next search for dormant series. */
    int64_t *floors;            /* Of series that were forgotten whole, by a hash of the key. */

    bool saves, floors_unsaved, zoned_stored;
    tp_buffer unsaved; /* Of tp_ranked: a series, and a pane's start or TP_NO_TIME. */
    tp_buffer dropped; /* Keys to remove from the store, each after its size. */
};

/* Fills in the rules that come from the settings. */
tp_live_rules tp_live_rules_of(const tp_operator_setup *setup, const tp_subject *subject,
                               const tp_fold *fold, const tp_grid_rules *grid);
void tp_live_init(tp_live *live, const tp_live_rules *rules);

TP_INLINE tp_series *tp_live_series(const tp_live *live, uint32_t id) {
    return (tp_series *)live->series.data + id;
}

TP_INLINE tp_pane *tp_series_pane(const tp_series *series, uint32_t index) {
    return tp_deque_at(&series->panes, index);
}

/* Has a pane, or with NULL the series' own fields, written by the next save. */
void tp_live_mark_unsaved(tp_live *live, uint32_t id, tp_pane *pane);

/* These are an operator's functions. */
bool tp_live_add(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out, tp_error *err);
bool tp_live_advance(tp_operator *op, const tp_moment *moment, tp_output *out, tp_error *err);
int64_t tp_live_due_ns(const tp_operator *op);
bool tp_live_finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err);
bool tp_live_save(tp_operator *op, tp_store *store, tp_error *err);
bool tp_live_load(tp_operator *op, tp_store *store, tp_error *err);
void tp_live_destroy(tp_operator *op);
