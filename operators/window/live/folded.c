/* A fold as the subject of live windows. */
#include "operators/window/live/live.h"
#include "operators/window/roller.h"

typedef struct live_fold {
    tp_live live;
    tp_folding folding;
} live_fold;

/* The panes of the last window that was written. */
typedef struct rolled {
    tp_roller *roller;
    int64_t start_ns, until_ns;
} rolled;

static bool check_sizes(tp_live *live, const tp_placed *placed, uint32_t from, uint32_t until,
                        tp_error *err) {
    const tp_batch *batch = placed->batch;
    for (uint32_t row = from; row < until; row++) {
        tp_streak *streak = &tp_live_series(live, placed->ids[row])->streak;
        if (G_LIKELY(streak->decided)) continue;
        if (!tp_streak_step(streak, batch->size[row], batch->order[row]))
            return tp_streak_refuse(batch->input->name, batch->key[row], err);
        tp_live_mark_unsaved(live, placed->ids[row], NULL);
    }
    return true;
}

static bool fold_add(tp_live *live, const tp_placed *placed, uint32_t from, uint32_t until,
                     tp_error *err) {
    live->rules.fold->add(placed->states, placed->batch, from, until);
    return !live->printer.folding->refuses_totals || !placed->batch->has_size ||
           check_sizes(live, placed, from, until, err);
}

static size_t rolled_bytes(const rolled *totals) {
    return sizeof *totals + tp_roller_bytes(totals->roller);
}

static void fold_free_totals(tp_live *live, tp_series *series) {
    rolled *totals = series->totals;
    live->bytes -= rolled_bytes(totals);
    tp_roller_destroy(totals->roller);
    g_clear_pointer(&series->totals, g_free);
}

static void fold_change(G_GNUC_UNUSED tp_live *live, tp_series *series, const tp_pane *pane) {
    rolled *totals = series->totals;
    if (totals != NULL && pane->start_ns < totals->until_ns) totals->start_ns = TP_NEVER;
}

static void roll(tp_live *live, tp_series *series, uint32_t owner, void *total) {
    const tp_fold *fold = live->rules.fold;
    const tp_window *window = &live->printer.edges.window;
    rolled *totals = series->totals;
    if (totals == NULL) {
        series->totals = totals = g_new(rolled, 1);
        *totals = (rolled){.roller = tp_roller_create(fold, 1), .start_ns = TP_NEVER};
    } else {
        live->bytes -= rolled_bytes(totals);
    }
    if (window->start_ns < totals->start_ns || window->start_ns > totals->until_ns) {
        tp_roller_clear(totals->roller);
        totals->until_ns = window->start_ns;
    }
    uint32_t index = owner + 1;
    while (index > 0 && tp_series_pane(series, index - 1)->start_ns >= totals->until_ns) index--;
    for (; index <= owner; index++) {
        const tp_pane *pane = tp_series_pane(series, index);
        tp_roller_push(totals->roller, 0, pane->start_ns, pane->state);
    }
    totals->start_ns = window->start_ns;
    totals->until_ns = tp_series_pane(series, owner)->start_ns + 1;
    tp_roller_advance(totals->roller, window->start_ns);
    tp_roller_total(totals->roller, 0, total);
    live->bytes += rolled_bytes(totals);
}

static bool fold_write(tp_live *live, uint32_t id, uint32_t owner, tp_status status, tp_output *out,
                       G_GNUC_UNUSED tp_error *err) {
    tp_series *series = tp_live_series(live, id);
    const tp_pane *pane = tp_series_pane(series, owner);
    const int64_t start_ns = live->printer.edges.window.start_ns;
    tp_result result = {start_ns, tp_keys_cell(&live->keys, id), pane->state,
                        .filled = start_ns > pane->start_ns};
    tp_fold_state total;
    if (start_ns < pane->start_ns && owner > 0 &&
        tp_series_pane(series, owner - 1)->start_ns >= start_ns) {
        roll(live, series, owner, &total);
        result.state = &total;
    } else if (series->totals != NULL &&
               ((rolled *)series->totals)->until_ns == pane->start_ns + 1) {
        /* The stock has fallen silent, and all but its last pane have left the window. */
        fold_free_totals(live, series);
    }
    tp_printer_write(&live->printer, &result, status, out);
    return true;
}

static bool fold_start(tp_operator *op, tp_output *out, tp_error *err) {
    return tp_printer_begin(&((live_fold *)op)->folding, true, out->sink, err);
}

tp_operator *tp_live_fold_create(const tp_folding *folding, const tp_operator_setup *setup) {
    static const tp_subject subject = {.add = fold_add,
                                       .write = fold_write,
                                       .change = fold_change,
                                       .free_totals = fold_free_totals};
    static const tp_operator_type type = {.start = fold_start,
                                          .add = tp_live_add,
                                          .advance = tp_live_advance,
                                          .due_ns = tp_live_due_ns,
                                          .finish = tp_live_finish,
                                          .save = tp_live_save,
                                          .load = tp_live_load,
                                          .destroy = tp_live_destroy};
    tp_live_rules rules = tp_live_rules_of(setup, &subject, folding->fold, &folding->rules);
    rules.fill = folding->fill;
    rules.updates_each_tick = rules.updates;
    live_fold *self = g_new(live_fold, 1);
    tp_live_init(&self->live, &rules);
    self->folding = *folding;
    self->live.op = (tp_operator){.type = &type, .needs = folding->needs};
    self->live.printer.folding = &self->folding;
    return &self->live.op;
}
