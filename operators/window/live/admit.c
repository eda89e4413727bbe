/* Ticks find their panes, or are too late. */
#include "operators/window/live/parts.h"

static void **hot_states(const tp_live *live) { return (void **)live->hot.data; }

/* Makes the pane the key's hot one. False if its windows are forgotten. */
static bool heat(tp_live *live, uint32_t id, int64_t start_ns) {
    tp_series *series = tp_live_open_series(live, id);
    const uint32_t index = tp_deque_seek(&series->panes, start_ns);
    const bool is_new =
        index == series->panes.count || tp_series_pane(series, index)->start_ns != start_ns;
    if (series->floor_ns != TP_NO_TIME &&
        tp_grid_first_window(tp_live_grid(live), start_ns) <= series->floor_ns)
        return false;
    tp_pane *pane =
        is_new ? tp_live_insert_pane(live, series, index, start_ns) : tp_series_pane(series, index);
    if (is_new) tp_live_schedule(live, id, index);
    /* A stock that comes back after it was forgotten starts with a floor. */
    if (series->floor_ns != TP_NO_TIME && !series->stored) tp_live_mark_unsaved(live, id, NULL);
    if (live->rules.updates || live->rules.fold->settle != NULL || pane->next_ns > pane->first_ns ||
        index + 1 < series->panes.count)
        tp_live_mark_changed(live, id, pane, live->rules.updates);
    tp_live_mark_unsaved(live, id, pane);
    tp_keys_at(&live->keys, id)->mark = start_ns;
    hot_states(live)[id] = pane->state;
    return true;
}

/* Each window's last tick says when a quiet market will have passed it. */
static void hear_times(tp_live *live, const tp_placed *placed) {
    const tp_batch *batch = placed->batch;
    const bool one_pane =
        memcmp(placed->panes, placed->panes + 1, (batch->count - 1) * sizeof *placed->panes) == 0;
    for (uint32_t row = one_pane ? batch->count - 1 : 0; row < batch->count; row++) {
        const int64_t pane_ns = placed->panes[row];
        if (row + 1 < batch->count && placed->panes[row + 1] == pane_ns) continue;
        tp_slot *slot =
            tp_agenda_find(&live->agenda, tp_grid_first_window(tp_live_grid(live), pane_ns));
        if (slot != NULL) tp_agenda_hear(&live->agenda, slot, batch->time[row], batch->arrival_ns);
    }
}

/* Adds the rows from `*from` up to `until`, before their panes move or are written. */
static bool add_run(tp_live *live, const tp_placed *placed, uint32_t *from, uint32_t until,
                    tp_error *err) {
    const uint32_t first = *from;
    *from = until;
    return first == until || live->rules.subject->add(live, placed, first, until, err);
}

/* Stocks leave a pane at about the same time, and what each then needs has left the cache. */
TP_INLINE void prefetch_series(const tp_live *live, const tp_placed *placed, uint32_t from) {
    uint32_t cold[TP_BATCH_ROWS];
    size_t count = 0;
    for (uint32_t row = from; row < placed->batch->count; row++) {
        cold[count] = placed->ids[row];
        count += tp_keys_at(&live->keys, cold[count])->mark != placed->panes[row];
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(tp_live_series(live, cold[i]));
        __builtin_prefetch(&tp_live_series(live, cold[i])->stirred, 1);
    }
    for (size_t i = 0; i < count; i++) tp_series_prefetch_newest(tp_live_series(live, cold[i]));
}

TP_INLINE bool add_rows(tp_live *live, tp_placed *placed, bool may_announce, tp_output *out,
                        tp_error *err) {
    const tp_batch *batch = placed->batch;
    const tp_key *keys = tp_keys_at(&live->keys, 0);
    void **hot = hot_states(live);
    uint32_t from = 0, misses = 0;
    for (uint32_t row = 0, count = batch->count; row < count; row++) {
        const uint32_t id = placed->ids[row];
        if (G_UNLIKELY(keys[id].mark != placed->panes[row])) {
            if (misses++ == 0) prefetch_series(live, placed, row);
            if (!add_run(live, placed, &from, row, err)) return false;
            if (!heat(live, id, placed->panes[row])) {
                tp_output_reject(out, batch, row,
                                 "too late: its window is no longer kept; a longer --revise, or "
                                 "more --memory, would keep it");
                from = row + 1;
                continue;
            }
        }
        placed->states[row] = hot[id];
        __builtin_prefetch(hot[id], 1); /* Each stock's panes lie on a page of their own. */
        if (!may_announce ||
            !(live->rules.updates_each_tick || live->rules.fold->is_news(hot[id], batch, row)))
            continue;
        tp_live_mark_changed(live, id, (tp_pane *)hot[id] - 1, true);
        if (!add_run(live, placed, &from, row + 1, err) || !tp_live_revise(live, out, err))
            return false;
    }
    return add_run(live, placed, &from, batch->count, err);
}

bool tp_live_add(tp_operator *op, G_GNUC_UNUSED unsigned lane, tp_batch *batch, tp_output *out,
                 tp_error *err) {
    tp_live *live = (tp_live *)op;
    tp_placed placed;
    placed.batch = batch;
    tp_grid_place_batch(tp_live_grid(live), batch, &op->needs, out->ledger, placed.panes);
    if (batch->count == 0) return true;
    tp_edges *edges = &live->printer.edges;
    if (batch->zoned && !edges->zoned)
        *edges = (tp_edges){edges->rules, edges->grid, .zoned = true};
    tp_keys_intern(&live->keys, batch->key, batch->count, placed.ids);
    tp_buffer_extend(&live->hot, tp_keys_limit(&live->keys) * sizeof(void *));
    tp_buffer_extend(&live->series, tp_keys_limit(&live->keys) * sizeof(tp_series));
    const bool ok = live->rules.updates_each_tick || live->rules.fold->is_news != NULL
                        ? add_rows(live, &placed, true, out, err)
                        : add_rows(live, &placed, false, out, err);
    hear_times(live, &placed);
    return ok;
}
