/* Rows go straight out once the output's columns are known. Until then, as when a later record or
 * file may bring more, they wait on a shelf. */
#include "operators/operators.h"
#include "operators/rows/carrier.h"
#include "operators/rows/latest.h"
#include "stream/sort/shelf.h"

typedef struct cat {
    tp_operator op;
    tp_carrier *carrier;
    tp_shelf *waiting;
    bool live;
} cat;

static bool start(tp_operator *op, tp_output *out, tp_error *err) {
    cat *self = (cat *)op;
    if (!tp_carrier_start(self->carrier, out, err)) return false;
    op->parallel = tp_carrier_has_begun(self->carrier);
    return true;
}

static bool add(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out, tp_error *err) {
    cat *self = (cat *)op;
    if (!tp_carrier_has_begun(self->carrier)) {
        if (!tp_carrier_offer(self->carrier, batch, out, err)) return false;
        if (!tp_carrier_has_begun(self->carrier))
            return self->live || tp_shelf_put(self->waiting, batch, err);
        op->parallel = true;
    }
    tp_carrier_screen(self->carrier, batch, &op->needs, out);
    tp_carrier_write(self->carrier, lane, batch, NULL, out);
    return true;
}

typedef struct writing {
    cat *self;
    tp_output *out;
} writing;

static bool write_batch(void *state, unsigned lane, tp_batch *batch, G_GNUC_UNUSED tp_error *err) {
    const writing *to = state;
    tp_carrier_write(to->self->carrier, lane, batch, NULL, to->out);
    return true;
}

static bool write_block(void *state, size_t block, unsigned lane, tp_output *out, tp_error *err) {
    cat *self = state;
    return tp_shelf_read(self->waiting, block, lane, write_batch, &(writing){self, out}, err);
}

static bool finish(tp_operator *op, G_GNUC_UNUSED bool stopped, tp_output *out, tp_error *err) {
    cat *self = (cat *)op;
    const tp_batch *heading = tp_shelf_heading(self->waiting);
    size_t blocks;
    if (heading == NULL || heading->columns->count == 0) return true;
    return tp_carrier_offer(self->carrier, heading, out, err) &&
           tp_shelf_close_block(self->waiting, &blocks, err) &&
           tp_output_parts(out, blocks, write_block, self, err);
}

static bool save(tp_operator *op, tp_store *store, tp_error *err) {
    return tp_carrier_save(((cat *)op)->carrier, store, err);
}

static bool load(tp_operator *op, tp_store *store, tp_error *err) {
    return tp_carrier_load(((cat *)op)->carrier, store, err);
}

static void destroy(tp_operator *op) {
    cat *self = (cat *)op;
    tp_shelf_destroy(self->waiting);
    tp_carrier_destroy(self->carrier);
    g_free(self);
}

tp_operator *tp_cat_create(const tp_operator_setup *setup, tp_error *err) {
    if (setup->settings->latest) return tp_latest_create(setup, err);
    static const tp_operator_type type = {.start = start,
                                          .add = add,
                                          .finish = finish,
                                          .save = save,
                                          .load = load,
                                          .destroy = destroy};
    static const char *const nothing_added[] = {NULL};
    cat *self = g_new(cat, 1);
    *self =
        (cat){.op = {&type, .needs = {.key = tp_output_is_keyed(setup) ? TP_IF_FOUND : TP_UNUSED}},
              .carrier = tp_carrier_create(setup, nothing_added),
              .live = setup->live};
    const tp_needs kept = tp_carrier_add_needs(self->carrier, &self->op.needs);
    self->waiting = tp_shelf_create(&kept, setup->memory_bytes / 4, setup->lanes);
    return &self->op;
}
