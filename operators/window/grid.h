/* Where windows begin and end. Time is cut into panes, one step long, and a window is a run of
 * them. Both are known by their start. Threads: a grid remembers its last answers, so each thread
 * needs its own. */
#pragma once

#include "stream/core/kernel.h"
#include "stream/core/operator.h"

typedef struct tp_grid_rules {
    const tp_calendar *calendar;
    int64_t step_ns;
    int64_t steps; /* Panes in a window. */
    bool closed_right;
    /* A trading day is known by the start of its last session, so that days order by their dates:
     * its first, on Friday night, may come before a Saturday that had ticks. */
    bool days_by_date;
    tp_kernel kernel;
} tp_grid_rules;

/* Checks --window and --every. */
TP_NODISCARD bool tp_grid_rules_set(tp_grid_rules *rules, const tp_operator_setup *setup,
                                    int64_t default_window_ns, tp_error *err);
TP_INLINE bool tp_grid_is_daily(const tp_grid_rules *rules) { return rules->step_ns % TP_DAY == 0; }

typedef struct tp_window {
    int64_t start_ns, end_ns;
    int64_t panes_until_ns; /* Its panes start before this. */
    int64_t over_ns;        /* No tick at or after this joins it. */
    int64_t next_ns;        /* The start of the next window. */
    int32_t day;            /* The trading day, or else the date of its start. */
} tp_window;

typedef struct tp_grid tp_grid;

tp_grid *tp_grid_create(const tp_grid_rules *rules);
void tp_grid_destroy(tp_grid *grid); /* Accepts NULL. */

/* The pane of each time, or TP_NO_TIME if it is off session. Returns how many are. */
uint32_t tp_grid_place(tp_grid *grid, const int64_t *times, uint32_t count, int64_t *panes);
/* The same for a batch, from which it removes the off-session rows. */
void tp_grid_place_batch(tp_grid *grid, tp_batch *batch, const tp_needs *needs, tp_ledger *ledger,
                         int64_t *panes);

tp_window tp_grid_window(tp_grid *grid, int64_t start_ns);
/* The start of the earliest window that holds a pane. The latest starts with the pane. */
int64_t tp_grid_first_window(tp_grid *grid, int64_t pane_ns);

/* The trading day that was the last to begin, or else the date. */
int32_t tp_grid_day_at(const tp_grid *grid, int64_t time_ns);

/* For --fill after a stock's pane at `pane_ns`: the first window from `start_ns` on that lies on a
 * day with trading; and whether the gap up to the window at `after_ns` is short enough. */
int64_t tp_grid_fillable(tp_grid *grid, int64_t pane_ns, int64_t start_ns);
bool tp_grid_bridges(tp_grid *grid, int64_t pane_ns, int64_t after_ns);

/* The edges of windows as text, made once for each window. Starts zeroed but for the first three
 * fields, and must not move once used. */
typedef struct tp_edges {
    const tp_grid_rules *rules;
    tp_grid *grid;
    bool zoned;
    tp_window window;
    tp_cell start, end;
    tp_cell date; /* Only where the step is whole days. */
    char text[3 * TP_TIME_CHARS + TP_PADDING];
} tp_edges;

void tp_edges_make(tp_edges *edges, int64_t start_ns);

TP_INLINE void tp_edges_move(tp_edges *edges, int64_t start_ns) {
    if (edges->window.start_ns != start_ns || edges->start.data == NULL)
        tp_edges_make(edges, start_ns);
}
