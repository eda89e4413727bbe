/* Stocks, their panes, and which windows each pane owns. */
#include "operators/window/live/parts.h"

/* The base, the one that closes, and one that is open. */
enum { EXTRA_PANES = 3 };

tp_live_rules tp_live_rules_of(const tp_operator_setup *setup, const tp_subject *subject,
                               const tp_fold *fold, const tp_grid_rules *grid) {
    return (tp_live_rules){.subject = subject,
                           .fold = fold,
                           .grid = *grid,
                           .updates = setup->settings->updates,
                           .lateness_ns = setup->settings->lateness_ns,
                           .revise_ns = setup->settings->revise_ns,
                           .memory_bytes = setup->memory_bytes,
                           .context = setup->context};
}

void tp_live_init(tp_live *live, const tp_live_rules *rules) {
    *live = (tp_live){
        .rules = *rules,
        .printer.edges = {.rules = &live->rules.grid, .grid = tp_grid_create(&rules->grid)},
        .agenda.slots.item_bytes = sizeof(tp_slot),
        .moment = {.event_ns = TP_NO_TIME, .complete_from_ns = TP_NO_TIME},
        .shed_at_bytes = rules->memory_bytes};
}

void tp_live_destroy(tp_operator *op) {
    tp_live *live = (tp_live *)op;
    const tp_subject *subject = live->rules.subject;
    for (uint32_t id = 0; id < live->series.size / sizeof(tp_series); id++) {
        tp_series *series = tp_live_series(live, id);
        for (uint32_t i = 0; subject->free_pane != NULL && i < series->panes.count; i++)
            subject->free_pane(live, series, tp_series_pane(series, i));
        if (series->totals != NULL) subject->free_totals(live, series);
        tp_deque_free(&series->panes);
    }
    tp_grid_destroy(tp_live_grid(live));
    tp_keys_free(&live->keys);
    tp_agenda_free(&live->agenda);
    g_free(live->floors);
    tp_buffer *buffers[] = {&live->hot,     &live->series,  &live->changes,
                            &live->scratch, &live->unsaved, &live->dropped};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++) tp_buffer_free(buffers[i]);
    g_free(live);
}

tp_series *tp_live_open_series(tp_live *live, uint32_t id) {
    tp_buffer_extend(&live->series, tp_keys_limit(&live->keys) * sizeof(tp_series));
    tp_series *series = tp_live_series(live, id);
    if (!series->exists)
        *series = (tp_series){.panes.item_bytes =
                                  (uint32_t)(sizeof(tp_pane) + live->rules.fold->state_bytes),
                              .floor_ns = tp_live_floor_of(live, id),
                              .exists = true};
    if (G_UNLIKELY(series->packed_bytes > 0)) tp_live_unpack(live, series);
    series->stirred = true;
    return series;
}

/* Stocks grow side by side, and the blocks that they outgrow are left as holes. So one that is a
 * third of the way to all that --revise keeps goes there in one step. */
static void make_room(const tp_live *live, tp_deque *panes) {
    const tp_live_rules *rules = &live->rules;
    if (panes->count < panes->capacity || live->told_of_shedding) return;
    const uint64_t kept = (uint64_t)(rules->revise_ns / rules->grid.step_ns) +
                          (uint64_t)rules->grid.steps + EXTRA_PANES;
    if (kept <= 3 * (uint64_t)panes->count) tp_deque_reserve(panes, (uint32_t)kept);
}

tp_pane *tp_live_insert_pane(tp_live *live, tp_series *series, uint32_t index, int64_t start_ns) {
    live->bytes -= tp_deque_bytes(&series->panes);
    make_room(live, &series->panes);
    tp_pane *pane = memset(tp_deque_insert(&series->panes, index), 0, series->panes.item_bytes);
    live->bytes += tp_deque_bytes(&series->panes);
    live->panes_until_search--;
    pane->start_ns = start_ns;
    pane->first_ns = pane->next_ns = tp_grid_first_window(tp_live_grid(live), start_ns);
    /* It takes over windows from the pane before, which may have closed some of them. */
    if (index > 0) pane->next_ns = MAX(pane->first_ns, tp_series_pane(series, index - 1)->next_ns);
    return pane;
}

int64_t tp_live_owned(const tp_live *live, const tp_series *series, uint32_t index,
                      int64_t start_ns) {
    const int64_t pane_ns = tp_series_pane(series, index)->start_ns;
    const int64_t until_ns =
        index + 1 < series->panes.count ? tp_series_pane(series, index + 1)->first_ns : TP_NEVER;
    if (start_ns >= until_ns) return TP_NEVER;
    if (start_ns <= pane_ns) return start_ns;
    if (!live->rules.fill) return TP_NEVER;
    tp_grid *grid = tp_live_grid(live);
    start_ns = tp_grid_fillable(grid, pane_ns, start_ns);
    return start_ns < until_ns &&
                   tp_grid_bridges(grid, pane_ns, tp_grid_window(grid, start_ns).next_ns)
               ? start_ns
               : TP_NEVER;
}

tp_slot *tp_live_schedule(tp_live *live, uint32_t id, uint32_t index) {
    const tp_series *series = tp_live_series(live, id);
    const int64_t start_ns =
        tp_live_owned(live, series, index, tp_series_pane(series, index)->next_ns);
    if (start_ns == TP_NEVER) return NULL;
    tp_slot *slot = tp_agenda_find(&live->agenda, start_ns);
    if (slot == NULL) {
        const __int128 close_ns = (__int128)tp_grid_window(tp_live_grid(live), start_ns).over_ns +
                                  live->rules.lateness_ns;
        slot = tp_agenda_add(&live->agenda, start_ns, (int64_t)MIN(close_ns, TP_NEVER));
    }
    tp_agenda_enter(&live->agenda, slot, id);
    return slot;
}

/* Whether a window needs ticks that were skipped: its own, or the running total before it. */
static bool is_incomplete(const tp_live *live, const tp_series *series, int64_t start_ns) {
    const int64_t from_ns = live->moment.complete_from_ns;
    if (start_ns < from_ns) return true;
    if (live->rules.fold->settle == NULL || from_ns == TP_NO_TIME) return false;
    return start_ns <= tp_series_pane(series, 0)->start_ns &&
           tp_live_day_of(live, series, 0) == tp_grid_day_at(tp_live_grid(live), from_ns - 1);
}

bool tp_live_write(tp_live *live, uint32_t id, uint32_t owner, int64_t start_ns, tp_status status,
                   tp_output *out, tp_error *err) {
    tp_edges_move(&live->printer.edges, start_ns);
    tp_live_cool_window(live, id, &live->printer.edges.window);
    if (is_incomplete(live, tp_live_series(live, id), start_ns)) status = TP_STATUS_OPEN;
    return live->rules.subject->write(live, id, owner, status, out, err) &&
           tp_output_drain(out, err);
}
