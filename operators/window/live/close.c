/* Closing windows as time moves on, and at the end. */
#include "operators/window/live/parts.h"

enum { AHEAD = 8 };

typedef enum occasion { IN_TIME, AT_END, AT_STOP } occasion;

/* With no more ticks to come, an empty window is written only if the finite answer has it. */
static bool leads_nowhere(const tp_live *live, const tp_series *series, uint32_t index,
                          int64_t start_ns) {
    const int64_t pane_ns = tp_series_pane(series, index)->start_ns;
    return start_ns > pane_ns && (index + 1 == series->panes.count ||
                                  !tp_grid_bridges(tp_live_grid(live), pane_ns,
                                                   tp_series_pane(series, index + 1)->first_ns));
}

static bool close_window(tp_live *live, const tp_slot *slot, uint32_t id, occasion when,
                         tp_output *out, tp_error *err) {
    const tp_window *window = &live->printer.edges.window;
    const tp_series *series = tp_live_series(live, id);
    const uint32_t after = tp_deque_seek(&series->panes, window->panes_until_ns);
    if (after == 0) return true;
    const uint32_t index = after - 1;
    tp_pane *pane = tp_series_pane(series, index);
    if (tp_live_owned(live, series, index, pane->next_ns) != slot->start_ns ||
        (when != IN_TIME && leads_nowhere(live, series, index, slot->start_ns)))
        return true;
    if (!tp_live_write(live, id, index, slot->start_ns,
                       when == AT_STOP ? TP_STATUS_OPEN : TP_STATUS_CLOSED, out, err))
        return false;
    pane->next_ns = window->next_ns;
    tp_live_mark_unsaved(live, id, pane);
    tp_slot *next = tp_live_schedule(live, id, index);
    if (next != NULL) tp_agenda_hear(&live->agenda, next, slot->tick_ns, slot->heard_ns);
    if (when == IN_TIME) tp_live_forget_behind(live, id, index, slot->start_ns);
    return true;
}

static tp_cell key_of(const void *keys, uint32_t id) { return tp_keys_cell(keys, id); }

/* The oldest panes may be forgotten, and the newest are written. */
TP_INLINE void prefetch_ends(const tp_series *series) {
    if (series->panes.count < 2) return;
    __builtin_prefetch(tp_series_pane(series, 0));
    __builtin_prefetch(tp_series_pane(series, 1));
    tp_series_prefetch_newest(series);
}

static bool close_slot(tp_live *live, const tp_slot *slot, occasion when, tp_output *out,
                       tp_error *err) {
    tp_ranked *stocks =
        (tp_ranked *)tp_buffer_reserve(&live->scratch, 2 * sizeof *stocks * slot->count);
    size_t count = 0;
    for (uint32_t i = 0; i < slot->count; i++)
        if (tp_live_series(live, slot->ids[i])->exists)
            stocks[count++] = (tp_ranked){.ref = slot->ids[i]};
    tp_radix_by_text(stocks, stocks + count, count, key_of, &live->keys);
    tp_edges_move(&live->printer.edges, slot->start_ns);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) prefetch_ends(tp_live_series(live, stocks[i + AHEAD].ref));
        if (!close_window(live, slot, stocks[i].ref, when, out, err)) return false;
    }
    return true;
}

static bool close_due(tp_live *live, const tp_moment *moment, occasion when, tp_output *out,
                      tp_error *err) {
    bool ok = true;
    for (tp_slot slot; ok && tp_agenda_take(&live->agenda, moment, &slot); g_free(slot.ids))
        ok = close_slot(live, &slot, when, out, err);
    return ok;
}

bool tp_live_advance(tp_operator *op, const tp_moment *moment, tp_output *out, tp_error *err) {
    tp_live *live = (tp_live *)op;
    live->moment = *moment;
    if (!tp_live_revise(live, out, err) || !close_due(live, moment, IN_TIME, out, err))
        return false;
    tp_live_keep_to_memory(live);
    return true;
}

int64_t tp_live_due_ns(const tp_operator *op) {
    const tp_live *live = (const tp_live *)op;
    return tp_agenda_due_ns(&live->agenda, &live->moment);
}

/* Exchanges how far each pane has closed its windows with what `kept` holds, which starts empty. */
static void keep_progress(tp_live *live, GArray *kept) {
    const bool restores = kept->len > 0;
    for (uint32_t id = 0, at = 0; id < live->series.size / sizeof(tp_series); id++) {
        const tp_series *series = tp_live_series(live, id);
        for (uint32_t index = 0; index < series->panes.count; index++) {
            tp_pane *pane = tp_series_pane(series, index);
            if (restores)
                pane->next_ns = g_array_index(kept, int64_t, at++);
            else
                g_array_append_val(kept, pane->next_ns);
        }
    }
}

bool tp_live_finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err) {
    tp_live *live = (tp_live *)op;
    if (!tp_live_revise(live, out, err)) return false;
    const tp_moment end = {.event_ns = TP_NEVER};
    if (!stopped) return close_due(live, &end, AT_END, out, err);
    /* What is saved after a stop still has these windows open. */
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(int64_t));
    keep_progress(live, kept);
    const bool ok = close_due(live, &end, AT_STOP, out, err);
    keep_progress(live, kept);
    return ok;
}
