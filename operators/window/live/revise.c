/* Writing again the windows that ticks have changed. */
#include "operators/window/live/parts.h"

static tp_ranked *changes_of(const tp_live *live) { return (tp_ranked *)live->changes.data; }
static size_t change_count(const tp_live *live) { return live->changes.size / sizeof(tp_ranked); }
static int64_t pane_of(tp_ranked change) { return (int64_t)(change.number ^ (uint64_t)INT64_MIN); }

void tp_live_mark_changed(tp_live *live, uint32_t id, tp_pane *pane, bool announced) {
    pane->announced |= announced;
    if (pane->changed) return;
    pane->changed = true;
    const tp_ranked change = {.number = (uint64_t)pane->start_ns ^ (uint64_t)INT64_MIN, .rank = id};
    tp_buffer_append(&live->changes, &change, sizeof change);
    if (live->rules.subject->change != NULL)
        live->rules.subject->change(live, tp_live_series(live, id), pane);
}

/* A weekend's sessions may lie between a Friday night and the rest of its trading day. */
static const void *earlier_that_day(const tp_live *live, const tp_series *series, uint32_t index) {
    const int32_t day = tp_live_day_of(live, series, index);
    while (index-- > 0) {
        const int32_t other = tp_live_day_of(live, series, index);
        if (other == day) return tp_series_pane(series, index)->state;
        if (!tp_calendar_has_sessions(live->rules.grid.calendar) ||
            (other < day && tp_calendar_trades_on(live->rules.grid.calendar, other)))
            break;
    }
    return NULL;
}

/* A change runs on through later panes for as long as it makes a difference. */
static void settle(tp_live *live, tp_ranked change) {
    const tp_series *series = tp_live_series(live, change.rank);
    const uint32_t first = tp_deque_seek(&series->panes, pane_of(change));
    for (uint32_t index = first; index < series->panes.count; index++) {
        tp_pane *pane = tp_series_pane(series, index);
        if (live->rules.fold->settle(pane->state, earlier_that_day(live, series, index)))
            tp_live_mark_changed(live, change.rank, pane, live->rules.updates);
        else if (index > first &&
                 tp_live_day_of(live, series, index) >= tp_live_day_of(live, series, first))
            return;
    }
}

/* Writes the windows that hold or repeat a pane, from `*done_ns` on. */
static bool write_change(tp_live *live, tp_ranked change, int64_t *done_ns, tp_output *out,
                         tp_error *err) {
    const uint32_t id = change.rank;
    const tp_series *series = tp_live_series(live, id);
    const uint32_t index = tp_deque_seek(&series->panes, pane_of(change));
    tp_pane *pane = tp_series_pane(series, index);
    const bool announced = pane->announced;
    pane->changed = pane->announced = false;
    tp_live_mark_unsaved(live, id, pane);
    tp_live_cool(live, id);
    for (uint32_t at = index; at < series->panes.count; at++) {
        const tp_pane *owner = tp_series_pane(series, at);
        if (owner->first_ns > pane->start_ns) break;
        for (int64_t start_ns = MAX(owner->first_ns, *done_ns);
             (start_ns = tp_live_owned(live, series, at, start_ns)) != TP_NEVER;
             start_ns = *done_ns = live->printer.edges.window.next_ns) {
            const bool closed = start_ns < owner->next_ns, holds = start_ns <= pane->start_ns;
            if (!(holds ? closed || announced : closed && at == index)) break;
            if (!tp_live_write(live, id, at, start_ns, closed ? TP_STATUS_REVISED : TP_STATUS_OPEN,
                               out, err))
                return false;
        }
    }
    return true;
}

static void sort_changes(tp_live *live) {
    tp_ranked *spare = (tp_ranked *)tp_buffer_reserve(&live->scratch, live->changes.size);
    tp_radix_by_number(changes_of(live), spare, change_count(live));
    tp_radix_by_rank(changes_of(live), spare, change_count(live));
}

bool tp_live_revise(tp_live *live, tp_output *out, tp_error *err) {
    if (live->changes.size == 0) return true;
    if (live->rules.fold->settle != NULL) {
        sort_changes(live);
        for (size_t i = 0, count = change_count(live); i < count; i++)
            settle(live, changes_of(live)[i]);
    }
    sort_changes(live);
    const tp_ranked *changes = changes_of(live);
    int64_t done_ns = TP_NO_TIME;
    for (size_t i = 0; i < change_count(live); i++) {
        if (i > 0 && changes[i].rank != changes[i - 1].rank) done_ns = TP_NO_TIME;
        if (!write_change(live, changes[i], &done_ns, out, err)) return false;
    }
    live->changes.size = 0;
    return true;
}
