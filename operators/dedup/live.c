#include "operators/dedup/seen.h"
#include "operators/dedup/wrapper.h"
#include "stream/core/context.h"

typedef struct live_dedup {
    tp_wrapper wrapper;
    tp_operator_setup setup;
    tp_seen *seen;
    bool told_of_memory;
} live_dedup;

static bool add(tp_operator *op, G_GNUC_UNUSED unsigned lane, tp_batch *batch, tp_output *out,
                tp_error *err) {
    live_dedup *self = (live_dedup *)op;
    uint16_t kept[TP_BATCH_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        const tp_sighting sighting =
            batch->id[row].size == 0 ? TP_SEEN_FIRST
                                     : tp_seen_note(self->seen, tp_cell_text(batch->key[row]),
                                                    batch->time[row], tp_cell_text(batch->id[row]));
        if (sighting == TP_SEEN_FIRST) kept[count++] = (uint16_t)row;
        if (sighting == TP_SEEN_BEFORE) tp_count_duplicate(&self->wrapper, batch, row, out->ledger);
        if (sighting == TP_SEEN_TOO_LATE)
            tp_output_reject(out, batch, row,
                             "too late: --dedup has forgotten the ids of its time; raise --revise "
                             "or --memory, or redo the day in a finite run");
    }
    return tp_wrapper_pass(&self->wrapper, 0, batch, kept, count, out, err);
}

static bool advance(tp_operator *op, const tp_moment *moment, tp_output *out, tp_error *err) {
    live_dedup *self = (live_dedup *)op;
    const bool cut_short =
        moment->event_ns != TP_NO_TIME &&
        tp_seen_forget(self->seen, moment->event_ns - self->setup.settings->lateness_ns,
                       self->setup.memory_bytes);
    if (cut_short && !self->told_of_memory)
        tp_notify(self->setup.context,
                  "--memory is reached, so --dedup forgets its oldest ids sooner than --revise; "
                  "ticks as late as those go to the rejects");
    self->told_of_memory |= cut_short;
    tp_operator *inner = self->wrapper.inner;
    return inner->type->advance == NULL || inner->type->advance(inner, moment, out, err);
}

static int64_t due_ns(const tp_operator *op) {
    const tp_operator *inner = ((const tp_wrapper *)op)->inner;
    return inner->type->due_ns != NULL ? inner->type->due_ns(inner) : TP_NEVER;
}

static bool finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err) {
    tp_operator *inner = ((tp_wrapper *)op)->inner;
    return inner->type->finish(inner, stopped, out, err);
}

static bool save(tp_operator *op, tp_store *store, tp_error *err) {
    live_dedup *self = (live_dedup *)op;
    tp_operator *inner = self->wrapper.inner;
    tp_store_scope scope;
    return tp_seen_save(self->seen, tp_store_scoped(&scope, store, "ids/"), err) &&
           (inner->type->save == NULL ||
            inner->type->save(inner, tp_store_scoped(&scope, store, "in/"), err));
}

static bool load(tp_operator *op, tp_store *store, tp_error *err) {
    live_dedup *self = (live_dedup *)op;
    tp_operator *inner = self->wrapper.inner;
    tp_store_scope scope;
    return tp_seen_load(self->seen, tp_store_scoped(&scope, store, "ids/"), err) &&
           (inner->type->load == NULL ||
            inner->type->load(inner, tp_store_scoped(&scope, store, "in/"), err));
}

static void destroy(tp_operator *op) {
    live_dedup *self = (live_dedup *)op;
    self->wrapper.inner->type->destroy(self->wrapper.inner);
    tp_seen_destroy(self->seen);
    g_free(self);
}

/* How long after a tick its window can still be revised. A day may have 25 hours. */
static int64_t horizon_ns(const tp_operator_settings *settings, const tp_needs *needs) {
    const int64_t window_ns = settings->window_ns > 0 ? settings->window_ns
                              : needs->daily          ? TP_DAY
                                                      : TP_MINUTE;
    return window_ns + window_ns / 24 + settings->revise_ns;
}

tp_operator *tp_live_dedup_create(const tp_wrapper *wrapper, const tp_operator_setup *setup) {
    static const tp_operator_type type = {.start = tp_wrapper_start,
                                          .add = add,
                                          .advance = advance,
                                          .due_ns = due_ns,
                                          .finish = finish,
                                          .save = save,
                                          .load = load,
                                          .destroy = destroy};
    live_dedup *self = g_new(live_dedup, 1);
    *self = (live_dedup){.wrapper = *wrapper,
                         .setup = *setup,
                         .seen = tp_seen_create(horizon_ns(setup->settings, &wrapper->op.needs))};
    self->wrapper.op.type = &type;
    return &self->wrapper.op;
}
