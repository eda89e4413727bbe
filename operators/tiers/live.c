/* A window's rows wait until the event clock has passed it. It is then written, once, and later
 * rows for it are rejected. Written windows are forgotten by count, so a wrong stamp costs one. */
#include "operators/tiers/live_parts.h"
#include "stream/core/pack.h"
#include "stream/sort/scratch.h"

enum { MOST_REMEMBERED = 100000 };

static int compare_starts(const void *a, const void *b, G_GNUC_UNUSED void *state) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void free_window(void *element) {
    tp_tier_window *window = element;
    tp_tiered_rows_destroy(window->rows);
    tp_buffer_free(&window->unsaved);
    g_free(window);
}

tp_tier_window *tp_live_tiers_put(tp_live_tiers *self, int64_t start_ns, tp_batch *batch,
                                  tp_output *out, tp_error *err) {
    tp_tier_window *window = g_tree_lookup(self->open, &start_ns);
    if (window == NULL) {
        window = g_new(tp_tier_window, 1);
        *window = (tp_tier_window){start_ns, tp_grid_window(self->tiers.grid, start_ns).over_ns,
                                   .rows = tp_tiered_rows_create(&self->tiers.plan)};
        g_tree_insert(self->open, &window->start_ns, window);
    }
    const tp_cell *groups = self->tiers.op.needs.key ? batch->key : NULL;
    return tp_tiered_rows_add(window->rows, batch, groups, out, err) ? window : NULL;
}

void tp_live_tiers_mark_written(tp_live_tiers *self, int64_t start_ns) {
    int64_t *start = g_memdup2(&start_ns, sizeof start_ns);
    g_tree_insert(self->written, start, start);
}

/* Copies the rows from `from` up to `until`, as adding them changes their batch. */
static tp_batch *copy_part(tp_live_tiers *self, const tp_batch *batch, uint32_t from,
                           uint32_t until, tp_error *err) {
    tp_batch *part = self->part;
    part->count = 0;
    tp_batch_describe_as(part, batch);
    self->part_text.size = 0;
    tp_pack_rows(batch, from, until, &self->tiers.op.needs, &self->part_text);
    tp_text packed = tp_buffer_text(&self->part_text);
    if (tp_unpack_rows(&packed, until - from, &self->tiers.op.needs, part)) return part;
    tp_scratch_fail_damaged(err);
    return NULL;
}

static bool add_run(tp_live_tiers *self, tp_batch *batch, uint32_t from, uint32_t until,
                    int64_t start_ns, tp_output *out, tp_error *err) {
    if (start_ns < self->floor_ns || g_tree_lookup(self->written, &start_ns) != NULL) {
        for (uint32_t row = from; row < until; row++)
            tp_output_reject(out, batch, row,
                             "too late: tiers has written its window; raise --lateness, or redo "
                             "it in a finite run");
        return true;
    }
    if (until - from < batch->count) batch = copy_part(self, batch, from, until, err);
    tp_tier_window *window =
        batch != NULL ? tp_live_tiers_put(self, start_ns, batch, out, err) : NULL;
    if (window != NULL) tp_live_tiers_note_rows(self, window, batch);
    return window != NULL;
}

static bool add(tp_operator *op, G_GNUC_UNUSED unsigned lane, tp_batch *batch, tp_output *out,
                tp_error *err) {
    tp_live_tiers *self = (tp_live_tiers *)op;
    tp_carrier *carrier = self->tiers.plan.carrier;
    if (!tp_carrier_offer(carrier, batch, out, err)) return false;
    if (batch->count == 0) return true;
    tp_carrier_screen(carrier, batch, &op->needs, out);
    int64_t starts[TP_BATCH_ROWS];
    tp_grid_place_batch(self->tiers.grid, batch, &op->needs, out->ledger, starts);
    for (uint32_t from = 0, until, count = batch->count; from < count; from = until) {
        for (until = from + 1; until < count && starts[until] == starts[from];) until++;
        if (!add_run(self, batch, from, until, starts[from], out, err)) return false;
    }
    return true;
}

static void forget_oldest(tp_live_tiers *self) {
    const tp_operator_settings *settings = self->tiers.plan.setup.settings;
    const int64_t remembered = MIN(settings->revise_ns / settings->window_ns, MOST_REMEMBERED) + 16;
    while (g_tree_nnodes(self->written) > remembered) {
        const int64_t start_ns = *(int64_t *)g_tree_node_key(g_tree_node_first(self->written));
        self->floor_ns = MAX(self->floor_ns, start_ns + 1);
        tp_live_tiers_note_forgotten(self, start_ns);
        g_tree_remove(self->written, &start_ns);
    }
}

static tp_tier_window *oldest_open(const tp_live_tiers *self) {
    GTreeNode *first = g_tree_node_first(self->open);
    return first != NULL ? g_tree_node_value(first) : NULL;
}

static bool write_oldest(tp_live_tiers *self, bool is_over, tp_output *out, tp_error *err) {
    tp_tier_window *window = oldest_open(self);
    const int64_t start_ns = window->start_ns;
    const bool whole = is_over && start_ns >= self->moment.complete_from_ns;
    if (!tp_tiered_rows_write(window->rows, whole ? "closed" : "open", out, err)) return false;
    tp_live_tiers_note_written(self, window);
    g_tree_remove(self->open, &start_ns);
    tp_live_tiers_mark_written(self, start_ns);
    forget_oldest(self);
    return true;
}

/* The event time at which the oldest open window is over, or TP_NEVER. */
static int64_t closing_ns(const tp_live_tiers *self) {
    const tp_tier_window *window = oldest_open(self);
    return window != NULL ? window->over_ns + self->tiers.plan.setup.settings->lateness_ns
                          : TP_NEVER;
}

static bool advance(tp_operator *op, const tp_moment *moment, tp_output *out, tp_error *err) {
    tp_live_tiers *self = (tp_live_tiers *)op;
    self->moment = *moment;
    while (oldest_open(self) != NULL && closing_ns(self) <= moment->event_ns)
        if (!write_oldest(self, true, out, err)) return false;
    return true;
}

static int64_t due_ns(const tp_operator *op) {
    const tp_live_tiers *self = (const tp_live_tiers *)op;
    const tp_moment *moment = &self->moment;
    if (!moment->caught_up || moment->event_ns == TP_NO_TIME || oldest_open(self) == NULL)
        return TP_NEVER;
    return moment->wall_ns + MIN(closing_ns(self) - moment->event_ns, TP_DAY);
}

static bool finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err) {
    tp_live_tiers *self = (tp_live_tiers *)op;
    /* A topic cannot be cut back, so the restart, which writes these windows, would repeat them. */
    if (stopped && self->changes != NULL && tp_output_is_keyed(&self->tiers.plan.setup))
        return true;
    while (oldest_open(self) != NULL)
        if (!write_oldest(self, !stopped, out, err)) return false;
    return true;
}

static void destroy(tp_operator *op) {
    tp_live_tiers *self = (tp_live_tiers *)op;
    g_tree_unref(self->open);
    g_tree_unref(self->written);
    tp_batch_destroy(self->part);
    tp_buffer_free(&self->part_text);
    g_clear_pointer(&self->changes, g_array_unref);
    tp_tiers_clear(&self->tiers);
    g_free(self);
}

tp_operator *tp_live_tiers_create(const tp_operator_setup *setup, tp_error *err) {
    static const tp_operator_type type = {.start = tp_tiers_start,
                                          .add = add,
                                          .advance = advance,
                                          .due_ns = due_ns,
                                          .finish = finish,
                                          .save = tp_live_tiers_save,
                                          .load = tp_live_tiers_load,
                                          .destroy = destroy};
    tp_live_tiers *self = g_new(tp_live_tiers, 1);
    *self = (tp_live_tiers){.tiers.op.type = &type,
                            .open = g_tree_new_full(compare_starts, NULL, NULL, free_window),
                            .written = g_tree_new_full(compare_starts, NULL, g_free, NULL),
                            .floor_ns = TP_NO_TIME,
                            .moment = {.event_ns = TP_NO_TIME, .complete_from_ns = TP_NO_TIME},
                            .part = tp_batch_create()};
    /* Two windows are open at a time, as a rule. */
    tp_operator_setup shared = *setup;
    shared.memory_bytes /= 2;
    if (tp_tiers_init(&self->tiers, &shared, err)) return &self->tiers.op;
    destroy(&self->tiers.op);
    return NULL;
}
