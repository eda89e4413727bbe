#include "operators/window/deque.h"
#include "operators/window/fill.h"
#include "operators/window/spans.h"
#include "operators/window/stretch.h"

enum { LONGEST_WINDOW_DAYS = 3660, LONG_PANE_ROWS = 32 };
/* Years of sessions. A hint serves some 73 minutes, and the hints come round after 14 months. */
enum { MOST_KNOWN = 8192, HINTS = 8192, HINT_TIME_BITS = 42 };

struct tp_grid {
    tp_grid_rules rules;
    bool has_sessions;
    const tp_stretch *recent;
    tp_deque known;        /* The stretches found so far, in order. */
    uint16_t hints[HINTS]; /* Where in them a time is likely to be, or just before. */
};

bool tp_grid_rules_set(tp_grid_rules *rules, const tp_operator_setup *setup,
                       int64_t default_window_ns, tp_error *err) {
    const tp_operator_settings *settings = setup->settings;
    const int64_t window_ns = settings->window_ns != 0 ? settings->window_ns : default_window_ns;
    const int64_t step_ns = settings->every_ns != 0 ? settings->every_ns : window_ns;
    if (window_ns % step_ns != 0)
        return tp_refuse(err, "--every must divide --window, as in --window 5m --every 1m");
    if (window_ns / step_ns > TP_MAX_WINDOW_STEPS)
        return tp_refuse(err,
                         "--window is %" G_GINT64_FORMAT " steps long, and the limit is 86,400; "
                         "give a longer --every",
                         window_ns / step_ns);
    if (window_ns > LONGEST_WINDOW_DAYS * TP_DAY)
        return tp_refuse(err, "--window is longer than the limit of %dd", LONGEST_WINDOW_DAYS);
    if (window_ns > TP_DAY && tp_calendar_has_sessions(setup->calendar))
        return tp_refuse(err, "with --sessions a window ends with its session, or with its trading "
                              "day if it is 1d, so --window cannot be longer than that");
    *rules = (tp_grid_rules){setup->calendar, step_ns, window_ns / step_ns, settings->closed_right,
                             .kernel = tp_kernel_in_use()};
    return true;
}

tp_grid *tp_grid_create(const tp_grid_rules *rules) {
    tp_grid *grid = g_new0(tp_grid, 1);
    grid->rules = *rules;
    grid->has_sessions = tp_calendar_has_sessions(rules->calendar);
    static const tp_stretch none;
    grid->recent = &none;
    grid->known.item_bytes = sizeof(tp_stretch);
    return grid;
}

void tp_grid_destroy(tp_grid *grid) {
    if (grid != NULL) tp_deque_free(&grid->known);
    g_free(grid);
}

TP_INLINE bool holds(const tp_stretch *stretch, int64_t time_ns) {
    return (uint64_t)time_ns - (uint64_t)stretch->ticks_from_ns <
           (uint64_t)stretch->ticks_until_ns - (uint64_t)stretch->ticks_from_ns;
}

static uint32_t find_known(tp_grid *grid, int64_t time_ns) {
    if (grid->known.count == MOST_KNOWN) grid->known.count = 0;
    const uint32_t after = tp_deque_seek(&grid->known, time_ns + 1);
    if (after > 0 && holds(tp_deque_at(&grid->known, after - 1), time_ns)) return after - 1;
    *(tp_stretch *)tp_deque_insert(&grid->known, after) = tp_stretch_find(&grid->rules, time_ns);
    return after;
}

static const tp_stretch *hinted_stretch(tp_grid *grid, int64_t time_ns) {
    uint16_t *hint = &grid->hints[(uint64_t)(time_ns >> HINT_TIME_BITS) % HINTS];
    for (uint32_t index = *hint; index < MIN(*hint + 3U, grid->known.count); index++)
        if (holds(tp_deque_at(&grid->known, index), time_ns))
            return tp_deque_at(&grid->known, index);
    *hint = (uint16_t)find_known(grid, time_ns);
    return tp_deque_at(&grid->known, *hint);
}

/* Valid until the next call. */
TP_INLINE const tp_stretch *stretch_at(tp_grid *grid, int64_t time_ns) {
    if (G_UNLIKELY(!holds(grid->recent, time_ns))) grid->recent = hinted_stretch(grid, time_ns);
    return grid->recent;
}

static const tp_stretch *stretch_of_pane(tp_grid *grid, int64_t pane_ns) {
    return stretch_at(grid, pane_ns + grid->rules.closed_right);
}

static uint64_t distance(int64_t from_ns, int64_t until_ns) {
    return (uint64_t)until_ns - (uint64_t)from_ns;
}

TP_INLINE int64_t pane_in(const tp_stretch *stretch, int64_t shift_ns, int64_t time_ns) {
    const uint64_t step_ns = (uint64_t)stretch->step_ns;
    const int64_t inside_ns = CLAMP(time_ns - shift_ns, stretch->from_ns, stretch->until_ns - 1);
    const uint64_t offset_ns = distance(stretch->from_ns, inside_ns);
    /* The count of steps may be one short. */
    const uint64_t steps = (uint64_t)((unsigned __int128)offset_ns * stretch->step_inverse >> 64);
    const uint64_t rest_ns = offset_ns - steps * step_ns;
    return inside_ns - (int64_t)MIN(rest_ns, rest_ns - step_ns);
}

/* Places the rows that stay in the first one's pane, which may be none. */
static uint32_t place_pane(tp_grid *grid, const int64_t *times, uint32_t count, int64_t *panes) {
    const tp_stretch *stretch = stretch_at(grid, times[0]);
    if (stretch->step_ns == 0) return 0;
    const int64_t shift_ns = grid->rules.closed_right;
    const int64_t pane_ns = pane_in(stretch, shift_ns, times[0]);
    const int64_t from_ns =
        pane_ns == stretch->from_ns ? stretch->ticks_from_ns : pane_ns + shift_ns;
    const int64_t until_ns = MIN(pane_ns + shift_ns + stretch->step_ns, stretch->ticks_until_ns);
    if (until_ns <= from_ns) return 0;
    const tp_pane_reach reach = {pane_ns, from_ns, distance(from_ns, until_ns)};
    return TP_KERNEL_PICK(grid->rules.kernel, tp_spans)->place(reach, times, count, panes);
}

/* Places the rows that stay in the first one's stretch. */
static uint32_t place_stretch(tp_grid *grid, const int64_t *times, uint32_t count, int64_t *panes) {
    const tp_stretch stretch = *stretch_at(grid, times[0]);
    const int64_t shift_ns = grid->rules.closed_right;
    uint32_t row = 0;
    for (; row < count && holds(&stretch, times[row]); row++)
        panes[row] = stretch.step_ns != 0 ? pane_in(&stretch, shift_ns, times[row]) : TP_NO_TIME;
    return row;
}

uint32_t tp_grid_place(tp_grid *grid, const int64_t *times, uint32_t count, int64_t *panes) {
    uint32_t row = 0, off_session = 0;
    /* Going a pane at a time pays only while panes are long. */
    for (uint32_t tries = 0; row < count && tries <= 1 + row / LONG_PANE_ROWS; tries++)
        row += place_pane(grid, times + row, count - row, panes + row);
    while (row < count) {
        const uint32_t placed = place_stretch(grid, times + row, count - row, panes + row);
        off_session += panes[row] == TP_NO_TIME ? placed : 0;
        row += placed;
    }
    return off_session;
}

void tp_grid_place_batch(tp_grid *grid, tp_batch *batch, const tp_needs *needs, tp_ledger *ledger,
                         int64_t *panes) {
    const uint32_t off_session = tp_grid_place(grid, batch->time, batch->count, panes);
    if (off_session == 0) return;
    ledger->used -= off_session;
    ledger->off_session += off_session;
    uint16_t rows[TP_BATCH_ROWS];
    uint32_t kept = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[kept] = (uint16_t)row;
        panes[kept] = panes[row];
        kept += panes[row] != TP_NO_TIME;
    }
    tp_batch_keep(batch, needs, rows, kept);
}

/* The edge `steps` panes later; no further than the end of a session. */
static int64_t edge_ahead(tp_grid *grid, int64_t edge_ns, uint64_t steps) {
    for (;;) {
        const tp_stretch *stretch = stretch_of_pane(grid, edge_ns);
        const uint64_t room_ns = distance(edge_ns, stretch->until_ns);
        const unsigned __int128 length_ns = (unsigned __int128)steps * (uint64_t)stretch->step_ns;
        if (length_ns <= room_ns) return edge_ns + (int64_t)length_ns;
        if (grid->has_sessions) return stretch->until_ns;
        steps -= room_ns / (uint64_t)stretch->step_ns;
        edge_ns = stretch->until_ns;
    }
}

int64_t tp_grid_first_window(tp_grid *grid, int64_t pane_ns) {
    for (uint64_t steps = (uint64_t)grid->rules.steps - 1; steps > 0;) {
        const tp_stretch *stretch = stretch_of_pane(grid, pane_ns - !grid->has_sessions);
        const uint64_t room_ns = distance(stretch->from_ns, pane_ns);
        const unsigned __int128 length_ns = (unsigned __int128)steps * (uint64_t)stretch->step_ns;
        if (length_ns <= room_ns) return pane_ns - (int64_t)length_ns;
        if (grid->has_sessions) return stretch->from_ns;
        steps -= room_ns / (uint64_t)stretch->step_ns;
        pane_ns = stretch->from_ns;
    }
    return pane_ns;
}

static int32_t date_at(const tp_grid *grid, int64_t time_ns) {
    const int64_t offset_ns = tp_calendar_span(grid->rules.calendar, time_ns).offset_ns;
    return (int32_t)tp_floor_divide(time_ns + offset_ns, TP_DAY);
}

int32_t tp_grid_day_at(const tp_grid *grid, int64_t time_ns) {
    return grid->has_sessions
               ? tp_calendar_session_before(grid->rules.calendar, time_ns).trading_day
               : date_at(grid, time_ns);
}

tp_window tp_grid_window(tp_grid *grid, int64_t start_ns) {
    const int64_t end_ns = edge_ahead(grid, start_ns, (uint64_t)grid->rules.steps);
    const tp_stretch *stretch = stretch_of_pane(grid, start_ns);
    const int64_t next_ns = start_ns + stretch->step_ns;
    return (tp_window){.start_ns = start_ns,
                       .end_ns = end_ns,
                       .panes_until_ns = grid->rules.steps == 1 ? start_ns + 1 : end_ns,
                       .over_ns = end_ns == stretch->until_ns ? stretch->over_ns
                                                              : end_ns + grid->rules.closed_right,
                       .next_ns = next_ns < stretch->until_ns ? next_ns : stretch->next_ns,
                       .day = grid->has_sessions ? stretch->trading_day : date_at(grid, start_ns)};
}

int64_t tp_grid_fillable(tp_grid *grid, int64_t pane_ns, int64_t start_ns) {
    if (!grid->has_sessions) return start_ns;
    const tp_calendar *calendar = grid->rules.calendar;
    /* A tick shows that its own day had trading, whatever the calendar says. */
    const int32_t shown = date_at(grid, stretch_of_pane(grid, pane_ns)->from_ns);
    for (;;) {
        const tp_stretch *stretch = stretch_of_pane(grid, start_ns);
        const int32_t date = date_at(grid, stretch->from_ns);
        if (date == shown || tp_calendar_trades_on(calendar, date)) return start_ns;
        start_ns = stretch->next_ns;
    }
}

bool tp_grid_bridges(tp_grid *grid, int64_t pane_ns, int64_t after_ns) {
    /* Most gaps are far too short for a change of the clock to matter. */
    const int64_t length_ns = grid->rules.step_ns * grid->rules.steps;
    if (after_ns < pane_ns + (TP_DAY / 2 - length_ns)) return true;
    const tp_window before = tp_grid_window(grid, pane_ns);
    return tp_fill_bridges(pane_ns, before.end_ns, tp_grid_fillable(grid, pane_ns, before.next_ns),
                           after_ns, edge_ahead(grid, after_ns, (uint64_t)grid->rules.steps));
}

void tp_edges_make(tp_edges *edges, int64_t start_ns) {
    const tp_grid_rules *rules = edges->rules;
    unsigned style = edges->zoned ? TP_TIME_ZONED : 0;
    if (rules->step_ns % TP_SECOND != 0)
        style |= rules->step_ns % TP_MILLISECOND != 0 ? TP_TIME_NANOS : TP_TIME_MILLIS;
    edges->window = tp_grid_window(edges->grid, start_ns);
    char *start = edges->text, *end = start + TP_TIME_CHARS;
    edges->start = (tp_cell){
        .data = start, .size = (uint32_t)tp_time_format(rules->calendar, start_ns, style, start)};
    edges->end = (tp_cell){.data = end,
                           .size = (uint32_t)tp_time_format(rules->calendar, edges->window.end_ns,
                                                            style | TP_TIME_IS_AN_END, end)};
    if (!tp_grid_is_daily(rules)) return;
    char *date = end + TP_TIME_CHARS;
    edges->date = (tp_cell){.data = date, .size = (uint32_t)tp_day_format(edges->window.day, date)};
}
